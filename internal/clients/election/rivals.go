package election

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// install is the leader of one Lease. Two installs of one name have their Leases in two namespaces, as
// `handover run` on a laptop and the chart do. No election is between them, so one has to stand back.
type install struct {
	Holder
	leaseNamespace string
}

// covers says that it watches all that another does.
func (i install) covers(other install) bool {
	namespaces := i.Watches == "*" || sets.New(strings.Split(i.Watches, ",")...).HasAll(strings.Split(other.Watches, ",")...)
	return i.Watches != "" && other.Watches != "" && namespaces && (i.Selector == "" || i.Selector == other.Selector)
}

// displaces says that the other has to stand back. Both work that out alike, and one that cannot see the other never does.
func (i install) displaces(other install) bool {
	switch inPod, otherInPod := i.Namespace != "", other.Namespace != ""; {
	case other.CannotSeeRivals || !i.covers(other):
		return false
	case i.CannotSeeRivals || !other.covers(i):
		return true
	case inPod != otherInPod:
		return inPod
	}
	return i.leaseNamespace < other.leaseNamespace
}

func (i install) String() string {
	return plaintext.Clip(fmt.Sprintf("the coordinator on %s, whose Lease is in namespace %s,", i.Host, i.leaseNamespace))
}

// Rivals follows the Leases of one name in all namespaces.
type Rivals struct {
	stop context.CancelFunc

	mu sync.Mutex
	// leases are by namespace.
	leases  map[string]heldLease
	changed chan struct{}
}

type heldLease struct {
	identity string
	// expires is by our own clock.
	expires time.Time
}

// clockSlack is how far the clocks of two machines may differ.
const clockSlack = time.Minute

// WatchRivals returns nil if the Leases of other namespaces may not be read.
func WatchRivals(ctx context.Context, client kubernetes.Interface, name string) *Rivals {
	named := fields.OneTermEqualSelector("metadata.name", name)
	probe, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	leases, err := client.CoordinationV1().Leases("").List(probe, metav1.ListOptions{FieldSelector: named.String(), ResourceVersion: "0"})
	if err != nil {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	r := &Rivals{stop: stop, leases: map[string]heldLease{}, changed: make(chan struct{})}
	for _, lease := range leases.Items {
		r.see(&lease)
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoordinationV1().RESTClient(), "leases", "", named), ObjectType: &coordinationv1.Lease{},
		// One that is deleted runs out.
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(lease any) { r.see(lease.(*coordinationv1.Lease)) },
			UpdateFunc: func(_, lease any) { r.see(lease.(*coordinationv1.Lease)) },
		},
	})
	go informer.RunWithContext(ctx)
	return r
}

// Stop ends the watch, if there is one.
func (r *Rivals) Stop() {
	if r != nil {
		r.stop()
	}
}

func (r *Rivals) see(lease *coordinationv1.Lease) {
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	held := heldLease{identity: ptr.Deref(lease.Spec.HolderIdentity, "")}
	if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) < duration+clockSlack {
		held.expires = time.Now().Add(duration)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leases[lease.Namespace] = held
	close(r.changed)
	r.changed = make(chan struct{})
}

// await returns once the Leases that are held now meet a condition, or ctx ends.
func (r *Rivals) await(ctx context.Context, met func(held []install) bool) {
	for ctx.Err() == nil {
		var held []install
		r.mu.Lock()
		changed := r.changed
		for _, namespace := range slices.Sorted(maps.Keys(r.leases)) {
			if lease := r.leases[namespace]; lease.identity != "" && time.Now().Before(lease.expires) {
				held = append(held, install{ParseHolder(lease.identity), namespace})
			}
		}
		r.mu.Unlock()
		if met(held) {
			return
		}
		select {
		case <-changed:
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// RunAmong is Run, for only as long as no other install displaces this one. With no Rivals none does.
func (e *Election) RunAmong(ctx context.Context, rivals *Rivals, on Callbacks) error {
	if rivals == nil {
		return e.Run(ctx, on)
	}
	above := func(other install) bool {
		return other.leaseNamespace != e.self.leaseNamespace && other.displaces(e.self)
	}
	below := func(other install) bool {
		return other.leaseNamespace != e.self.leaseNamespace && e.self.displaces(other)
	}
	standBack := func(ctx context.Context, picks func(install) bool, format string) {
		told := ""
		rivals.await(ctx, func(held []install) bool {
			var why string
			if at := slices.IndexFunc(held, picks); at >= 0 {
				why = fmt.Sprintf(format, held[at])
			}
			if why != told {
				on.StandBack(why)
			}
			told = why
			return why == ""
		})
	}
	lead := on.Lead
	on.Lead = func(term context.Context) {
		// Once the watch shows our own Lease, it has shown each that was taken before.
		seen, cancel := context.WithTimeout(term, e.duration/3)
		rivals.await(seen, func(held []install) bool { return slices.Contains(held, e.self) })
		cancel()
		if standBack(term, func(other install) bool { return below(other) || above(other) }, "Waiting for %s to stand back: it has the same name, and only one of the two may act."); term.Err() == nil {
			lead(term)
		}
	}
	for ctx.Err() == nil {
		standBack(ctx, above, "This copy does nothing, since %s has the same name and watches the same objects. Stop this one, or it takes over when that one ends.")
		round, end := context.WithCancel(ctx)
		go func() {
			defer end()
			rivals.await(round, func(held []install) bool { return slices.ContainsFunc(held, above) })
		}()
		err := e.Run(round, on)
		if end(); err != nil {
			return err
		}
	}
	return nil
}

// Package election chooses the one copy that may write, through a Lease.
package election

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/handover-dev/handover/internal/keys"
)

// Holder is a copy's identity in the Lease. It says where the copy listens.
type Holder struct {
	// Host is the host name, which in a cluster is the pod's.
	Host string
	// Namespace is the pod's, and empty outside a cluster.
	Namespace string
	Address   string
	// Watches is its namespaces with commas between them, or * for all, and Selector narrows that. A command watches nothing.
	Watches, Selector string
	// CannotSeeRivals says that it may not read the Leases of other namespaces.
	CannotSeeRivals bool
}

// Watching returns the holder with what it watches.
func (h Holder) Watching(namespaces []string, selector string) Holder {
	h.Watches, h.Selector = cmp.Or(strings.Join(namespaces, ","), "*"), selector
	return h
}

func (h Holder) identity() string {
	where := url.Values{"listen": {h.Address}}
	for key, value := range map[string]string{"namespace": h.Namespace, "watches": h.Watches, "selector": h.Selector} {
		if value != "" {
			where.Set(key, value)
		}
	}
	if h.CannotSeeRivals {
		where.Set("blind", "true")
	}
	return h.Host + "_" + rand.String(8) + "?" + strings.ReplaceAll(where.Encode(), "%3A", ":")
}

// ParseHolder reads a Lease's holder identity.
func ParseHolder(identity string) Holder {
	name, query, _ := strings.Cut(identity, "?")
	where, _ := url.ParseQuery(query) // a foreign identity has no address
	return Holder{
		Host: name[:max(0, strings.LastIndex(name, "_"))], Namespace: where.Get("namespace"), Address: where.Get("listen"),
		Watches: where.Get("watches"), Selector: where.Get("selector"), CannotSeeRivals: where.Has("blind"),
	}
}

// Self describes this process. The environment comes first, since a pod may have
// the host name of its node, or one of its choosing.
func Self(address string) Holder {
	host, _ := os.Hostname()
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace") // absent outside a cluster
	return Holder{
		Host:      cmp.Or(os.Getenv("HANDOVER_POD_NAME"), host),
		Namespace: cmp.Or(os.Getenv("HANDOVER_POD_NAMESPACE"), strings.TrimSpace(string(namespace))),
		Address:   address,
	}
}

// Election is one copy's part in it.
type Election struct {
	lock     *lock
	duration time.Duration
	self     install
}

// New prepares an election. A leader stops writing a third of the lease's
// duration before a standby may take over.
func New(client kubernetes.Interface, namespace, name string, self Holder, duration time.Duration) *Election {
	return &Election{duration: duration, self: install{self, namespace}, lock: &lock{timeout: duration / 3, lost: make(chan struct{}, 1), Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Labels: map[string]string{keys.Coordinator: name},
		Client: client.CoordinationV1(), LockConfig: resourcelock.ResourceLockConfig{Identity: self.identity()},
	}}}
}

func (e *Election) renewDeadline() time.Duration { return e.duration * 2 / 3 }

// Remaining is how much longer this copy may write. It goes by the clock, since
// a process that was frozen wakes before it learns that it lost the lease.
func (e *Election) Remaining() time.Duration {
	renewed := e.lock.renewed.Load()
	if renewed == nil {
		return 0
	}
	// The monotonic clock stands still while a machine sleeps, and the wall
	// clock may jump: trust the one that says later.
	return e.renewDeadline() - max(time.Since(*renewed), time.Since(renewed.Round(0)))
}

// Callbacks tell a copy its role.
type Callbacks struct {
	// Lead runs for one term. The lease is released only after it returns.
	Lead func(context.Context)
	// Standby is called whenever another copy is seen to hold the Lease.
	Standby func()
	// StandBack hears why another install keeps this copy from leading, and with "" that it no longer does.
	StandBack func(why string)
}

// Run campaigns until ctx ends. It fails if the Lease cannot be had at all.
func (e *Election) Run(ctx context.Context, on Callbacks) error {
	e.lock.taken = on.Standby
	for ctx.Err() == nil {
		if err := e.term(ctx, on.Lead); err != nil {
			return err
		}
	}
	return nil
}

func (e *Election) term(ctx context.Context, lead func(context.Context)) error {
	campaign, resign := context.WithCancelCause(context.WithoutCancel(ctx))
	defer resign(nil)
	e.lock.refused = resign
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: e.lock, ReleaseOnCancel: true,
		LeaseDuration: e.duration, RenewDeadline: e.renewDeadline(), RetryPeriod: e.duration * 2 / 15,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { won <- term }, OnStoppedLeading: func() {}},
	})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	running.Go(func() { elector.Run(campaign) })
	select {
	case term := <-won:
		term, end := context.WithCancel(term)
		stop := context.AfterFunc(ctx, end)
		running.Go(func() { e.awaitLapse(term); end() })
		lead(term)
		stop()
		end()
	case <-ctx.Done():
	case <-campaign.Done():
	}
	resign(nil)
	running.Wait()
	if cause := context.Cause(campaign); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// awaitLapse returns when this copy may write no more, or ctx ends. The elector
// ends a term only after it has tried to release the Lease, and by then a
// standby may be speaking for the same workloads.
func (e *Election) awaitLapse(ctx context.Context) {
	for left := e.Remaining(); left > 0 && ctx.Err() == nil; left = e.Remaining() {
		select {
		case <-time.After(left):
		case <-e.lock.lost:
		case <-ctx.Done():
		}
	}
}

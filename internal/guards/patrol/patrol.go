// Package patrol is the guards' controller. It inspects each namespace that
// changes, reports what the guards find, and makes the repairs that are asked for.
package patrol

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/controller"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/guards/scan"
)

const workers = 4

type patrol struct {
	controller.Host
	source  scan.Source
	witness *scan.Witness
	queue   *controller.Queue

	mu sync.Mutex
	// ledgers has an entry only for a namespace with something to remember.
	ledgers map[string]*ledger
}

// ledger belongs to one term: another leader may have acted in between.
type ledger struct {
	guard.Ledger
	term context.Context
}

// New returns the guards' controller.
func New(ctx context.Context, host controller.Host) controller.Controller {
	p := &patrol{
		Host: host, witness: scan.NewWitness(host.Cache), queue: controller.NewQueue(ctx, "the guards", host.Log),
		ledgers: map[string]*ledger{},
	}
	scaleInfos := host.Cache.ScaleInfoCache(ctx, &kubecache.ScaleInfoHandlers{Object: p.scaleInfoChanged, Kind: p.kindChanged})
	p.source = scan.Source{Cache: host.Cache, ScaleInfoCache: scaleInfos, Catalog: host.Catalog, PodsChanged: p.queue.Wake}
	return p
}

func (p *patrol) Run() { p.queue.Run(workers, p.round) }

func (p *patrol) WakeAll() {
	if p.Latest.Leader() {
		for _, namespace := range p.source.Namespaces() {
			p.queue.Wake(namespace)
		}
	}
}

func (p *patrol) round(namespace string) {
	patience := p.Catalog.Config().Guards.Wait()
	// A standby recalls too, since that is also how a history forgets.
	past := p.witness.Recall(namespace, patience)
	if !past.Wake.IsZero() {
		p.queue.WakeAt(namespace, past.Wake)
	}
	p.WhileLeading(func(term context.Context) {
		began, l := time.Now(), p.ledger(term, namespace)
		view := p.source.CoordinatorView(namespace)
		p.Metrics.KindsUnwatched(p.source.ScaleInfoCache.TurnedAway())
		view.Fights, view.Churns = past.Fights, past.Churns
		faults := slices.DeleteFunc(guard.Inspect(view), func(f guard.Fault) bool { return !p.inShard(namespace, f.Subject) })
		review := l.Review(faults, began, patience, p.DryRun)
		took := time.Since(began)

		p.Latest.PutFindings(namespace, review.Findings)
		for _, reset := range view.ResetsToReport(past.Resets) {
			if p.inShard(namespace, reset.Subject) {
				p.Tell(reference(namespace, reset.Subject), machine.Note{Reason: "ReplicasReset", Message: reset.Message})
			}
		}
		for _, f := range review.New {
			p.Tell(reference(namespace, f.Subject), machine.Note{Reason: f.Finding.Finding, Message: f.Message + ". Cure: " + f.Cure, Warning: true})
		}
		p.repairAll(l, review, patience)
		p.keep(namespace, l)
		p.queue.Took(namespace, took)
		if !review.Wake.IsZero() {
			p.queue.WakeAt(namespace, review.Wake)
		}
	})
}

// inShard goes by the Deployment that a fault is about, so that exactly one
// shard reports and repairs it.
func (p *patrol) inShard(namespace string, about guard.Subject) bool {
	var deployment string
	switch about.GroupKind() {
	case kube.DeploymentKind:
		deployment = about.Name
	case kube.HPAKind:
		if h := p.Cache.HPAs.Get(namespace, about.Name); h != nil {
			deployment = h.Slot()
		}
	}
	return p.Catalog.InShard(namespace, deployment)
}

func (p *patrol) ledger(term context.Context, namespace string) *ledger {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.ledgers[namespace]; l != nil && l.term == term {
		return l
	}
	return &ledger{term: term}
}

func (p *patrol) keep(namespace string, l *ledger) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ledgers[namespace] = l; l.Idle() {
		delete(p.ledgers, namespace)
	}
}

func reference(namespace string, about guard.Subject) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: about.APIVersion, Kind: about.Kind, Namespace: namespace, Name: about.Name, UID: types.UID(about.UID)}
}

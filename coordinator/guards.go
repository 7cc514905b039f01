package coordinator

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/guards/survey"
)

const (
	guardWorkers = 4
	// shortestDebounce gathers the changes that one cause brings into one round.
	shortestDebounce = 200 * time.Millisecond
	// restFactor keeps a huge namespace that never holds still to a tenth of a core.
	restFactor = 10
)

// guards runs the guards, one namespace at a time. It has its own queue and
// workers, so that no handover waits for it.
type guards struct {
	*coordinator
	source  survey.Source
	witness *survey.Witness
	due     workqueue.TypedDelayingInterface[string]

	mu sync.Mutex
	// ledgers has an entry only for a namespace with something to remember.
	ledgers   map[string]*ledger
	debounces map[string]time.Duration
}

// ledger belongs to one term: another leader may have acted in between.
type ledger struct {
	guard.Ledger
	term *term
}

func newGuards(ctx context.Context, c *coordinator) *guards {
	g := &guards{
		coordinator: c, witness: survey.NewWitness(c.cache), due: workqueue.NewTypedDelayingQueue[string](),
		ledgers: map[string]*ledger{}, debounces: map[string]time.Duration{},
	}
	outlines := c.cache.Outlines(ctx, &kube.OutlineHandlers{Object: g.outlineChanged, Kind: g.kindChanged, Leftovers: g.wake})
	g.source = survey.Source{Cache: c.cache, Outlines: outlines, Catalog: c.catalog}
	context.AfterFunc(ctx, g.due.ShutDown)
	return g
}

func (g *guards) wake(namespace string) { g.wakeAt(namespace, time.Time{}) }

func (g *guards) wakeAt(namespace string, at time.Time) {
	g.mu.Lock()
	debounce := max(shortestDebounce, g.debounces[namespace])
	g.mu.Unlock()
	g.due.AddAfter(namespace, max(debounce, time.Until(at)))
}

func (g *guards) wakeAll() {
	if g.board.Leader() {
		for _, namespace := range g.source.Namespaces() {
			g.wake(namespace)
		}
	}
}

func (g *guards) kindChanged(kind schema.GroupKind, err error) {
	switch {
	case errors.Is(err, kube.ErrTooManyKinds):
		g.Log.Warn().Stringer("kind", kind).Msg("guards skip a kind: " + err.Error())
		return
	case apierrors.IsForbidden(err):
		g.Log.Info().Stringer("kind", kind).Msg("guards skip a kind until they may list and watch it")
	case err != nil && !errors.Is(err, kube.ErrNotServed):
		g.Log.Debug().Stringer("kind", kind).Err(err).Msg("guards cannot read a kind yet")
	}
	g.wakeAll()
}

func (g *guards) work() {
	for {
		namespace, over := g.due.Get()
		if over {
			return
		}
		g.inspect(namespace)
		g.due.Done(namespace)
	}
}

// inspect is one round on one namespace.
func (g *guards) inspect(namespace string) {
	g.termMu.RLock()
	defer g.termMu.RUnlock()
	defer func() {
		if cause := recover(); cause != nil {
			g.Log.Error().Str("namespace", namespace).Bytes("stack", debug.Stack()).Msgf("a bug stops the guards in this namespace; all else goes on: %v", cause)
		}
	}()
	patience := g.catalog.Config().Guards.Wait()
	// A standby recalls too, since that is also how a history forgets.
	past := g.witness.Recall(namespace, patience)
	if !past.Wake.IsZero() {
		g.wakeAt(namespace, past.Wake)
	}
	if g.term == nil || g.term.ctx.Err() != nil {
		return
	}
	began, l := time.Now(), g.ledger(namespace)
	view := g.source.CoordinatorView(namespace)
	g.metrics.KindsUnwatched(g.source.Outlines.TurnedAway())
	view.Fights, view.Churns = past.Fights, past.Churns
	review := l.Review(slices.DeleteFunc(guard.Inspect(view), func(f guard.Fault) bool { return !g.inShard(namespace, f.Subject) }), began, patience, g.DryRun)
	took := time.Since(began)

	g.board.PutFindings(namespace, review.Findings)
	for _, reset := range view.Worth(past.Resets) {
		if g.inShard(namespace, reset.Subject) {
			g.tell(namespace, reset.Subject, fsm.Note{Reason: "ReplicasReset", Message: reset.Message})
		}
	}
	for _, f := range review.New {
		g.tell(namespace, f.Subject, fsm.Note{Reason: f.Finding.Finding, Message: f.Message + ". Cure: " + f.Cure, Warning: true})
	}
	g.repairAll(&l.Ledger, review, patience)
	g.keep(namespace, l, took)
	if !review.Wake.IsZero() {
		g.wakeAt(namespace, review.Wake)
	}
}

// inShard goes by the Deployment that a fault is about, so that exactly one
// shard reports and repairs it.
func (g *guards) inShard(namespace string, about guard.Subject) bool {
	var deployment string
	switch about.GroupKind() {
	case kube.DeploymentKind:
		deployment = about.Name
	case kube.HPAKind:
		if h := g.cache.HPAs.Get(namespace, about.Name); h != nil {
			deployment = h.Slot()
		}
	}
	return g.catalog.InShard(namespace, deployment)
}

func (g *guards) ledger(namespace string) *ledger {
	g.mu.Lock()
	defer g.mu.Unlock()
	if l := g.ledgers[namespace]; l != nil && l.term == g.term {
		return l
	}
	return &ledger{term: g.term}
}

func (g *guards) keep(namespace string, l *ledger, took time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ledgers[namespace] = l; l.Idle() {
		delete(g.ledgers, namespace)
	}
	if g.debounces[namespace] = restFactor * took; restFactor*took <= shortestDebounce {
		delete(g.debounces, namespace)
	}
}

func (g *guards) logAbout(level zerolog.Level, namespace string, about guard.Subject) *zerolog.Event {
	return g.Log.WithLevel(level).Str("namespace", namespace).Str("kind", about.Kind).Str("name", about.Name)
}

// tell logs, and leaves an Event on the object.
func (g *guards) tell(namespace string, about guard.Subject, note fsm.Note) {
	level := zerolog.InfoLevel
	if note.Warning {
		level = zerolog.WarnLevel
	}
	g.logAbout(level, namespace, about).Str("reason", note.Reason).Msg(note.Message)
	if !g.DryRun {
		g.events.on(&corev1.ObjectReference{APIVersion: about.APIVersion, Kind: about.Kind, Namespace: namespace, Name: about.Name, UID: types.UID(about.UID)}, note)
	}
}

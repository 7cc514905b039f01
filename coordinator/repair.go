package coordinator

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/metrics"
)

// repairsPerRound keeps one namespace from holding a worker, and its view from growing old.
const repairsPerRound = 20

func (g *guards) repairAll(l *guard.Ledger, review guard.Review, patience time.Duration) {
	for _, f := range review.Proposed {
		g.logAbout(zerolog.InfoLevel, f.Namespace, f.Subject).Bool("dryRun", true).Msg("would " + f.Repair.Does)
	}
	for _, f := range review.Stopped {
		g.metrics.Repaired(f.Finding.Finding, metrics.RepairStopped)
		g.tell(f.Namespace, f.Subject, fsm.Note{Reason: "RepairStopped", Message: f.Message + ". Next: " + f.Cure, Warning: true})
	}
	for i, f := range review.Due {
		if i == repairsPerRound {
			g.wake(f.Namespace)
			return
		}
		if !g.repair(l, f, patience) {
			return
		}
	}
}

// repair makes one write, and says whether the API server answered.
func (g *guards) repair(l *guard.Ledger, f guard.Fault, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(g.term.ctx, requestTimeout)
	defer cancel()
	err := g.source.Outlines.Apply(ctx, f.Repair.Patch)
	now := time.Now()
	switch {
	case err == nil:
		l.Wrote(f, now, patience)
		g.metrics.Repaired(f.Finding.Finding, metrics.RepairOK)
		g.tell(f.Namespace, f.Subject, fsm.Note{Reason: "Repaired", Message: "Repair of " + f.Finding.Finding + ": " + f.Repair.Does})
		// A write that admission has made void brings no event.
		g.wakeAt(f.Namespace, now.Add(patience))
	case apierrors.IsConflict(err):
		g.wake(f.Namespace)
	case rejected(err):
		g.metrics.Repaired(f.Finding.Finding, metrics.RepairError)
		g.logAbout(zerolog.WarnLevel, f.Namespace, f.Subject).Err(err).Msg("cannot " + f.Repair.Does)
		g.wakeAt(f.Namespace, l.Refused(f, err, now, patience))
	default:
		g.metrics.Repaired(f.Finding.Finding, metrics.RepairError)
		g.logAbout(zerolog.DebugLevel, f.Namespace, f.Subject).Err(err).Msg("a repair got no answer, and will be tried again")
		g.wakeAt(f.Namespace, now.Add(longestRetry))
		return false
	}
	return true
}

// rejected tells a verdict on the write from an outage, which must use up no try.
func rejected(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return false
	}
	code := answer.Status().Code
	return code < http.StatusInternalServerError && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
}

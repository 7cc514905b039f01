package patrol

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/metrics"
)

const (
	// repairsPerRound keeps one namespace from holding a worker, and its view from growing old.
	repairsPerRound = 20
	repairTimeout   = 15 * time.Second
	// outageRetry is how soon a repair that got no answer is tried again.
	outageRetry = 5 * time.Second
)

func (p *patrol) repairAll(l *ledger, review guard.Review, patience time.Duration) {
	for _, f := range review.Proposed {
		p.LogAbout(zerolog.InfoLevel, reference(f.Namespace, f.Subject)).Bool("dryRun", true).Msg("would " + f.Repair.Does)
	}
	for _, f := range review.Stopped {
		p.Metrics.Repaired(f.Finding.Finding, metrics.RepairStopped)
		p.Tell(reference(f.Namespace, f.Subject), machine.Note{Reason: "RepairStopped", Message: f.Message + ". Next: " + f.Cure, Warning: true})
	}
	for i, f := range review.Due {
		if i == repairsPerRound {
			p.queue.Wake(f.Namespace)
			return
		}
		if !p.repair(l, f, patience) {
			return
		}
	}
}

// repair makes one write, and says whether the API server answered.
func (p *patrol) repair(l *ledger, f guard.Fault, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(l.term, repairTimeout)
	defer cancel()
	resource, err := p.source.ScaleInfoCache.ResourceOf(f.Repair.Object.GroupKind())
	if err == nil {
		err = kubewrite.Repair(ctx, p.Client, resource, f.Repair.Patch)
	}
	now := time.Now()
	switch {
	case err == nil:
		l.Wrote(f, now, patience)
		p.Metrics.Repaired(f.Finding.Finding, metrics.RepairOK)
		p.Tell(reference(f.Namespace, f.Subject), machine.Note{Reason: "Repaired", Message: "Repair of " + f.Finding.Finding + ": " + f.Repair.Does})
		// A write that admission has made void brings no event.
		p.queue.WakeAt(f.Namespace, now.Add(patience))
	case apierrors.IsConflict(err):
		p.queue.Wake(f.Namespace)
	case rejected(err):
		p.Metrics.Repaired(f.Finding.Finding, metrics.RepairError)
		p.LogAbout(zerolog.WarnLevel, reference(f.Namespace, f.Subject)).Err(err).Msg("cannot " + f.Repair.Does)
		p.queue.WakeAt(f.Namespace, l.Refused(f, err, now, patience))
	default:
		p.Metrics.Repaired(f.Finding.Finding, metrics.RepairError)
		p.LogAbout(zerolog.DebugLevel, reference(f.Namespace, f.Subject)).Err(err).Msg("a repair got no answer, and will be tried again")
		p.queue.WakeAt(f.Namespace, now.Add(outageRetry))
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

package standalone

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/output/status"
)

// loadStatefulSets lists them only if one is autoscaled. A caller who may not still sees what its autoscaler says.
func (c *Cluster) loadStatefulSets(ctx context.Context, namespace string) error {
	if !slices.ContainsFunc(c.cache.Autoscalers(namespace), func(h *kube.HPA) bool { return h.Target().GroupKind() == kube.StatefulSetKind }) {
		return nil
	}
	sets, err := c.client.Rollables(kube.StatefulSetKind.Kind).List(ctx, namespace)
	if apierrors.IsForbidden(err) {
		return nil
	}
	for _, set := range sets {
		c.cache.StatefulSets.Put(set)
	}
	return c.client.Explain(err)
}

// Protections lists the autoscalers that are protected or paused by hand. A pair's name
// matches those of its slots too, if withSlots is set.
func (c *Cluster) Protections(filter status.Filter, withSlots bool) (found []protected.Cluster) {
	cfg := c.catalog.Config()
	for _, h := range c.cache.Autoscalers(filter.Namespace) {
		if !protected.MayConcern(c.cache, cfg, h) {
			continue
		}
		objects := protected.Gather(c.cache, cfg, h)
		objects.Among(c.catalog)
		ofPair := withSlots && objects.Pair != "" && objects.Pair == filter.Name
		if objects.Concerned() && (ofPair || filter.Matches(h.Namespace, objects.Name)) {
			found = append(found, protected.Cluster{Client: c.client, Cache: c.cache, Config: cfg, Objects: &objects})
		}
	}
	return found
}

// reportProtection reads the phase off the autoscaler, since the machine says only what a new leader would do next.
func reportProtection(o *protected.Objects, now time.Time) (status.Workload, error) {
	obs := o.Describe()
	obs.Adopt = true
	decision, err := protection.Decide(machine.State{}, obs, now)
	if err != nil {
		return status.Workload{}, err
	}
	state, frozen := machine.State{Phase: machine.Steady}, obs.Autoscaler.Frozen()
	stall := func(message, next string) {
		state.Phase, state.Stall = machine.Stalled, &machine.Stall{Reason: NoCoordinator, Message: message, Next: next}
	}
	switch pause, holds := obs.Autoscaler.ManualPause(now); {
	case decision.State.Stall != nil && decision.State.Stall.Reason == machine.NewerRecord:
		state.Phase, state.Stall = machine.Stalled, decision.State.Stall
		state.Stall.Since = time.Time{}
	case holds && (frozen || obs.Autoscaler.InHandover()):
		state.Phase = machine.Paused
	case holds:
		stall("a pause is asked for and has not begun", "if this lasts, start `handover run`")
	case frozen && obs.Autoscaler.Pause != "":
		stall(fmt.Sprintf("the pause ran out at %s, and nothing has ended it", pause.Until.UTC().Format(time.RFC3339)), "run `"+o.ResumeCommand()+"`, or start `handover run`")
	case frozen:
		state.Phase = machine.Protecting
	case obs.Autoscaler.Freeze != "":
		state.Phase = machine.Settling
	}
	report := o.Report(obs, state, now)
	if state.Phase == machine.Steady && report.Protection != "" {
		report.Protection += ", if a coordinator runs then"
	} else if state.Phase == machine.Protecting {
		report.Protection = fmt.Sprintf("The count is held for a rollout. If no coordinator runs to end that, use `%s`", o.RestoreCommand())
	}
	return report, nil
}

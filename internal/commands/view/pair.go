package view

import (
	"context"
	"fmt"

	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// Pair is a workload of two Deployments, read afresh for a command that writes to it.
type Pair struct {
	standalone.Workload
	// Reported is what a coordinator says of it, and nil if none answers.
	Reported *status.Workload
}

// OwnerName names the object that names the active slot, if any. Only the coordinator
// knows that of a rule.
func (p Pair) OwnerName() (name string, scales bool) {
	switch {
	case p.Owner != nil:
		return p.Owner.Name, p.Owner.Scales
	case p.Reported != nil:
		return p.Reported.Owner, p.Reported.OwnerScales
	}
	return "", false
}

// Command quotes a verb for this workload, ready to paste.
func (p Pair) Command(verb string) string {
	return fmt.Sprintf("`handover %s %s -n %s`", verb, p.Key.Name, p.Key.Namespace)
}

// Pair takes the slots from the coordinator, which alone knows its config.
// Without one it goes by labels, records, --config and the Milvus profile.
func (c *Cluster) Pair(ctx context.Context, filter status.Filter) (p Pair, err error) {
	var cfg *config.Config
	list, _ := c.Ask(ctx, filter) // with no answer it is empty
	single := len(list.Workloads) > 0 && list.Workloads[0].IsProtection()
	if len(list.Workloads) > 0 && !single {
		p.Reported, cfg = &list.Workloads[0], guessedConfig()
		// Labels are read afresh, since the coordinator may not have seen a new twin yet.
		if source := workload.Source(p.Reported.Source); source != workload.FromMilvus && source != workload.FromLabel {
			rule := config.Rule{Name: filter.Name}
			for _, slot := range p.Reported.Slots {
				rule.Deployments = append(rule.Deployments, slot.Name)
			}
			cfg = &config.Config{Guessed: true, Workloads: []config.Rule{rule}}
		}
	}
	cluster, err := c.Load(ctx, filter.Namespace, cfg)
	if err != nil {
		return p, err
	}
	found := cluster.Workloads(filter)
	if len(found) == 0 && (single || len(cluster.Protections(filter, false)) > 0) {
		return p, noPair(filter)
	}
	if len(found) == 0 && p.Reported == nil && c.ConfigFile == "" {
		return p, fmt.Errorf("%w; for one from a config rule, pass --config or --address", NotFound(filter))
	} else if len(found) == 0 {
		return p, NotFound(filter)
	}
	p.Workload = found[0]
	return p, nil
}

func noPair(filter status.Filter) error {
	return fmt.Errorf("%s is no pair of Deployments, and so has no handover; to stop its autoscaler, use `handover pause %[1]s -n %s`", filter.Name, filter.Namespace)
}

// ThenLiftHold ends the hold, unless the write before it has failed.
func (p Pair) ThenLiftHold(ctx context.Context, before error) error {
	if before != nil {
		return before
	}
	return p.LiftHold(ctx)
}

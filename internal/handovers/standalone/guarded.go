package standalone

import (
	"cmp"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/output/status"
)

// Guarded lists the Deployments that are guarded, or are to be.
func (c *Cluster) Guarded(filter status.Filter) (found []guarded.Cluster) {
	all := c.cache.Deployments.List(filter.Namespace)
	slices.SortFunc(all, func(a, b *kube.Deployment) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, d := range all {
		if objects := guarded.Gather(c.cache, c.catalog, d); objects.Concerned() && filter.Matches(d.Namespace, objects.Name) {
			found = append(found, guarded.Cluster{Client: c.client, Cache: c.cache, Catalog: c.catalog, Objects: &objects})
		}
	}
	return found
}

// reportGuarded says what the record does. The machine would say what a coordinator is about to do.
func reportGuarded(o *guarded.Objects) status.Workload {
	d := canary.Read(o.Describe(), time.Now())
	report := o.Report(d, steps.Check{Step: -1}, "")
	switch {
	case d.Record.Serial == 0 && o.Wanted && report.Hold == "":
		report.Guard = "It is not guarded until a coordinator runs that watches it"
	case d.Record.Serial != 0 && d.Record.Template != o.Deployment.Template:
		report.Phase, report.Stall = machine.Stalled, &status.Stall{Reason: NoCoordinator, Message: "no coordinator has acted on its new template", Next: "if this lasts, start `handover run`"}
	case report.Phase == machine.Steady:
		report.Guard += ", if a coordinator runs then"
	}
	return report
}

package workload

import (
	"fmt"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// Check returns the query of the step at hand. What is put into it are names of
// Kubernetes objects and label values, in which no quote can occur.
func (o Objects) Check(d Description, state machine.State) (config.Prometheus, config.Check, bool) {
	h, server := state.Handover, o.rules.config.Prometheus
	if h == nil || server == nil || int(h.Plan.Step) >= len(d.steps) || d.steps[h.Plan.Step].Check == nil {
		return config.Prometheus{}, config.Check{}, false
	}
	values := map[string]string{"namespace": o.Key.Namespace, "workload": o.Key.Name, "new": h.Plan.To, "old": h.Plan.From}
	check := *d.steps[h.Plan.Step].Check
	check.Query = config.Expand(check.Query, func(key string) (string, bool) { return values[key], values[key] != "" })
	return *server, check, true
}

// reportProgress says where a handover stands among its steps, and with its Service.
func (o Objects) reportProgress(shown *status.Handover, d Description, h *machine.Handover) {
	if steps := len(d.steps); int(h.Plan.Step) < steps && !shown.Back && !h.Plan.Ungated && !h.Filled {
		shown.StepNumber = h.Plan.Step + 1
		shown.Step = fmt.Sprintf("step %d of %d, to %d%%", shown.StepNumber, steps, d.steps[h.Plan.Step].Percent)
		if h.Gate != nil && h.Gate.Awaits != "" {
			shown.Step += ": " + h.Gate.Awaits
			if d.Check.Step == h.Plan.Step && !d.Check.At.Before(h.Gate.Since) {
				shown.Step += fmt.Sprintf(" (check %s: %s)", d.Check.Verdict, d.Check.Detail)
			}
			if d.steps[h.Plan.Step].Approval && !h.Gate.Approved {
				shown.Next = fmt.Sprintf("handover continue %s -n %s", o.Key.Name, o.Key.Namespace)
			}
		}
	}
}

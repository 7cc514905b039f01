//go:build e2e

package e2e

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestARuleThatMatchesNothingIsAFindingUntilItDoes(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{Replicas: 2}, scenario.RunOptions{
		Config: "guards: {patience: 1s}\nworkloads: [{name: wbe, maxSurge: 1}]",
	})

	handover.AwaitFinding("RuleMatchesNothing")
	handover.AwaitMetric(1, "handover_finding", `finding="RuleMatchesNothing"`, `name="wbe"`)
	handover.AwaitLog("RuleMatchesNothing")
	mustContain(t, handover.Do("status"), "RuleMatchesNothing", "workloads[0]", `did you mean "web"?`)
	mustContain(t, handover.Do("status", "web"), "RuleMatchesNothing")

	for _, slot := range []scenario.Slot{blue, green} {
		web.Patch(slot, `{"metadata":{"labels":{"handover.dev/workload":"wbe"}}}`)
	}
	handover.AwaitNoMetric("handover_finding", `finding="RuleMatchesNothing"`)
}

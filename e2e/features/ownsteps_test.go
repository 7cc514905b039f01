//go:build e2e

package features

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestAnAnnotationAddsStepsAndCannotSkipThoseOfARule(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/steps": "- percent: 10\n  check: error\n"}})
	s.run(stepsConfig(s.Prometheus(), "") + `
checks:
  errors: {query: 'error_ratio{namespace="${namespace}", slot="${new}"}', max: 0.01, interval: 1s}
workloads: [{name: web, steps: [{percent: 50, approval: true}]}]`)
	scenario.MustContain(t, s.handover.AwaitFinding("InvalidSettings").Message, "handover.dev/steps", `did you mean "errors"`)

	s.web.Annotate(blue, "handover.dev/steps", `[{"percent": 10, "check": "errors"}]`)
	s.web.Release(green, newImage)
	s.awaitGate(1, "step 1 of 2, to 10%")
	s.setErrorRatio(0)
	s.awaitGate(2, approval)

	// The rule's step is now the first, and one step has been passed.
	s.web.Annotate(blue, "handover.dev/steps", "[]")
	s.awaitGate(1, "step 1 of 1, to 50%: "+approval)
	s.handover.Do("continue", "web")
	s.ends(green, record.Completed, 6, 8)
}

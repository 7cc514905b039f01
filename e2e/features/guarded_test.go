//go:build e2e

package features

import (
	"fmt"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestACheckComparesTheNewPodsWithTheOld(t *testing.T) {
	t.Parallel()
	const query = `sum(error_ratio{namespace="${namespace}", slot="${new}"}) / sum(error_ratio{namespace="${namespace}", slot="${old}"})`
	s := scenario.New(t)
	web := s.App(scenario.AppOptions{Annotations: scenario.Guard("[{percent: 10, soak: 2s, check: errors}]"), NoHPA: true})
	handover := s.Run(scenario.RunOptions{Config: fmt.Sprintf("prometheus: {address: %q}\nchecks: {errors: {query: '%s', max: 2, interval: 1s}}", s.Prometheus(), query)})
	handover.AwaitGuarded(web.Pair)
	mark := web.Mark()
	answersWith := func(image string, ratio float64) {
		s.Await("a pod of "+image, func() bool { return len(s.PodsOf(image)) > 0 })
		s.SetErrorRatio(s.PodsOf(image)[0].OwnerReferences[0].Name, ratio)
	}
	answersWith(scenario.FirstImage, 0.01)

	web.ReleaseGated(newImage)
	answersWith(newImage, 0.05)
	scenario.MustExit(t, handover.CLI("wait", "deployment/web"), 1, "was turned back", "CheckFailed", "is above 2")
	s.Must(checks.Share(web.Since(mark), newImage, 1))
	s.Must(checks.Serves(web.Since(mark), scenario.FirstImage, 6))

	web.ReleaseGated("shop:3")
	answersWith("shop:3", 0.015)
	scenario.MustExit(t, handover.CLI("wait", "deployment/web"), 0)
	web.AwaitVersions(scenario.Versions{"shop:3": 6})
}

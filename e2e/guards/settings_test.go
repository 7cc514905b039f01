//go:build e2e

package guards

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestCheckFindsTheInvalidSettingsThatRunDoes(t *testing.T) {
	s := begin(t)
	// With no HPA, nothing else leads a guard to this namespace.
	web := s.Pair(scenario.PairOptions{Layout: scenario.NoHPA, Replicas: 1})
	s.check(s.User, 0)
	s.patch(deployments, web.Slots[scenario.Blue], "metadata: {annotations: {handover.dev/max-surge: banana}}")
	s.run(impatient)

	f := s.found("InvalidSettings", "Deployment", web.Slots[scenario.Blue], "banana")
	s.says(s.check(s.User, 1).Stdout, "InvalidSettings", f.Message, f.Cure)
	s.outwait()
	s.only("InvalidSettings " + f.Name)
}

package kubewrite

import (
	"testing"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestAFreezeLeavesNoEmptyFieldInAScaledObject(t *testing.T) {
	const frozen = `"scaleDown":{"selectPolicy":"Disabled"},"scaleUp":{"selectPolicy":"Disabled"}`
	for name, c := range map[string]struct{ advanced, up, down, want string }{
		"freezing":       {"", "Disabled", "Disabled", `{"horizontalPodAutoscalerConfig":{"behavior":{` + frozen + `}}}`},
		"all of it ours": {`{"horizontalPodAutoscalerConfig":{"behavior":{` + frozen + `}}}`, "", "", `null`},
		"beside another field": {`{"restoreToOriginalReplicaCount":true,"horizontalPodAutoscalerConfig":{"behavior":{` + frozen + `}}}`, "", "",
			`{"horizontalPodAutoscalerConfig":null}`},
		"keeping a behavior": {`{"horizontalPodAutoscalerConfig":{"behavior":{` + frozen + `}}}`, "", "Max",
			`{"horizontalPodAutoscalerConfig":{"behavior":{"scaleDown":{"selectPolicy":"Max"},"scaleUp":null}}}`},
		"with the user's window": {`{"horizontalPodAutoscalerConfig":{"behavior":{"scaleUp":{"selectPolicy":"Disabled"},"scaleDown":{"selectPolicy":"Disabled","stabilizationWindowSeconds":9}}}}`, "", "",
			`{"horizontalPodAutoscalerConfig":{"behavior":{"scaleDown":{"selectPolicy":null},"scaleUp":null}}}`},
	} {
		k := &kube.Keda{}
		if c.advanced != "" {
			k.Advanced = []byte(c.advanced)
		}
		if got := string(kedaAdvanced(k, machine.Patch{ScaleUp: &c.up, ScaleDown: &c.down})); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

package kubewrite

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// kedaPatch pauses by KEDA's annotation. Ours says that the pause is ours, and
// keeps the user's value to put back.
func kedaPatch(h *kube.HPA, aim machine.Patch) (map[string]*string, *specPatch) {
	slot, paused := record.SlotOf(aim.Target)
	annotations := map[string]*string{kube.KedaPaused: h.Keda.UsersPause, keys.Paused: nil}
	if paused {
		mark := strings.TrimPrefix(aim.Target, record.PausedTarget(slot, ""))
		if h.Keda.UsersPause != nil {
			mark += " " + *h.Keda.UsersPause
		}
		if annotations[keys.Paused] = &mark; !kube.KedaPauses(h.Keda.UsersPause) {
			annotations[kube.KedaPaused] = new("true")
		}
	}
	spec := &specPatch{ScaleTargetRef: &namePatch{slot}, MinReplicaCount: json.RawMessage(strconv.Itoa(int(aim.Min)))}
	if spec.Advanced = kedaAdvanced(h.Keda, aim); aim.MinUnset {
		spec.MinReplicaCount = jsonNull
	}
	if aim.DropIdle {
		spec.IdleReplicaCount = jsonNull
	} else if aim.Idle != nil {
		spec.IdleReplicaCount = json.RawMessage(strconv.Itoa(int(*aim.Idle)))
	}
	return annotations, spec
}

// metricsOfKedasHPA is nil if they cannot be read. The pause then goes ahead, and its status says that the load is unknown.
func metricsOfKedasHPA(ctx context.Context, c *kube.Client, scaledObject *kube.HPA) *string {
	h, err := c.HPA(ctx, scaledObject.Namespace, scaledObject.HPAName())
	if err != nil || h == nil {
		return nil
	}
	text, _ := json.Marshal(h.Spec.Metrics) // it was read a moment ago
	return new(string(text))
}

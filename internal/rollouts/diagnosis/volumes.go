package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// isVague says that a message tells only of a wait that ran out.
func isVague(message string) bool {
	return strings.Contains(message, "timed out waiting for the condition") || strings.Contains(message, "context deadline exceeded")
}

// mountFailure is the latest warning about a pod's volumes that gives a reason, or else the latest.
func (q *inquiry) mountFailure(pod *kube.PodReport) kube.Event {
	reasons := []string{kube.EventFailedMount, kube.EventFailedAttach, kube.EventFailedMap}
	precise := sumUp(q.events(pod.UID), func(e *kube.Event) bool { return slices.Contains(reasons, e.Reason) && !isVague(e.Message) })
	return cmp.Or(precise, q.lastEvent(pod.UID, reasons...))
}

// waitsForVolume takes the words of the scheduler or of the kubelet, which may have none.
func (q *inquiry) waitsForVolume(pod *kube.PodReport, since time.Time, why string) trouble {
	t := trouble{Cause: VolumeMount, Since: since, Message: sentence("Pod "+pod.Name+" waits for a volume", why)}
	switch claims := pod.Detail.Claims; {
	case missingObject.MatchString(why), strings.Contains(why, "references non-existent"):
		t.Hard, t.Next = true, q.showMissing(why)
	case q.oldPodStays() && (strings.Contains(why, "ReadWriteOncePod") || strings.Contains(why, "Multi-Attach") && q.namesOldPod(why)):
		t.Hard, t.Final = true, true
		t.Message += " The rollout's own old pod has the volume, and stays until the new one is ready. Only the strategy Recreate ends it first."
		return q.curedBy(t, pod, q.command("patch", q.Kind, q.Name)+` -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`)
	case claims == "":
	case why == "":
		t.Message = fmt.Sprintf("Pod %s waits for the volume of its claim %s.", pod.Name, strings.ReplaceAll(claims, " ", " or "))
		fallthrough
	case pod.Detail.Node == "" && !strings.Contains(why, "not found"):
		t.Next = q.command("describe", "pvc", claims)
	}
	return t
}

// namesOldPod tells a volume that the rollout's own pod has from one that a node is slow to give up.
func (q *inquiry) namesOldPod(message string) bool {
	return slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool {
		return !q.isNew(pod) && !pod.Terminating() && strings.Contains(message, pod.Name)
	})
}

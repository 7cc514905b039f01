package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func (q *inquiry) lingering(pod *kube.PodReport) trouble {
	d := pod.Detail
	if !q.passed(d.GraceEnds) {
		return trouble{}
	}
	why := "node " + d.Node + " has not confirmed that it stopped"
	if d.Finalizers != "" {
		why = "it is held by the finalizer " + d.Finalizers
	}
	return trouble{Cause: Terminating, Since: d.GraceEnds, Next: q.command("get", "pod", pod.Name) + " -o yaml",
		Message: sentence("Pod "+pod.Name+" is still terminating after its grace period", why)}
}

// makingRoom says that a pod of its own is about to give back its node and its quota.
func (q *inquiry) makingRoom() bool {
	return slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return pod.Terminating() && !q.passed(pod.Detail.GraceEnds) })
}

// recreateBlocked finds a Deployment whose controller waits to hear that the last old pod has gone, while one that has failed stays.
func (q *inquiry) recreateBlocked() trouble {
	if !q.Recreates || q.Paused || q.Replicas == 0 || q.Updated > 0 || q.Refusal != "" || len(q.Pods) > 0 || len(q.Failed) == 0 {
		return trouble{}
	}
	pod := slices.MinFunc(q.Failed, func(a, b *kube.PodReport) int { return strings.Compare(a.Name, b.Name) })
	// A pod that was made since is the new template's, and its failure is another cause.
	if slices.ContainsFunc(q.Failed, func(pod *kube.PodReport) bool {
		return !q.Progressed.IsZero() && pod.Created.After(q.Progressed.Add(-time.Second)) && q.isNew(pod)
	}) {
		return trouble{}
	}
	t := trouble{Cause: Terminating, Hard: true, Pod: pod.Name, Pods: int32(len(q.Failed)), Since: latest(q.Edited, q.Emptied, q.Changed, pod.ReadyChanged),
		Message: sentence("With the strategy Recreate no new pod is made while an old one is left, and pod "+pod.Name+" has failed and stays", pod.Message)}
	if len(q.Failed) > 1 {
		return q.curedBy(t, pod, fmt.Sprintf("%s -l '%s' --field-selector status.phase=Failed", q.command("delete", "pod", ""), q.Selector))
	}
	return q.curedBy(t, pod, q.command("delete", "pod", pod.Name))
}

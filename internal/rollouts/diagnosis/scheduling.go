package diagnosis

import (
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// longestProvisioning is how long the cluster autoscaler waits for a node by default.
const longestProvisioning = 15 * time.Minute

func (q *inquiry) unscheduled(pod *kube.PodReport) trouble {
	d := pod.Detail
	why, since := d.Unscheduled.Message, latest(pod.Created, d.UnscheduledSince)
	if d.Unscheduled.Reason == "" {
		return trouble{}
	}
	// The scheduler repeats itself to say why it evicts nobody.
	why, _, _ = strings.Cut(why, " preemption: ")
	if strings.Contains(strings.ToLower(why), "persistentvolumeclaim") {
		return trouble{Cause: VolumeMount, Since: since, Message: sentence("Pod "+pod.Name+" waits for a volume", why)}
	}
	t := trouble{Cause: Unschedulable, Since: latest(since, q.Emptied), Message: sentence("Pod "+pod.Name+" has no node", why)}
	scaling := q.lastEvent(pod.UID, kube.EventScaleUp, kube.EventNominated, kube.EventNoScaleUp).Reason
	switch {
	case d.Nominated || scaling == kube.EventScaleUp || scaling == kube.EventNominated:
		t.Message += " A node is on its way."
	case scaling == "" && !q.ScaleUp.IsZero() && !q.passed(q.ScaleUp.Add(longestProvisioning)):
		// The cluster autoscaler tells the pods that it adds a node for, and those that it cannot help. One that fits that node hears nothing.
		t.Message += " A node is on its way for another pod, and this one may fit it."
	case d.Unscheduled.Reason != "Unschedulable" || q.makingRoom():
	default:
		if t.Hard = true; q.blockedByOwn(pod, why) {
			t.Message += " The rollout's own old pods are in the way: set maxUnavailable: 1 in its strategy, so that one goes first."
		}
	}
	return t
}

// blockedByOwn says that a new pod needs a node which an old one keeps until the new one is ready.
func (q *inquiry) blockedByOwn(pod *kube.PodReport, why string) bool {
	exclusive := pod.Detail.Solitary && strings.Contains(why, "anti-affinity") || strings.Contains(why, "didn't have free ports")
	return exclusive && q.Kind == kube.DeploymentKind.Kind && q.Available >= q.Replicas &&
		slices.ContainsFunc(q.Pods, func(other *kube.PodReport) bool { return other.Ready && !q.isNew(other) })
}

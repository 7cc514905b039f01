package diagnosis

import (
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

const (
	// longestProvisioning is how long the cluster autoscaler waits for a node by default.
	longestProvisioning = 15 * time.Minute
	slowestScheduling   = 10 * time.Second
)

func (q *inquiry) unscheduled(pod *kube.PodReport) trouble {
	d := pod.Detail
	why, since := d.Unscheduled.Message, latest(pod.Created, d.UnscheduledSince)
	switch {
	case d.Node != "":
		return trouble{}
	case d.Unscheduled.Reason != "":
	// The scheduler says nothing for ten minutes while it waits for a claim to be provisioned.
	case d.Claims != "" && q.passed(pod.Created.Add(slowestScheduling)):
		return q.waitsForVolume(pod, pod.Created, "")
	default:
		return trouble{}
	}
	// The scheduler repeats itself to say why it evicts nobody, and adds what its other plugins have to say.
	why, _, _ = strings.Cut(why, " preemption: ")
	why = strings.TrimSuffix(strings.TrimSuffix(why, " no new claims to deallocate,"), ". not found")
	if strings.Contains(strings.ToLower(why), "persistentvolumeclaim") {
		return q.waitsForVolume(pod, since, why)
	}
	if strings.Contains(why, "VolumeBinding") {
		return q.waitsForVolume(pod, pod.Created, why)
	}
	t := trouble{Cause: Unschedulable, Since: latest(since, q.Emptied), Message: sentence("Pod "+pod.Name+" has no node", why)}
	if strings.Contains(why, "node affinity/selector") && !strings.Contains(why, "Insufficient") {
		t.Next = "kubectl get nodes --show-labels"
	}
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
			return q.curedBy(t, pod, q.command("patch", q.Kind, q.Name)+` -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}'`)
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

// oldPodStays says that a Deployment will end no old pod before a new one is available.
func (q *inquiry) oldPodStays() bool {
	return q.KeepsAllAvailable && !q.makingRoom() && slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return pod.Ready && !q.isNew(pod) })
}

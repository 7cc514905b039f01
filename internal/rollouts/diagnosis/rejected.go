package diagnosis

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// rejectionsEnd is the longest gap between two pods that a node ends for one reason.
const rejectionsEnd = 5 * time.Minute

// rejections are the pods of the current template that nodes have turned away or evicted of late, one after another.
type rejections struct {
	first, last time.Time
	count       int32
	// repeated says that the replacement of one has met the same end. Several that go at once, as when a node shuts down, are one blow.
	repeated bool
	// pod is the latest, which lasted for lifetime.
	pod, why string
	lifetime time.Duration
}

func (q *inquiry) rejected() trouble {
	r := q.rejections
	// A DaemonSet waits up to 15 minutes before it replaces a pod again.
	backsOff := q.Kind == kube.DaemonSetKind.Kind && slices.ContainsFunc(q.Failed, q.isNew)
	if !r.repeated || !backsOff && q.passed(r.last.Add(rejectionsEnd)) {
		return trouble{}
	}
	// It is over once all pods are there, and the youngest has clearly outlasted the one before it.
	if q.AtRest() && !slices.ContainsFunc(q.Pods, q.mayBeRejectedYet) {
		return trouble{}
	}
	next := q.command("describe", "pod", r.pod)
	if q.Kind != kube.DeploymentKind.Kind {
		next = q.command("get", "events", "") + " --field-selector involvedObject.name=" + r.pod
	}
	// While the replacement is on its way, its own trouble says more.
	hard := !slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool {
		return q.isNew(pod) && !pod.Ready && !pod.Terminating() && !q.mayBeRejectedYet(pod)
	})
	return trouble{Cause: PodRejected, Hard: hard, Since: r.first, Pod: r.pod, Pods: r.count, Next: next,
		Message: sentence("Nodes keep ending its pods or turning them away, last pod "+r.pod, r.why)}
}

func (q *inquiry) mayBeRejectedYet(pod *kube.PodReport) bool {
	r := q.rejections
	return r.repeated && !pod.Created.Before(r.last.Add(-time.Second)) && !q.passed(pod.Created.Add(2*r.lifetime+firstBackOff))
}

func (e *Evidence) findRejections() (r rejections) {
	if e.Kind == kube.JobKind.Kind {
		return r
	}
	if e.Kind != kube.DeploymentKind.Kind {
		return e.rejectionsByEvents()
	}
	ended := func(pod *kube.PodReport) time.Time { return latest(pod.Created, pod.ReadyChanged) }
	pods := slices.DeleteFunc(slices.Clone(e.Failed), func(pod *kube.PodReport) bool { return pod.Reason == "" || pod.Revision != e.Revision })
	slices.SortFunc(pods, func(a, b *kube.PodReport) int {
		return cmp.Or(ended(b).Compare(ended(a)), strings.Compare(a.Name, b.Name))
	})
	var lastMade time.Time
	for i, pod := range pods {
		if i == 0 {
			r = rejections{last: ended(pod), pod: pod.Name, why: pod.Reason + ": " + pod.Message, lifetime: ended(pod).Sub(pod.Created)}
		} else if r.first.Sub(ended(pod)) > rejectionsEnd {
			break
		}
		r.first, r.count, r.repeated = ended(pod), r.count+1, r.repeated || lastMade.After(ended(pod))
		lastMade = latest(lastMade, pod.Created)
	}
	return r
}

// failedPodName finds the pod in the Event of a DaemonSet or a StatefulSet that has deleted it.
var failedPodName = regexp.MustCompile(`(?:failed daemon pod [a-z0-9-]+/|failed Pod )([a-z0-9.-]+)`)

// rejectionsByEvents is for the kinds that delete a failed pod at once.
func (e *Evidence) rejectionsByEvents() (r rejections) {
	told := sumUp(e.events(e.UID), func(event *kube.Event) bool {
		return (event.Reason == kube.EventFailedDaemonPod || event.Reason == kube.EventRecreatingFailedPod) && event.Last.After(e.Edited.Add(time.Second))
	})
	name := failedPodName.FindStringSubmatch(told.Message)
	if name == nil {
		return r
	}
	why := sumUp(e.AllEvents, func(event *kube.Event) bool { return event.Warning && event.Subject == name[1] })
	// Each node that lacks its pod may have had one blow.
	return rejections{first: latest(told.First, e.Edited), last: told.Last, count: 1, repeated: told.Count > max(1, e.Replicas-e.Available), pod: name[1], why: cmp.Or(why.Message, told.Message)}
}

package diagnosis

import (
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func (q *inquiry) refused() trouble {
	why, since, next := q.Refusal, q.RefusedSince, q.command("get", q.Kind, q.Name)+" -o yaml"
	if e := q.lastEvent(q.UID, kube.EventFailedCreate); q.Current < q.Replicas && q.GaveUp == nil && e.Reason != "" {
		if !slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return pod.Created.After(e.Last) }) {
			why, since, next = e.Message, e.First, q.command("describe", q.Kind, q.Name)
		}
	}
	if why == "" {
		return trouble{}
	}
	if strings.Contains(why, "quota") {
		next = q.command("describe", "resourcequota", "")
	}
	// A rollout that a quota lets through one pod at a time is refused all along.
	for _, pod := range q.Pods {
		since = latest(since, pod.Created)
	}
	starting := slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return q.isNew(pod) && !pod.Ready && !pod.Terminating() })
	return trouble{Cause: Refused, Hard: !q.makingRoom() && !starting, Since: latest(since, q.Emptied), Next: next, Message: sentence("Its pods are refused", why)}
}

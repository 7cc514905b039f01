package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// trouble is the problem of one pod, or of one that was never made.
type trouble status.Problem

func (t trouble) crashes() bool { return t.Cause == CrashLoop || t.Cause == OutOfMemory }

// recurs says that the pods may be available between two of its blows.
func (t trouble) recurs() bool { return t.crashes() || t.Cause == PodRejected }

// nodeOfPod ends the message about a DaemonSet's pod.
const nodeOfPod = " The pod is for node "

// troubles has at most one for each pod.
func (q *inquiry) troubles() (found []trouble) {
	for _, check := range objectChecks {
		if t := check(q); t.Cause != "" {
			found = append(found, t)
		}
	}
	for _, pod := range q.Pods {
		if t := q.troubleOf(pod); t.Cause != "" && q.GaveUp == nil {
			t.Pods, t.Pod, t.Next = 1, pod.Name, cmp.Or(t.Next, q.command("describe", "pod", pod.Name))
			if node := cmp.Or(pod.Detail.Node, pod.Detail.WantedNode); q.Kind == kube.DaemonSetKind.Kind && node != "" {
				t.Message += nodeOfPod + node + "."
			}
			found = append(found, t)
		}
	}
	for i := range found {
		found[i].Keywords = keywords[found[i].Cause]
		found[i].Hard = found[i].Hard && !q.jobMayOutlast(found[i])
	}
	return found
}

func (q *inquiry) troubleOf(pod *kube.PodReport) trouble {
	switch {
	case pod.Detail == nil:
		return trouble{}
	case pod.Terminating():
		return q.lingering(pod)
	case q.isNew(pod):
		return q.notComing(pod)
	case q.Kind != kube.StatefulSetKind.Kind && q.Kept == 0:
		// It does not wait for its old pods, and may be rolling to cure them.
		return trouble{}
	}
	t := q.notComing(pod)
	if t.Cause != "" && q.Ordered && !q.Finished {
		t = q.curedBy(t, pod, q.command("delete", "pod", pod.Name))
		t.Message += fmt.Sprintf(" The pod has an earlier template, and a StatefulSet replaces no pod until all are ready: run `%s`.", t.Next)
	}
	return t
}

func (q *inquiry) notComing(pod *kube.PodReport) (t trouble) {
	for _, check := range podChecks {
		t = worse(t, check(q, pod))
	}
	// One look can only estimate when a crash loop began.
	for _, earlier := range q.Earlier {
		if earlier.Pod == pod.Name && earlier.Cause == t.Cause && t.crashes() && t.Hard && earlier.Hard && earlier.Since.After(pod.Created) {
			t.Since = earliest(t.Since, earlier.Since)
		}
	}
	return t
}

func worse(first, second trouble) trouble {
	if first.Cause == "" || second.Hard && !first.Hard {
		return second
	}
	return first
}

// eachContainer makes the check of a pod from that of a container.
func eachContainer(check func(*inquiry, *kube.PodReport, kube.ContainerReport) trouble) func(*inquiry, *kube.PodReport) trouble {
	return func(q *inquiry, pod *kube.PodReport) (found trouble) {
		for _, c := range pod.Detail.Containers {
			t := check(q, pod, c)
			t.Container = c.Name
			found = worse(found, t)
		}
		return found
	}
}

// gather makes one problem of the troubles with one cause, and names the pod that is worst off.
func gather(troubles []trouble) (problems []status.Problem) {
	for _, t := range troubles {
		at := slices.IndexFunc(problems, func(p status.Problem) bool { return p.Cause == t.Cause })
		if at < 0 {
			problems = append(problems, status.Problem(t))
			continue
		}
		p := &problems[at]
		count := p.Pods + t.Pods
		if t.Hard && !p.Hard || t.Hard == p.Hard && t.Since.Before(p.Since) {
			*p = status.Problem(t)
		}
		p.Pods = count
	}
	return problems
}

package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// jobFailing explains a Job that has given up, or is between two tries.
func (q *inquiry) jobFailing() trouble {
	var t trouble
	switch {
	case q.GaveUp != nil:
		t = trouble{Cause: JobFailed, Hard: true, Final: true, Since: q.GaveUp.At, Next: q.command("describe", q.Kind, q.Name), Message: sentence("The Job has given up", q.GaveUp.Message)}
	case q.Kind == kube.JobKind.Kind && len(q.Pods) == 0 && !q.Finished:
		t = trouble{Cause: CrashLoop, Message: "The Job will try again."}
	}
	if len(q.Failed) == 0 || t.Cause == "" {
		if t.Final {
			return t
		}
		return trouble{}
	}
	pod := slices.MaxFunc(q.Failed, func(a, b *kube.PodReport) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
	})
	t.Pod, t.Pods, t.Since = pod.Name, int32(len(q.Failed)), cmp.Or(t.Since, pod.ReadyChanged)
	for _, c := range containersOf(pod) {
		if c.Exit.Code != 0 {
			t.Message += " " + sentence(fmt.Sprintf("%s ended with exit code %d", subject(pod, c), c.Exit.Code), cmp.Or(c.Exit.Message, c.Exit.Reason))
			return q.shownByLog(t, pod, c, status.CurrentRun)
		}
	}
	t.Message, t.Next = t.Message+" "+sentence("Pod "+pod.Name+" has failed", pod.Message), q.command("describe", "pod", pod.Name)
	return t
}

// jobMayOutlast says that a trouble is part of a Job's ordinary life: it has its own limit on tries, and may queue for room.
func (q *inquiry) jobMayOutlast(t trouble) bool {
	return q.Kind == kube.JobKind.Kind && (t.crashes() || t.Cause == Unschedulable || t.Cause == Refused && strings.Contains(t.Message, "exceeded quota"))
}

func (q *inquiry) hasDoneItsWork(c kube.ContainerReport) bool {
	return q.Kind == kube.JobKind.Kind && c.Stopped && c.Exit.Code == 0
}

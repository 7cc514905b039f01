// Package diagnosis says how a rollout stands, and why. It does no I/O and has no clock.
//
// Each duration is read from the objects' own timestamps, so a command that looks
// once judges as a coordinator does that has watched all along.
package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// Evidence is what is known of one object.
type Evidence struct {
	kube.Rollable
	// Pods are its own that have not ended, and Failed those that have failed. PodsUnknown says that they could not be read.
	Pods, Failed []*kube.PodReport
	PodsUnknown  bool
	// Events returns those about the object with a UID. It may be nil.
	Events func(uid string) []*kube.Event
	// AllEvents are those of the namespace.
	AllEvents []*kube.Event
	// ScaleUp is when the cluster autoscaler last added a node for any pod of the namespace.
	ScaleUp time.Time
	// Changed is when the caller saw its counts change. It counts only where the objects give no time.
	Changed time.Time
	// Emptied is when the caller saw the last terminating pod go, which leaves no trace in the cluster.
	// What waited for that pod's room gets its patience from then.
	Emptied time.Time
	// Earlier are the problems of the caller's last verdict, if it had one.
	Earlier []status.Problem
	// Ignored are causes that are not to be reported.
	Ignored []string
}

// Sort takes the pods and the Events of a namespace, and returns what gives each object its share of them.
func Sort(pods []*kube.PodReport, events []*kube.Event) func(kube.Rollable) Evidence {
	live, failed, about := map[string][]*kube.PodReport{}, map[string][]*kube.PodReport{}, map[string][]*kube.Event{}
	for _, pod := range pods {
		if !pod.Leftover() {
			live[pod.Owner] = append(live[pod.Owner], pod)
		} else if pod.Phase == corev1.PodFailed {
			failed[pod.Owner] = append(failed[pod.Owner], pod)
		}
	}
	for _, e := range events {
		about[e.About] = append(about[e.About], e)
	}
	scaleUp := kube.LastScaleUp(events)
	return func(r kube.Rollable) Evidence {
		owner := kube.OwnerKey(r.Kind, r.Name)
		return Evidence{Rollable: r, Pods: live[owner], Failed: failed[owner], Events: func(uid string) []*kube.Event { return about[uid] }, AllEvents: events, ScaleUp: scaleUp}
	}
}

// Verdict is how a rollout stands.
type Verdict struct {
	status.Rollout
	// Wake is when time alone may change that, or zero.
	Wake time.Time
}

// inquiry is one judgement under way.
type inquiry struct {
	Evidence
	patience   time.Duration
	now, wake  time.Time
	rejections rejections
}

// Judge gives the verdict. A hard cause makes a rollout stuck after patience.
func Judge(evidence Evidence, patience time.Duration, now time.Time) Verdict {
	q := &inquiry{Evidence: evidence, patience: patience, now: now, rejections: evidence.findRejections()}
	q.Pods = slices.SortedFunc(slices.Values(q.Pods), func(a, b *kube.PodReport) int { return strings.Compare(a.Name, b.Name) })
	r := status.Rollout{
		Namespace: q.Namespace, Kind: q.Kind, Name: q.Name, State: status.Rolling,
		From: q.oldImages(), To: q.Images, Desired: q.Replicas, Current: q.Current, Updated: q.Updated, Available: q.Available,
	}
	// Until its controller has seen the spec, the status and the pods are about an earlier one.
	if !q.Observed && !q.Deleting {
		return Verdict{Rollout: r}
	}
	troubles := q.troubles()
	if q.Deleting || q.AtRest() && (q.Kind == kube.JobKind.Kind || !slices.ContainsFunc(troubles, trouble.recurs)) {
		r.State, r.From = status.Complete, nil
		return Verdict{Rollout: r}
	}
	all := gather(troubles)
	r.Since = q.began(all)
	r.Problems = slices.DeleteFunc(slices.Clone(all), func(p status.Problem) bool { return slices.Contains(q.Ignored, p.Cause) })
	slices.SortStableFunc(r.Problems, func(a, b status.Problem) int { return q.due(a).Compare(q.due(b)) })
	switch {
	case q.waitsForUser():
		r.State = status.RolloutPaused
	case q.short(troubles):
		r.State = status.Short
	case len(r.Problems) > 0:
		if q.passed(q.due(r.Problems[0])) {
			r.State = status.Stuck
		}
	case q.Kind == kube.JobKind.Kind && (q.PodsUnknown || slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return pod.Phase == corev1.PodRunning })):
		// A Job may run for as long as it likes.
	case len(all) == 0 && !slices.Contains(q.Ignored, Unknown):
		if since := q.lastMove(); !since.IsZero() && (q.Overdue || q.passed(since.Add(q.Deadline))) {
			r.State, r.Problems = status.Stuck, []status.Problem{q.unknown(since)}
		}
	}
	return Verdict{Rollout: r, Wake: q.wake}
}

// passed says whether a moment has come, and otherwise asks to be woken then.
func (q *inquiry) passed(at time.Time) bool {
	if !q.now.Before(at) {
		return true
	}
	q.wake = earliest(q.wake, at)
	return false
}

func (e *Evidence) isNew(pod *kube.PodReport) bool {
	if e.Revision == "" {
		return pod.Images == strings.Join(e.Images, " ")
	}
	// A DaemonSet that returns to a template keeps the pods that still have it, with their earlier generation.
	return pod.Revision == e.Revision || e.Kind == kube.DaemonSetKind.Kind && e.Updated == e.Current && e.Observed && !pod.Terminating()
}

func (q *inquiry) oldImages() (images []string) {
	for _, pod := range q.Pods {
		if !q.isNew(pod) {
			images = append(images, strings.Fields(pod.Images)...)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

func (q *inquiry) waitsForUser() bool {
	if q.Paused {
		return q.Updated < q.Current || q.Updated < q.Replicas || q.Available < q.Replicas
	}
	return q.Kept > 0 && q.Finished && q.Updated < q.Replicas && q.Current == q.Replicas && q.Available >= q.Replicas
}

// short says that nothing is on its way: each pod that is missed has served before.
func (q *inquiry) short(troubles []trouble) bool {
	if !q.Finished || q.Current != q.Replicas || slices.ContainsFunc(troubles, func(t trouble) bool { return t.Cause == PodRejected }) {
		return false
	}
	missed := q.PodsUnknown
	for _, pod := range q.Pods {
		at := slices.IndexFunc(troubles, func(t trouble) bool { return t.Pod == pod.Name })
		switch {
		case pod.Terminating():
		case at >= 0 && troubles[at].crashes():
			// The start of a long loop is known only roughly.
			if troubles[at].Since.Sub(pod.Created) < q.Deadline+q.now.Sub(pod.Created)/10 {
				return false
			}
			missed = true
		case !pod.Ready:
			if !wasReady(pod) {
				return false
			}
			missed = true
		}
	}
	return missed
}

// unknown names the pod that has waited longest, and quotes its latest warning.
func (q *inquiry) unknown(since time.Time) status.Problem {
	p := status.Problem{
		Cause: Unknown, Since: since, Next: q.command("describe", q.Kind, q.Name), Keywords: keywords[Unknown],
		Message: fmt.Sprintf("It has made no progress for %s, with %d of %d pods updated and %d available.", q.Deadline, q.Updated, q.Replicas, q.Available),
	}
	waiting := slices.DeleteFunc(slices.Clone(q.Pods), func(pod *kube.PodReport) bool { return pod.Ready || pod.Terminating() })
	if len(waiting) == 0 {
		return p
	}
	pod := slices.MinFunc(waiting, func(a, b *kube.PodReport) int { return a.Created.Compare(b.Created) })
	p.Pod, p.Pods, p.Next = pod.Name, int32(len(waiting)), q.command("describe", "pod", pod.Name)
	where := "Pod " + pod.Name + " has no node"
	if node := pod.Detail.Node; node != "" {
		where = "Pod " + pod.Name + " is not ready on node " + node
	}
	if e := sumUp(q.events(pod.UID), func(e *kube.Event) bool { return e.Warning }); e.Reason != "" {
		where = sentence(where+", and its latest warning is "+e.Reason, e.Message)
	} else {
		where += ", and has no warning."
	}
	p.Message += " " + where
	return p
}

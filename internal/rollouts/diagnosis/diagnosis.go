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

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// Evidence is what is known of one object.
type Evidence struct {
	kube.Rollable
	// Pods are its own. PodsUnknown says that they could not be read.
	Pods        []*kube.PodReport
	PodsUnknown bool
	// Events returns those about the object with a UID. It may be nil.
	Events func(uid string) []*kube.Event
	// ScaleUp is when the cluster autoscaler last added a node for any pod of the namespace.
	ScaleUp time.Time
	// Changed is when the caller saw its counts change. It counts only where the objects give no time.
	Changed time.Time
	// Emptied is when the caller saw the last terminating pod go, which leaves no trace in the cluster.
	// What waited for that pod's room gets its patience from then.
	Emptied time.Time
	// Ignored are causes that are not to be reported.
	Ignored []string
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
	patience  time.Duration
	now, wake time.Time
}

// Judge gives the verdict. A hard cause makes a rollout stuck after patience.
func Judge(evidence Evidence, patience time.Duration, now time.Time) Verdict {
	q := &inquiry{Evidence: evidence, patience: patience, now: now}
	q.Pods = slices.SortedFunc(slices.Values(q.Pods), func(a, b *kube.PodReport) int { return strings.Compare(a.Name, b.Name) })
	r := status.Rollout{
		Namespace: q.Namespace, Kind: q.Kind, Name: q.Name, State: status.Rolling,
		From: q.oldImages(), To: q.Images, Desired: q.Replicas, Updated: q.Updated, Available: q.Available,
	}
	// Until its controller has seen the spec, the status and the pods are about an earlier one.
	if !q.Observed && !q.Deleting {
		return Verdict{Rollout: r}
	}
	troubles := q.troubles()
	// A container that crashes soon after each start is available in between.
	if q.Deleting || q.AtRest() && !slices.ContainsFunc(troubles, trouble.crashes) {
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
	return pod.Revision == e.Revision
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
	if !q.Finished || q.Current != q.Replicas {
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

func (q *inquiry) unknown(since time.Time) status.Problem {
	return status.Problem{
		Cause: Unknown, Since: since, Next: q.command("describe", q.Kind, q.Name),
		Message: fmt.Sprintf("It has made no progress for %s, with %d of %d pods updated and %d available.", q.Deadline, q.Updated, q.Replicas, q.Available),
	}
}

func (q *inquiry) command(verb, kind, name string) string {
	return fmt.Sprintf("kubectl %s %s %s -n %s", verb, strings.ToLower(kind), name, q.Namespace)
}

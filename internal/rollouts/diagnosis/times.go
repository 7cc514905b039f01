package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// firstStatusLag is how long after a pod's start the kubelet may first call it not ready.
const firstStatusLag = 2 * time.Second

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// earliest passes over a time that is not known.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func wasReady(pod *kube.PodReport) bool {
	return !pod.Detail.Started.IsZero() && pod.ReadyChanged.Sub(pod.Detail.Started) > firstStatusLag
}

// began is when the template changed or, for a scale-up or a loss, when the first pod was missed.
func (q *inquiry) began(problems []status.Problem) (since time.Time) {
	if !q.Finished && !q.Revised.IsZero() {
		return q.Revised
	}
	for _, pod := range q.Pods {
		switch {
		case pod.Terminating():
		case !q.Finished && q.Kind != kube.DeploymentKind.Kind && q.isNew(pod) && q.replaces(pod), !pod.Ready && !wasReady(pod):
			since = earliest(since, pod.Created)
		case !pod.Ready:
			since = earliest(since, pod.ReadyChanged)
		}
	}
	for _, p := range problems {
		since = earliest(since, p.Since)
	}
	return cmp.Or(earliest(since, q.Progressed), q.Changed)
}

// lastReady is the progress that counts against a hard cause. The Deployment's own
// condition would not do: it takes each restart of a crashing container for progress.
func (q *inquiry) lastReady() (at time.Time) {
	for _, pod := range q.Pods {
		if pod.Ready && q.isNew(pod) && !q.mayBeRejectedYet(pod) && (pod.Detail == nil || !slices.ContainsFunc(pod.Detail.Containers, func(c kube.ContainerReport) bool { return q.loops(pod, c) })) {
			at = latest(at, pod.ReadyChanged)
		}
	}
	return at
}

// lastMove is when anything last went forward. It lies ahead while a pod uses time that it was given.
func (q *inquiry) lastMove() time.Time {
	at := q.Progressed
	for _, pod := range q.Pods {
		switch {
		case pod.Terminating():
			at = latest(at, pod.Detail.GraceEnds)
		case pod.Ready && q.isNew(pod):
			at = latest(at, pod.ReadyChanged.Add(q.MinReady))
		case !pod.Ready:
			at = latest(at, pod.Created)
		}
	}
	// Pods that are all in order date from before whatever is missing now.
	if q.Progressed.IsZero() && !slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return !pod.Ready }) {
		if q.Changed.IsZero() {
			return time.Time{}
		}
		return latest(at, q.Changed)
	}
	return at
}

// due is when a problem makes the rollout stuck.
func (q *inquiry) due(p status.Problem) time.Time {
	if p.Final {
		return p.Since
	}
	wait := q.Deadline
	if p.Hard {
		wait = min(wait, q.patience)
	}
	due := latest(p.Since, q.lastReady()).Add(wait)
	if q.Overdue {
		return earliest(due, q.Progressed.Add(q.Deadline))
	}
	if !p.Hard {
		return latest(due, q.Progressed.Add(q.Deadline))
	}
	return due
}

// replaces is false for a pod that is older than one of another template, as after a revert.
func (q *inquiry) replaces(pod *kube.PodReport) bool {
	return !slices.ContainsFunc(q.Pods, func(other *kube.PodReport) bool { return !q.isNew(other) && other.Created.After(pod.Created) })
}

package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// The causes. docs/diagnose.md explains them.
const (
	ImagePull     = "ImagePull"
	Pulling       = "Pulling"
	CrashLoop     = "CrashLoop"
	OutOfMemory   = "OutOfMemory"
	BadConfig     = "BadConfig"
	Refused       = "Refused"
	Unschedulable = "Unschedulable"
	VolumeMount   = "VolumeMount"
	ProbeFailing  = "ProbeFailing"
	ReadinessGate = "ReadinessGate"
	Terminating   = "Terminating"
	Unknown       = "Unknown"
)

// Causes lists them all.
var Causes = []string{ImagePull, Pulling, CrashLoop, OutOfMemory, BadConfig, Refused, Unschedulable, VolumeMount, ProbeFailing, ReadinessGate, Terminating, Unknown}

// trouble is the problem of one pod, or of one that was never made.
type trouble status.Problem

func (t trouble) crashes() bool { return t.Cause == CrashLoop || t.Cause == OutOfMemory }

// troubles has at most one for each pod.
func (q *inquiry) troubles() (found []trouble) {
	if t := q.refused(); t.Cause != "" {
		found = append(found, t)
	}
	for _, pod := range q.Pods {
		if t := q.troubleOf(pod); t.Cause != "" {
			t.Pods, t.Pod, t.Next = 1, pod.Name, cmp.Or(t.Next, q.command("describe", "pod", pod.Name))
			found = append(found, t)
		}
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
	case q.Kind == kube.DeploymentKind.Kind:
		// A Deployment does not wait for its old pods, and may be rolling to cure them.
		return trouble{}
	}
	t := q.notComing(pod)
	if t.Cause != "" && q.Ordered && !q.Finished {
		t.Message += fmt.Sprintf(" The pod has an earlier template, and a StatefulSet replaces no pod until all are ready: run `%s`.", q.command("delete", "pod", pod.Name))
	}
	return t
}

func (q *inquiry) notComing(pod *kube.PodReport) trouble {
	d := pod.Detail
	if d.Node == "" {
		return q.unscheduled(pod)
	}
	for _, c := range d.Containers {
		if t := q.failing(pod, c); t.Cause != "" {
			t.Container = c.Name
			return t
		}
	}
	if pod.Ready {
		return trouble{}
	}
	if gate := d.ShutGate; gate.Reason != "" {
		return trouble{Cause: ReadinessGate, Since: latest(d.ContainersReady, pod.ReadyChanged),
			Message: sentence(fmt.Sprintf("The containers of pod %s are ready, but its readiness gate %s is not True", pod.Name, gate.Reason), gate.Message)}
	}
	for _, c := range d.Containers {
		if !c.Init && !c.Ready && !c.Running.IsZero() {
			// A container that its liveness probe restarts keeps the pod's clock.
			return trouble{Cause: ProbeFailing, Container: c.Name, Since: latest(d.Started, d.Initialized, pod.ReadyChanged),
				Message: sentence(subject(pod, c)+" runs, but is not ready", q.lastEvent(pod.UID, kube.EventUnhealthy).Message)}
		}
	}
	// A mount that failed is history once any container has run.
	ran := slices.ContainsFunc(d.Containers, func(c kube.ContainerReport) bool { return !c.Running.IsZero() || !c.Exit.Ended.IsZero() })
	if e := q.lastEvent(pod.UID, kube.EventFailedMount, kube.EventFailedAttach, kube.EventFailedMap); e.Reason != "" && !ran {
		return trouble{Cause: VolumeMount, Since: latest(pod.Created, d.Started), Message: sentence("Pod "+pod.Name+" waits for a volume", e.Message)}
	}
	return trouble{}
}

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

func (q *inquiry) refused() trouble {
	why, since, next := q.Refusal, q.RefusedSince, q.command("get", q.Kind, q.Name)+" -o yaml"
	if e := q.lastEvent(q.UID, kube.EventFailedCreate); q.Current < q.Replicas && e.Reason != "" {
		if !slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return pod.Created.After(e.Last) }) {
			why, since, next = e.Message, e.First, q.command("describe", q.Kind, q.Name)
		}
	}
	if why == "" {
		return trouble{}
	}
	// A rollout that a quota lets through one pod at a time is refused all along.
	for _, pod := range q.Pods {
		since = latest(since, pod.Created)
	}
	starting := slices.ContainsFunc(q.Pods, func(pod *kube.PodReport) bool { return q.isNew(pod) && !pod.Ready && !pod.Terminating() })
	return trouble{Cause: Refused, Hard: !q.makingRoom() && !starting, Since: latest(since, q.Emptied), Next: next, Message: sentence("Its pods are refused", why)}
}

// lastEvent returns an empty Event if there is none with one of the reasons.
func (q *inquiry) lastEvent(uid string, reasons ...string) (last kube.Event) {
	for _, e := range q.events(uid) {
		if slices.Contains(reasons, e.Reason) && !e.Last.Before(last.Last) {
			last = *e
		}
	}
	return last
}

// firstEvent is when a reason was first given, or zero.
func (q *inquiry) firstEvent(uid, reason string) (first time.Time) {
	for _, e := range q.events(uid) {
		if e.Reason == reason {
			first = earliest(first, e.First)
		}
	}
	return first
}

func (q *inquiry) events(uid string) []*kube.Event {
	if q.Events == nil {
		return nil
	}
	return q.Events(uid)
}

// sentence ends our words with another program's, which may be anything.
func sentence(ours, theirs string) string {
	if theirs = strings.TrimRight(strings.TrimSpace(plaintext.Clip(theirs)), "."); theirs != "" {
		ours += ": " + theirs
	}
	return plaintext.Printable(ours) + "."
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
		count := p.Pods + 1
		if t.Hard && !p.Hard || t.Hard == p.Hard && t.Since.Before(p.Since) {
			*p = status.Problem(t)
		}
		p.Pods = count
	}
	return problems
}

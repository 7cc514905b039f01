package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Run is how long one pod of the current template has stayed up.
type Run struct {
	Pod string
	// Since is when it last turned ready, or last restarted.
	Since time.Time
	// Unprobed says that its being ready proves nothing.
	Unprobed bool
	Restarts int32
}

// Runs lists those of the new pods that are ready, by name.
func (e *Evidence) Runs() (runs []Run) {
	for _, pod := range e.Pods {
		if !pod.Ready || !e.isNew(pod) {
			continue
		}
		run := Run{Pod: pod.Name, Since: latest(pod.Created, pod.ReadyChanged), Unprobed: pod.Unprobed}
		for _, c := range containersOf(pod) {
			run.Since, run.Restarts = latest(run.Since, c.Running), run.Restarts+c.Restarts
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Pod, b.Pod) })
	return runs
}

// LastRestart is the latest end of a container in a new pod, or zero.
func (e *Evidence) LastRestart() (last machine.Restart) {
	for _, pod := range e.Pods {
		for _, c := range containersOf(pod) {
			later := cmp.Or(c.Exit.Ended.Compare(last.At), cmp.Compare(pod.Name, last.Pod)) > 0
			if !c.Init && !c.Exit.Ended.IsZero() && later && e.isNew(pod) && !pod.Terminating() {
				last = machine.Restart{At: c.Exit.Ended, Pod: pod.Name, Container: c.Name, ExitCode: c.Exit.Code}
			}
		}
	}
	return last
}

func containersOf(pod *kube.PodReport) []kube.ContainerReport {
	if pod.Detail == nil {
		return nil
	}
	return pod.Detail.Containers
}

// Uptime follows the pods of a complete rollout from one look to the next, until each has shown that it stays up.
// The zero value is ready for use.
type Uptime struct {
	// seen has when each run was first seen, so that a node whose clock is ahead delays nothing.
	seen map[Run]time.Time
	// first are the pods of the first look. Those that come later are no reason to wait for ever.
	first sets.Set[string]
}

// Unproven returns the run that has longest to go, and until when, or the zero time if all have lasted.
// A pod with a readiness probe and no restart needs no time, unless everyPod is set.
func (u *Uptime) Unproven(runs []Run, everyPod bool, patience time.Duration, now time.Time) (youngest Run, until time.Time) {
	if u.first.Len() == 0 {
		u.seen, u.first = map[Run]time.Time{}, sets.New[string]()
		for _, run := range runs {
			u.first.Insert(run.Pod)
		}
	}
	// If all of the first have gone, none has proven the template.
	replaced := !slices.ContainsFunc(runs, func(run Run) bool { return u.first.Has(run.Pod) })
	for _, run := range runs {
		if u.seen[run].IsZero() {
			u.seen[run] = now
		}
		mustLast := run.Restarts > 0 || (run.Unprobed || everyPod) && (u.first.Has(run.Pod) || replaced)
		if ends := earliest(run.Since, u.seen[run]).Add(patience); mustLast && ends.After(now) && ends.After(until) {
			youngest, until = run, ends
		}
	}
	return youngest, until
}

package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// The kubelet restarts a container at once, and then after a wait that doubles. A long run resets that.
const (
	firstBackOff   = 10 * time.Second
	longestBackOff = 5 * time.Minute
	longRun        = 10 * time.Minute
)

// crashing finds a container that ends, or never starts. Until it has done so twice, waiting may cure it.
func (q *inquiry) crashing(pod *kube.PodReport, c kube.ContainerReport) trouble {
	t := trouble{Cause: CrashLoop, Hard: q.loops(pod, c), Since: latest(pod.Created, pod.Detail.Started, q.loopBegan(pod, c))}
	if !t.Hard && !q.justRestarted(pod, c) {
		return trouble{}
	}
	who, run := subject(pod, c), status.PreviousRun
	// While it rests in that state, the run before may be gone from the node.
	if c.Stopped {
		run = status.CurrentRun
	}
	how := "keeps exiting, last"
	if !t.Hard {
		how = "has ended once, so it has restarted or is about to. It ended"
	}
	switch killer, said := q.killedBy(pod, c); {
	case c.Exit.Reason == "OOMKilled":
		return q.outOfMemory(q.shownByLog(t, pod, c, run), pod, c)
	case cannotStart(c):
		t.Message = sentence(who+" cannot start", cmp.Or(c.Exit.Message, c.Waiting.Message))
		return t
	case killer != "":
		t.Message = sentence(who+" was killed, since its "+killer+" failed", said)
	case c.Exit.Code == kube.UnknownExit:
		// The node no longer has that run, nor its log.
		t.Message, run = who+" keeps ending, and has just been started again.", status.CurrentRun
		if at := slices.IndexFunc(q.Earlier, func(p status.Problem) bool { return p.Pod == pod.Name && p.Container == c.Name && trouble(p).crashes() }); at >= 0 {
			t.Cause = q.Earlier[at].Cause
			t.Message, _, _ = strings.Cut(q.Earlier[at].Message, nodeOfPod)
		}
	case c.Exit.Code == 0 && !c.Exit.Ended.IsZero():
		t.Message = fmt.Sprintf("%s %s with exit code 0. Its command has to keep running.", who, how)
	default:
		t.Message = sentence(fmt.Sprintf("%s %s with exit code %d", who, how, c.Exit.Code), cmp.Or(c.Exit.Message, c.Exit.Reason))
	}
	return q.shownByLog(t, pod, c, run)
}

func (q *inquiry) outOfMemory(t trouble, pod *kube.PodReport, c kube.ContainerReport) trouble {
	t.Cause, t.Message = OutOfMemory, subject(pod, c)+" was OOMKilled, and has no memory limit of its own."
	limit, err := resource.ParseQuantity(c.MemoryLimit)
	if err != nil {
		return t
	}
	if t.Message = subject(pod, c) + " was OOMKilled at its memory limit of " + c.MemoryLimit + "."; q.Kind == kube.JobKind.Kind {
		// Its template cannot be changed.
		return t
	}
	limit.Add(limit)
	return q.curedBy(t, pod, fmt.Sprintf("%s -c %s --limits=memory=%s", q.command("set resources", q.Kind+"/"+q.Name, ""), c.Name, &limit))
}

func cannotStart(c kube.ContainerReport) bool {
	return c.Waiting.Reason == "RunContainerError" || c.Running.IsZero() && (c.Exit.Reason == "StartError" || c.Exit.Reason == "ContainerCannotRun")
}

// killedBy names the probe or the hook for which the kubelet ended the last run, and what that got. The status has only the signal.
func (q *inquiry) killedBy(pod *kube.PodReport, c kube.ContainerReport) (killer, said string) {
	// The kubelet drops Events of a pod that has many, so a signal counts for a recent one.
	isRecent := func(e kube.Event) bool {
		return e.Reason != "" && (!e.Last.Before(c.Exit.Started) || c.Exit.Code == 128+9 || c.Exit.Code == 128+15)
	}
	if hook := q.lastAbout(pod, c, kube.EventPostStart, ""); isRecent(hook) || c.Waiting.Reason == "PostStartHookError" {
		return "postStart hook", cmp.Or(hook.Message, c.Waiting.Message)
	}
	for _, probe := range []string{"liveness probe", "startup probe"} {
		if kill := q.lastAbout(pod, c, kube.EventKilling, probe); isRecent(kill) {
			_, said, _ = strings.Cut(q.lastAbout(pod, c, kube.EventUnhealthy, probe).Message, ": ")
			return probe, said
		}
	}
	return "", ""
}

// justRestarted says that a container has ended once, after a short run, and that its next has not outlasted that yet.
func (q *inquiry) justRestarted(pod *kube.PodReport, c kube.ContainerReport) bool {
	if c.Exit.Ended.IsZero() || !q.ranBriefly(pod, c) || q.hasDoneItsWork(c) {
		return false
	}
	return c.Running.IsZero() || !q.passed(c.Running.Add(min(2*lastRun(c)+firstBackOff, q.patience)))
}

// loops holds between the crashes too, until a run has clearly outlasted the one before.
func (q *inquiry) loops(pod *kube.PodReport, c kube.ContainerReport) bool {
	switch {
	case c.Waiting.Reason == "CrashLoopBackOff", c.Waiting.Reason == "PostStartHookError", cannotStart(c):
		return true
	case c.Exit.Ended.IsZero(), q.hasDoneItsWork(c):
		return false
	case c.Running.IsZero():
		return c.Restarts > 0 || c.Exit.Reason == "OOMKilled"
	}
	if c.Restarts <= 1 || !q.ranBriefly(pod, c) {
		return false
	}
	proof := 2*lastRun(c) + firstBackOff
	// A busy node reports the next end late. What was stuck already has to show more, unless a probe vouches for it.
	if (!c.Ready || pod.Unprobed) && c.Running.Sub(q.loopBegan(pod, c)) >= q.patience || q.isBeingKilled(pod, c) {
		proof += q.patience
	}
	return !q.passed(c.Running.Add(proof))
}

// isBeingKilled says that the probe which ended the last run has failed in this one too.
func (q *inquiry) isBeingKilled(pod *kube.PodReport, c kube.ContainerReport) bool {
	killer, _ := q.killedBy(pod, c)
	return killer != "" && !q.lastAbout(pod, c, kube.EventUnhealthy, killer).Last.Before(c.Running)
}

func lastRun(c kube.ContainerReport) time.Duration {
	// A container that could not be started has the year 1970 there.
	if c.Exit.Started.Unix() <= 0 {
		return 0
	}
	return c.Exit.Ended.Sub(c.Exit.Started)
}

// loopBegan stays the same from look to look, although a busy node takes longer between two runs than its back-off says.
func (q *inquiry) loopBegan(pod *kube.PodReport, c kube.ContainerReport) time.Time {
	estimate := firstCrash(c)
	// The first back-off follows the second run. Kills count only if they are what ends its runs.
	told := q.lastAbout(pod, c, kube.EventBackOff, "restarting").First
	if !told.IsZero() {
		told = told.Add(-firstBackOff)
	}
	if killer, _ := q.killedBy(pod, c); killer != "" {
		told = earliest(told, q.lastAbout(pod, c, kube.EventKilling, "").First)
	}
	if told.IsZero() || lastRun(c) >= longRun || estimate.Before(told.Add(-q.patience)) {
		return estimate
	}
	return told
}

// ranBriefly says that the last run was too short to be anything but a crash. Where the kubelet has forgotten that run, its Events tell.
func (q *inquiry) ranBriefly(pod *kube.PodReport, c kube.ContainerReport) bool {
	if c.Exit.Code != kube.UnknownExit {
		return lastRun(c) < longRun
	}
	told := latest(q.lastAbout(pod, c, kube.EventBackOff, "restarting").Last, q.lastAbout(pod, c, kube.EventKilling, "").Last)
	return told.After(c.Running.Add(-longRun))
}

// firstCrash counts back from the last one, which is the only one that a status keeps.
func firstCrash(c kube.ContainerReport) time.Time {
	at, earlier := c.Exit.Ended, c.Restarts
	if !c.Running.IsZero() {
		earlier--
	}
	if lastRun(c) >= longRun {
		return at
	}
	for wait := time.Duration(0); earlier > 0; earlier-- {
		if wait == longestBackOff {
			return at.Add(-time.Duration(min(earlier, 1<<20)) * (wait + lastRun(c)))
		}
		at, wait = at.Add(-wait-lastRun(c)), min(max(2*wait, firstBackOff), longestBackOff)
	}
	return at
}

package diagnosis

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// The kubelet restarts a container at once, and then after a wait that doubles. A long run resets that.
const (
	firstBackOff   = 10 * time.Second
	longestBackOff = 5 * time.Minute
	longRun        = 10 * time.Minute
)

func subject(pod *kube.PodReport, c kube.ContainerReport) string {
	if c.Init {
		return fmt.Sprintf("Init container %s of pod %s", c.Name, pod.Name)
	}
	return fmt.Sprintf("Container %s of pod %s", c.Name, pod.Name)
}

// failing finds the hard causes of one container.
func (q *inquiry) failing(pod *kube.PodReport, c kube.ContainerReport) trouble {
	d, who := pod.Detail, subject(pod, c)
	// A pull can take long to fail, and only an Event says when it did.
	since := latest(pod.Created, d.Started, d.Initialized, q.firstEvent(pod.UID, kube.EventFailed))
	switch c.Waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		if began, pulling := q.pullsAgain(pod, c, since); pulling {
			return trouble{Cause: Pulling, Since: began, Message: sentence(who+" is pulling its image again, after a try that failed", q.pullError(pod, c))}
		}
		return trouble{Cause: ImagePull, Hard: true, Since: since, Message: sentence(who+" cannot pull its image", q.pullError(pod, c))}
	case "CreateContainerConfigError", "CreateContainerError":
		return trouble{Cause: BadConfig, Hard: true, Since: since, Message: sentence(who+" cannot be created", c.Waiting.Message)}
	}
	if !q.loops(c) {
		return trouble{}
	}
	t := trouble{Cause: CrashLoop, Hard: true, Since: latest(pod.Created, d.Started, firstCrash(c))}
	switch {
	case c.Exit.Reason != "OOMKilled":
		t.Message = sentence(fmt.Sprintf("%s keeps exiting, last with exit code %d", who, c.Exit.Code), cmp.Or(c.Exit.Message, c.Exit.Reason))
	case c.MemoryLimit == "":
		t.Cause, t.Message = OutOfMemory, who+" was OOMKilled, and has no memory limit of its own."
	default:
		t.Cause, t.Message = OutOfMemory, who+" was OOMKilled at its memory limit of "+c.MemoryLimit+"."
	}
	return t
}

// quickRefusal is longer than a registry takes to say no.
const quickRefusal = 5 * time.Second

// pullsAgain says that a pull is under way. The status is that of the last try until it ends, so only Events tell.
func (q *inquiry) pullsAgain(pod *kube.PodReport, c kube.ContainerReport, firstFailure time.Time) (began time.Time, pulling bool) {
	var failed time.Time
	for _, e := range q.events(pod.UID) {
		switch {
		case e.Container != c.Name:
		case e.Reason == kube.EventPulling:
			began = latest(began, e.Last)
		case e.Reason == kube.EventFailed:
			failed = latest(failed, e.Last)
		}
	}
	if failed.IsZero() || !began.After(failed) {
		return began, false
	}
	// What is stuck already stays so through a try that fails at once, or its alert would end at each.
	return began, began.Before(firstFailure.Add(q.patience)) || q.passed(began.Add(quickRefusal))
}

// pullError prefers the registry's answer, which older kubelets leave out of a back-off's message.
func (q *inquiry) pullError(pod *kube.PodReport, c kube.ContainerReport) string {
	if _, image, found := strings.Cut(c.Waiting.Message, "Back-off pulling image "); found {
		for _, e := range q.events(pod.UID) {
			if strings.HasPrefix(e.Message, "Failed to pull image "+image) {
				return e.Message
			}
		}
	}
	return c.Waiting.Message
}

// loops holds between the crashes too, until a run has clearly outlasted the one before.
func (q *inquiry) loops(c kube.ContainerReport) bool {
	switch {
	case c.Waiting.Reason == "CrashLoopBackOff":
		return true
	case c.Exit.Ended.IsZero():
		return false
	case c.Running.IsZero():
		return c.Restarts > 0 || c.Exit.Reason == "OOMKilled"
	}
	return c.Restarts > 1 && lastRun(c) < longRun && !q.passed(c.Running.Add(2*lastRun(c)+firstBackOff))
}

func lastRun(c kube.ContainerReport) time.Duration {
	// A container that could not be started has the year 1970 there.
	if c.Exit.Started.Unix() <= 0 {
		return 0
	}
	return c.Exit.Ended.Sub(c.Exit.Started)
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

package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func (q *inquiry) pullFailing(pod *kube.PodReport, c kube.ContainerReport) trouble {
	if !slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed"}, c.Waiting.Reason) {
		return trouble{}
	}
	who, since := subject(pod, c), q.firstFailure(pod)
	if began, pulling := q.pullsAgain(pod, c, since); pulling {
		return trouble{Cause: Pulling, Since: began, Message: sentence(who+" is pulling its image again, after a try that failed", q.pullError(pod, c))}
	}
	t := trouble{Cause: ImagePull, Hard: true, Since: since, Message: sentence(who+" cannot pull its image", q.pullError(pod, c))}
	if undo := q.undo(pod); undo != "" {
		return q.curedBy(t, pod, undo)
	}
	return t
}

// firstFailure is when a container of the pod first failed to be made. A pull can take long to fail, and only an Event says when it did.
func (q *inquiry) firstFailure(pod *kube.PodReport) time.Time {
	return latest(pod.Created, pod.Detail.Started, pod.Detail.Initialized, q.lastEvent(pod.UID, kube.EventFailed).First)
}

// undo is the command that goes back from a pod's images to those that still serve. It is empty if none do.
func (q *inquiry) undo(failing *kube.PodReport) string {
	at := slices.IndexFunc(q.Pods, func(pod *kube.PodReport) bool { return pod.Ready && !q.isNew(pod) && pod.Images != failing.Images })
	if at < 0 || q.Paused || !q.isNew(failing) {
		return ""
	}
	command := q.command("rollout undo", q.Kind+"/"+q.Name, "")
	for _, set := range q.ReplicaSets {
		// The revision before may have failed too.
		if set.Name == q.Pods[at].Revision {
			command += fmt.Sprint(" --to-revision=", set.Revision)
		}
	}
	return command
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

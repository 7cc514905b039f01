package diagnosis

import (
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// slowestSetUp is how long the kubelet waits for volumes before it warns. A pod that is still bare after that has lost its warnings.
const slowestSetUp = 3 * time.Minute

// creating explains a pod whose node has not started its next container. A node mounts the volumes, sets up the sandbox and then pulls,
// so a sign of one stage makes the warnings of those before it history.
func (q *inquiry) creating(pod *kube.PodReport) trouble {
	d := pod.Detail
	if d.Node == "" || pod.Ready || slices.ContainsFunc(d.Containers, func(c kube.ContainerReport) bool { return !c.Running.IsZero() || !c.Exit.Ended.IsZero() }) {
		return trouble{}
	}
	if pull := q.lastEvent(pod.UID, kube.EventPulling); pull.Reason != "" {
		return trouble{Cause: Pulling, Since: pull.Last, Container: pull.Container, Message: sentence("Pod "+pod.Name+" waits for an image", pull.Message)}
	}
	mount := q.mountFailure(pod)
	if e := q.lastEvent(pod.UID, kube.EventSandbox, kube.EventNetwork, kube.EventDevices, kube.EventPodContainer); e.Reason != "" && !mount.First.After(e.Last) {
		return trouble{Cause: Sandbox, Hard: e.Count > 1, Since: latest(pod.Created, e.First), Message: sentence("Node "+d.Node+" cannot set up pod "+pod.Name, e.Message)}
	}
	if d.HasSandbox {
		return trouble{}
	}
	// Events expire after an hour, and some are sent only once.
	if at := slices.IndexFunc(q.Earlier, func(p status.Problem) bool {
		return p.Pod == pod.Name && (p.Cause == VolumeMount || p.Cause == Sandbox)
	}); at >= 0 {
		if earlier := q.Earlier[at]; (mount.Reason == "" || isVague(mount.Message)) && !d.Started.IsZero() && !earlier.Since.Before(d.Started) && !isVague(earlier.Message) && q.stillBlocked(earlier) {
			earlier.Message, _, _ = strings.Cut(earlier.Message, nodeOfPod)
			return trouble(earlier)
		}
	}
	if mount.Reason != "" || d.Claims != "" && !d.Started.IsZero() && q.passed(d.Started.Add(slowestSetUp)) {
		return q.waitsForVolume(pod, latest(pod.Created, d.Started), mount.Message)
	}
	return trouble{}
}

// stillBlocked is false for a deadlock that a change of strategy has ended.
func (q *inquiry) stillBlocked(earlier status.Problem) bool { return !earlier.Final || q.oldPodStays() }

package diagnosis

import (
	"fmt"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

func (q *inquiry) shutGate(pod *kube.PodReport) trouble {
	gate := pod.Detail.ShutGate
	if gate.Reason == "" || pod.Ready {
		return trouble{}
	}
	return trouble{Cause: ReadinessGate, Since: latest(pod.Detail.ContainersReady, pod.ReadyChanged),
		Message: sentence(fmt.Sprintf("The containers of pod %s are ready, but its readiness gate %s is not True", pod.Name, gate.Reason), gate.Message)}
}

func (q *inquiry) probeFailing(pod *kube.PodReport, c kube.ContainerReport) trouble {
	if pod.Ready || c.Init || c.Ready || c.Running.IsZero() || q.Kind == kube.JobKind.Kind {
		return trouble{}
	}
	// A container that its liveness probe restarts keeps the pod's clock.
	t := trouble{Cause: ProbeFailing, Since: latest(pod.Detail.Started, pod.Detail.Initialized, pod.ReadyChanged),
		Message: sentence(subject(pod, c)+" runs, but is not ready", q.lastAbout(pod, c, kube.EventUnhealthy, "").Message)}
	return q.shownByLog(t, pod, c, status.CurrentRun)
}

func (q *inquiry) initWaiting(pod *kube.PodReport, c kube.ContainerReport) trouble {
	if !c.Init || c.Running.IsZero() {
		return trouble{}
	}
	return q.shownByLog(trouble{Cause: InitWaiting, Since: c.Running, Message: subject(pod, c) + " is still running, and the other containers start only when it has ended."}, pod, c, status.CurrentRun)
}

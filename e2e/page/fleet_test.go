//go:build e2e

package page

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func ago(d time.Duration) time.Time { return time.Now().Add(-d) }

func steady(namespace, name string) status.Workload {
	blue, green := name+"-blue", name+"-green"
	return status.Workload{
		Namespace: namespace, Name: name, Phase: machine.Steady, Since: ago(3 * time.Hour), Active: blue,
		Slots:       []status.Slot{{Name: blue, Desired: 6, Available: 6, Images: []string{name + ":1.8"}}, {Name: green, Images: []string{name + ":1.9"}}},
		Autoscalers: []status.Autoscaler{{Name: name, Target: blue, MinReplicas: 2, MaxReplicas: 20}},
	}
}

func underWay(namespace, name string, phase machine.Phase) status.Workload {
	w := steady(namespace, name)
	w.Phase, w.Since = phase, ago(14*time.Minute)
	w.Handover = &status.Handover{From: w.Slots[0].Name, To: w.Slots[1].Name, N: 6, Started: w.Since}
	return w
}

func moving(namespace, name string) status.Workload {
	w := underWay(namespace, name, machine.Transferring)
	w.Handover.N, w.Since, w.PausedSince, w.Autoscalers[0].Paused = 12, ago(3*time.Minute), ago(3*time.Minute), true
	w.Slots[0].Desired, w.Slots[0].Available, w.Slots[0].Terminating = 5, 5, 2
	w.Slots[1].Desired, w.Slots[1].Available = 10, 7
	return w
}

func stalled(namespace, name string) status.Workload {
	w := underWay(namespace, name, machine.Stalled)
	w.Slots[1].Desired = 2
	w.Stall = &status.Stall{
		Reason: machine.PodsNotReady, Message: name + "-green has 0 of 2 pods available after 10m0s",
		Next: "look at them with `kubectl describe deployment " + name + "-green`; the handover goes on when they are ready",
	}
	return w
}

func gated(namespace, name string) status.Workload {
	w := underWay(namespace, name, machine.Waiting)
	w.Slots[0].Desired, w.Slots[0].Available, w.Slots[1].Desired, w.Slots[1].Available = 3, 3, 3, 3
	w.Handover.Step, w.Handover.Next = "step 2 of 3, to 50%: waiting for approval", "handover continue "+name+" -n "+namespace
	return w
}

var fight = status.Finding{
	Finding: "ReplicaFight", Namespace: "shop", Kind: "Deployment", Name: "mailer",
	Message: "argocd keeps setting 2 replicas, and the HPA mailer 5", Cure: "remove `replicas` from its manifest", Since: ago(25 * time.Minute),
}

func stuck(namespace, name string) status.Rollout {
	pod := name + "-7d9c6b5f4-x2k8q"
	return status.Rollout{
		Namespace: namespace, Kind: "Deployment", Name: name, State: status.Stuck, Since: ago(4 * time.Minute),
		From: []string{name + ":3.1"}, To: []string{name + ":3.2"}, Desired: 8, Current: 10, Updated: 4, Available: 6,
		Problems: []status.Problem{{
			Cause: "CrashLoop", Hard: true, Pods: 4, Message: "container app of pod " + pod + " keeps exiting with code 1",
			Next: "kubectl logs " + pod + " -c app --previous -n " + namespace,
		}},
	}
}

func fleet() []status.Workload {
	return []status.Workload{steady("shop", "cart"), moving("search", "querynode"), gated("shop", "web"), stalled("shop", "checkout"), steady("shop", "images")}
}

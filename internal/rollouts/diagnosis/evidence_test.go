package diagnosis

import (
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// These need a second node or an hour, so the real node's recordings lack them.

func warned(e Evidence, events ...*kube.Event) Evidence {
	e.Events = func(string) []*kube.Event { return events }
	return e
}

func warning(seconds int, reason, message string) *kube.Event {
	return &kube.Event{Failure: kube.Failure{Reason: reason, Message: message}, Warning: true, Count: 1, First: at(seconds), Last: at(seconds)}
}

func first(e Evidence, seconds int) (status.RolloutState, status.Problem) {
	v := Judge(e, time.Minute, at(seconds))
	return v.State, append(v.Problems, status.Problem{})[0]
}

func TestACauseOutlivesItsEventAndAVaguerOne(t *testing.T) {
	pod := waitingFor("ContainerCreating", "")
	precise, vague := warning(1, kube.EventFailedAttach, "volume is in another zone"), warning(120, kube.EventFailedMount, "timed out waiting for the condition")
	_, p := first(warned(release(pod), precise, vague), 130)
	for name, e := range map[string]Evidence{"beside a vaguer one": warned(release(pod), precise, vague), "after it": warned(release(pod), vague), "with none": release(pod)} {
		e.Earlier = []status.Problem{p}
		if _, p := first(e, 4000); p.Cause != VolumeMount || !strings.Contains(p.Message, "another zone") {
			t.Errorf("%s: %+v", name, p)
		}
	}
	pod.Detail.Claims = "data"
	if _, p := first(release(pod), 4000); p.Cause != VolumeMount || p.Next != "kubectl describe pvc data -n store" {
		t.Errorf("one look after the Event has gone: %+v", p)
	}
}

// nexus-operator 203
func TestAVolumeThatTheOldPodHoldsIsADeadlockAtOnce(t *testing.T) {
	old := readyAt(0)
	old.Name, old.Revision = "shop-old", "old"
	e := warned(release(waitingFor("ContainerCreating", ""), old), warning(1, kube.EventFailedAttach, `Multi-Attach error for volume "pvc-1" Volume is already used by pod(s) shop-old`))
	if state, _ := first(e, 1); state != status.Rolling {
		t.Errorf("with a strategy that ends the old pod it is %s", state)
	}
	e.KeepsAllAvailable = true
	if state, p := first(e, 1); state != status.Stuck || !strings.Contains(p.Next, "Recreate") {
		t.Errorf("it is %s: %+v", state, p)
	}
}

func TestUnknownQuotesTheLatestWarning(t *testing.T) {
	e := warned(release(waitingFor("ContainerCreating", "")), warning(1, "Odd", "first"), warning(2, "Odder", "second"))
	if _, p := first(e, 600); p.Cause != Unknown || p.Pod != "shop-a" || !strings.Contains(p.Message, "Odder: second") {
		t.Errorf("got %+v", p)
	}
}

func TestPodsThatAreEvictedTogetherAreNoRepeat(t *testing.T) {
	evicted := func(created, ended int) *kube.PodReport {
		return &kube.PodReport{Revision: "new", Failure: kube.Failure{Reason: "Evicted"}, Created: at(created), ReadyChanged: at(ended)}
	}
	e := release()
	e.Failed = []*kube.PodReport{evicted(0, 30), evicted(0, 31)}
	if state, p := first(e, 100); state != status.Rolling || p.Cause != "" {
		t.Errorf("it is %s: %+v", state, p)
	}
	e.Failed = append(e.Failed, evicted(31, 60))
	if state, p := first(e, 100); state != status.Stuck || p.Cause != PodRejected {
		t.Errorf("after a replacement was evicted it is %s: %+v", state, p)
	}
}

package handover

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// situation is a handover of six replicas from blue to green under one HPA, for a case to vary.
type situation struct {
	flight
	hpa *scaler
}

func newSituation() situation {
	slot := func(name string, count int32) Slot {
		return Slot{Object: machine.Object{Name: name}, Observed: true, Spec: count, Replicas: count, Updated: count, Ready: count, Available: count, Pods: count}
	}
	hpa := autoscaler.Autoscaler{Object: machine.Object{Kind: machine.KindAutoscaler, Name: "web"}, Target: "blue", Max: 10}
	f := flightOf(machine.Transferring, machine.Handover{Plan: record.Plan{N: 6}}, slot("blue", 6), slot("green", 2), machine.Settings{ProgressDeadline: time.Minute}, hpa)
	f.obs.Namespace, f.obs.Workload, f.obs.Coordinator = "shop", "web", "handover"
	return situation{f, f.autoscalers[0]}
}

func (s situation) addHPA(target string) {
	second := *s.hpa
	second.Name, second.Target = "second", target
	s.autoscalers = append(s.autoscalers, &second)
}

func (s situation) atGate(verdict steps.Verdict) machine.Stall {
	s.obs.Settings.Steps = []steps.Step{{Percent: 25, Soak: time.Minute, CheckEvery: time.Second}}
	s.Gate, s.SoakBegan = &steps.Gate{Since: testNow.Add(-time.Hour), Share: 2}, testNow.Add(-time.Hour)
	s.obs.Check = steps.Check{At: testNow, Verdict: verdict}
	return s.whileWaiting().Stall
}

// protectionStall is that of a rollout whose protection began an hour ago.
func protectionStall(vary func(*machine.State, *protection.Observation)) machine.Stall {
	began := testNow.Add(-time.Hour)
	state := machine.State{Phase: machine.Protecting, LastProgress: began, Protection: &machine.Protection{Rollout: true}}
	obs := protection.Observation{
		Namespace: "shop", Name: "web", Coordinator: "handover", Protect: true, Target: protection.Target{Kind: "deployment", Name: "web", Spec: 6, Replacing: true},
		Autoscaler: &autoscaler.Autoscaler{Object: machine.Object{Kind: machine.KindAutoscaler, Name: "web"}, Target: "web", Max: 10},
	}
	vary(&state, &obs)
	if decision, err := protection.Decide(state, obs, testNow); err == nil && decision.State.Stall != nil {
		return *decision.State.Stall
	}
	return machine.Stall{}
}

func TestEachStallGivesOneCommand(t *testing.T) {
	const retry, explainHPA = "handover continue web -n shop", "handover explain hpa/web -n shop"
	crash := machine.Trouble{Cause: "CrashLoop", Next: "kubectl describe pod green-1 -n shop"}
	operator := &Owner{Object: machine.Object{Name: "db"}, Scales: true}
	protected := func(vary func(*machine.State, *protection.Observation)) func(situation) machine.Stall {
		return func(situation) machine.Stall { return protectionStall(vary) }
	}
	cases := []struct {
		reason  machine.Reason
		command string
		stall   func(s situation) machine.Stall
	}{
		{machine.PodsNotReady, "kubectl get pods -n shop", func(s situation) machine.Stall { s.to.pods.Available = 0; return s.podsStall() }},
		{machine.PodsNotReady, crash.Next, func(s situation) machine.Stall { s.to.pods.Available, s.to.Trouble = 0, crash; return s.podsStall() }},
		{machine.PodsNotReady, "handover rollback web -n shop", func(s situation) machine.Stall { return s.lateStall() }},
		// `rollback` refuses both of these.
		{machine.PodsNotReady, crash.Next, func(s situation) machine.Stall { s.obs.Named, s.to.Trouble = "green", crash; return s.lateStall() }},
		{machine.PodsNotReady, crash.Next, func(s situation) machine.Stall { s.obs.Owner, s.to.Trouble = operator, crash; return s.lateStall() }},
		{machine.PodsRefused, "kubectl describe resourcequota -n shop", func(s situation) machine.Stall {
			s.to.pods.Available, s.to.Refusal = 0, "exceeded quota: pods"
			return s.podsStall()
		}},
		{machine.PodsRefused, "kubectl get deployment green -o yaml -n shop", func(s situation) machine.Stall {
			s.to.pods.Available, s.to.Refusal = 0, "no PriorityClass"
			return s.podsStall()
		}},
		{machine.PodsTerminating, "kubectl get pods -n shop", func(s situation) machine.Stall { s.from.Terminating = 1; return s.podsStall() }},
		{machine.PodsUnsteady, "handover abort web -n shop", func(s situation) machine.Stall {
			s.to.Restart.At = testNow.Add(time.Second - time.Hour)
			return s.atGate(steps.Passed)
		}},
		{machine.PodsUnsteady, "kubectl get pods -n shop", func(s situation) machine.Stall {
			s.to.pods.Available, s.PodLosses = 0, 3
			return s.atGate(steps.Passed)
		}},
		{machine.CheckFailed, "handover abort web -n shop", func(s situation) machine.Stall { return s.atGate(steps.Failed) }},
		// `abort` refuses this.
		{machine.CheckFailed, "handover hold web -n shop", func(s situation) machine.Stall { s.obs.Owner = operator; return s.atGate(steps.Failed) }},
		{machine.CheckInconclusive, retry, func(s situation) machine.Stall { return s.atGate(steps.Inconclusive) }},
		{machine.PauseUnconfirmed, retry, func(s situation) machine.Stall { return s.pauseStall() }},
		{machine.WriteFailed, retry, func(s situation) machine.Stall { return s.writeStall("forbidden") }},
		{machine.ReadFailed, retry, func(s situation) machine.Stall { return s.readStall() }},
		{machine.PauseReverted, retry, func(s situation) machine.Stall { return s.revertedStall(machine.KindAutoscaler, "flux") }},
		// Here `continue` would also release the rejected version.
		{machine.PauseReverted, "handover status web -n shop", func(s situation) machine.Stall {
			s.state.Handover, s.state.Rejected = nil, &record.Rejection{Slot: "green"}
			return s.revertedStall(machine.KindAutoscaler, "flux")
		}},
		{machine.ReplicasReverted, retry, func(s situation) machine.Stall { return s.revertedStall(machine.KindSlot, "flux") }},
		{machine.ServiceReverted, retry, func(s situation) machine.Stall { return s.revertedStall(machine.KindService, "flux") }},
		{machine.ServiceUnfit, "kubectl get services -n shop", func(s situation) machine.Stall { s.obs.Traffic = &Traffic{Missing: true}; return *s.blocker() }},
		{machine.ServiceUnfit, "kubectl edit service front -n shop", func(s situation) machine.Stall {
			s.obs.Traffic = &Traffic{Object: machine.Object{Name: "front"}, Selectors: [2]string{"color=blue", "color=green"}}
			return *s.blocker()
		}},
		{machine.ServiceOnOldSlot, "kubectl edit service front -n shop", func(s situation) machine.Stall { s.from.Service, s.Filled = "front", true; return *s.blocker() }},
		{machine.SlotMissing, "handover abort web -n shop", func(s situation) machine.Stall { s.to.Missing = true; return *s.blocker() }},
		// A way back cannot be aborted.
		{machine.SlotMissing, "kubectl get deployment blue green -o wide --ignore-not-found -n shop", func(s situation) machine.Stall {
			s.to.Missing, s.Plan.Outcome = true, record.Aborted
			return *s.blocker()
		}},
		{machine.SlotPaused, "kubectl rollout resume deployment green -n shop", func(s situation) machine.Stall { s.to.Paused = true; return *s.blocker() }},
		{machine.MaximumTooLow, `kubectl patch hpa/web --type merge -p '{"spec":{"maxReplicas":6}}' -n shop`, func(s situation) machine.Stall { s.hpa.Max = 4; return *s.blocker() }},
		{machine.MaximumTooLow, `kubectl patch scaledobject/web --type merge -p '{"spec":{"maxReplicaCount":6}}' -n shop`, func(s situation) machine.Stall {
			s.hpa.Kind, s.hpa.Max = machine.KindScaledObject, 4
			return *s.blocker()
		}},
		{machine.DuplicateAutoscalers, "kubectl get hpa/web hpa/second -n shop", func(s situation) machine.Stall { s.addHPA("blue"); return *s.blocker() }},
		{machine.OverlappingSelectors, "kubectl delete hpa/second -n shop", func(s situation) machine.Stall {
			s.addHPA("green")
			s.from.SelectsTwin = true
			return *s.overlap(s.to)
		}},
		{machine.AutoscalerOwned, "kubectl describe hpa/web -n shop", func(s situation) machine.Stall { s.hpa.Controller = "Shop web"; return *s.blocker() }},
		{machine.AutoscalerPinned, "kubectl annotate scaledobject/web autoscaling.keda.sh/paused-replicas- -n shop", func(s situation) machine.Stall {
			s.hpa.Kind, s.hpa.Pinned = machine.KindScaledObject, "autoscaling.keda.sh/paused-replicas"
			return *s.blocker()
		}},
		{machine.AutoscalerPinned, "handover resume hpa/web -n shop", func(s situation) machine.Stall { s.hpa.Pause = `{"until":"1970-01-02T00:00:00Z"}`; return *s.blocker() }},
		{machine.AutoscalerTooOld, "kubectl get deployment -A --field-selector metadata.name=keda-operator -o wide", func(s situation) machine.Stall { s.hpa.TooOld = "2.11"; return *s.blocker() }},
		{machine.AmbiguousActive, "handover switch web --to blue -n shop", func(s situation) machine.Stall { return s.withNothingDue().Stall }},
		{machine.AmbiguousActive, "handover switch web --to green -n shop", func(s situation) machine.Stall { s.from.Trouble.Hard = true; return s.withNothingDue().Stall }},
		// `switch` refuses this.
		{machine.AmbiguousActive, "kubectl get deployment blue green -o wide --ignore-not-found -n shop", func(s situation) machine.Stall { s.obs.Owner = operator; return s.withNothingDue().Stall }},
		{machine.RolledBackReason, retry, func(s situation) machine.Stall {
			s.state.Rejected = &record.Rejection{Slot: "green"}
			return s.rejectionStall()
		}},
		{machine.OtherCoordinator, "handover restore web -n shop", func(s situation) machine.Stall {
			s.hpa.Record, s.hpa.record = "{}", parsedRecord{}
			return *s.foreignRecord()
		}},
		{machine.NewerRecord, "handover restore web -n shop", func(s situation) machine.Stall {
			s.hpa.Record, s.hpa.record.err = "{}", record.ErrNewer
			return *s.foreignRecord()
		}},

		{machine.RolloutStuck, "handover explain deployment/web -n shop", protected(func(*machine.State, *protection.Observation) {})},
		{machine.LoadUnknown, explainHPA, protected(func(s *machine.State, o *protection.Observation) {
			s.Protection.LoadUnknownSince, o.Load.Unknown = s.LastProgress, "no metrics"
		})},
		{machine.WriteFailed, explainHPA, protected(func(s *machine.State, o *protection.Observation) {
			s.Protection.FailingSince, o.WriteError = s.LastProgress, "forbidden"
		})},
		{machine.PauseReverted, explainHPA, protected(func(s *machine.State, _ *protection.Observation) { s.Protection.Undo = &record.Undo{} })},
		{machine.AutoscalerOwned, explainHPA, protected(func(s *machine.State, o *protection.Observation) {
			*s, o.Autoscaler.Controller = machine.State{}, "Shop web"
		})},
		{machine.NewerRecord, "kubectl get hpa/web -o yaml -n shop", protected(func(_ *machine.State, o *protection.Observation) { o.Autoscaler.Freeze = `{"version":99}` })},
	}
	commands, private := regexp.MustCompile("`([^`]*)`"), regexp.MustCompile(`(^| )(slots?|N|store|record|freeze|refill|park(ed)?|claim)\b`)
	// The caller words the first, since it reads the settings. The second is a guarded rollout's, whose scenario pastes it.
	covered := map[machine.Reason]bool{machine.InvalidSettings: true, machine.GuardReverted: true}
	for _, c := range cases {
		stall := c.stall(newSituation())
		covered[stall.Reason] = true
		if found := commands.FindAllStringSubmatch(stall.Next, -1); stall.Reason != c.reason || len(found) != 1 || found[0][1] != c.command {
			t.Errorf("want %s with only `%s`, got %s: %s", c.reason, c.command, stall.Reason, stall.Next)
		}
		if word := private.FindString(stall.Message + " " + stall.Next); word != "" {
			t.Errorf("%s says %q, which only Handover's code explains: %s. Next: %s", stall.Reason, word, stall.Message, stall.Next)
		}
	}
	source, err := os.ReadFile("../machine/stall.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, declaration := range strings.Split(string(source), `Reason = "`)[1:] {
		if reason, _, _ := strings.Cut(declaration, `"`); !covered[machine.Reason(reason)] {
			t.Errorf("the reason %s has no case here", reason)
		}
	}
}

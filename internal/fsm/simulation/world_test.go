package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// layout is how a workload is autoscaled.
type layout int

const (
	loneHPA layout = iota
	hpaPerSlot
	noHPA
)

// naming is what says which slot is active.
type naming int

const (
	byTemplate naming = iota
	declared
	// stallingOperator names the slot and starts one pod there.
	stallingOperator
	// movingOperator names the slot, fills it and empties the other.
	movingOperator
	// namingOperator only names the slot, and sees the end only when it is nudged.
	namingOperator
)

// setup is the start of a history.
type setup struct {
	Layout                                     layout
	Naming                                     naming
	Replicas                                   int32
	Surge, Unavailable, DrainStep              int32
	SurgePercent, RollBack, NoSettle           bool
	ScaleUpOnly, Steps, Service, ScaledObjects bool
	WarmUp, Protect                            bool
	// Behavior is an index of behaviors.
	Behavior int
	Seed     uint64
}

const (
	deadline = 10 * time.Minute
	settle   = time.Minute
	warmUp   = 2 * time.Minute
)

// world is a cluster, a coordinator and a clock.
type world struct {
	cluster
	setup
	settings machine.Settings
	now      time.Time
	random   *rand.Rand
	copy     process
	oracle   oracle
	// reverter, if set, undoes a write after each of ours.
	reverter func() bool
	rolling  bool
	// declaredMin is the minimum that the config asks for, or zero.
	declaredMin int32
	// blind says that the coordinator cannot read the metrics.
	blind bool
	// verdict is what Prometheus would answer now.
	verdict steps.Verdict

	// transcript is nil in the first run of a history, which is only replayed if it fails.
	transcript *strings.Builder
	failure    string
}

func newWorld(s setup, transcript *strings.Builder) *world {
	w := &world{setup: s, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(s.Seed, 0)), oracle: newOracle(), transcript: transcript}
	w.settings = machine.Settings{
		MaxSurge: machine.Amount{Value: s.Surge, Percent: s.SurgePercent}, MaxUnavailable: machine.Amount{Value: s.Unavailable},
		DrainStep: s.DrainStep, ProgressDeadline: deadline, Settle: new(settle), RollBackOnStall: s.RollBack,
	}
	if s.NoSettle {
		w.settings.Settle = new(time.Duration(0))
	}
	w.settings.FollowLoad, w.scaledObjects, w.verdict = s.ScaleUpOnly, s.ScaledObjects, steps.Passed
	if w.settings.WarmUp, w.settings.WarmUpUnasked = time.Minute, !s.WarmUp; s.WarmUp {
		w.settings.WarmUp = warmUp
	}
	if s.Steps {
		w.settings.Steps = []steps.Step{{Percent: 25, Soak: time.Minute, CheckEvery: 10 * time.Minute}, {Percent: 50}, {Percent: 75, Approval: true}}
	}
	if s.Service {
		w.Surge, w.SurgePercent, w.Unavailable, w.routed = 100, true, 0, "blue"
		w.settings.MaxSurge, w.settings.MaxUnavailable, w.settings.ServiceDelay = machine.Amount{Value: 100, Percent: true}, machine.Amount{}, 30*time.Second
	}
	w.load, w.broken, w.serial = s.Replicas, map[int]bool{}, 1
	for i, name := range []string{"blue", "green"} {
		w.slots[i] = &deployment{name: name, uid: w.next(), version: 1, released: w.now, writer: "user"}
	}
	w.slots[0].spec = s.Replicas
	if s.Layout != noHPA {
		w.addHPA("hpa", hpaSpec{target: "blue", min: min(2, s.Replicas), max: 10})
	}
	if s.Layout == hpaPerSlot {
		w.addHPA("hpa-green", hpaSpec{target: "green", min: min(2, s.Replicas), max: 10})
	}
	if s.Naming != byTemplate {
		w.named = "blue"
	}
	w.copy.adopt, w.copy.afterGap = true, true
	w.transcript = nil
	w.quiesce()
	w.transcript = transcript
	w.now = w.now.Add(time.Hour)
	return w
}

func (w *world) addHPA(name string, spec hpaSpec) {
	spec.behavior = behaviors[w.Behavior]
	w.hpas = append(w.hpas, &hpa{name: name, uid: w.next(), version: w.next(), hpaSpec: spec, wanted: spec})
}

func (w *world) log(who, what string) {
	if w.transcript != nil {
		fmt.Fprintf(w.transcript, "%s %-8s %-62s | %s\n", w.now.Format(time.TimeOnly), who, what, &w.cluster)
	}
}

func (w *world) fail(guarantee, why string) {
	if w.failure == "" {
		w.failure = guarantee + ": " + why
		for _, s := range w.oracle.seen {
			w.log("seen", fmt.Sprintf("%s: spec %d by %q, observed %t, replicas %d, updated %d, ready %d, available %d, pods %d, terminating %d",
				s.Name, s.Spec, s.Writer, s.Observed, s.Replicas, s.Updated, s.Ready, s.Available, s.Pods, s.Terminating))
		}
		w.log("BROKEN", w.failure)
	}
}

func (w *world) operated() bool { return w.Naming >= stallingOperator }

// runOperator follows what the Milvus operator does with replicas: -1.
func (w *world) runOperator() bool {
	if !w.operated() {
		return false
	}
	current := w.slot(w.named)
	last := w.twin(current)
	switch {
	case current.missing:
		return false
	case w.Naming == namingOperator && (w.nudge == "" || !w.rolling):
		return false
	case w.Naming != namingOperator && current.spec == 0 && (w.Naming == stallingOperator || last.spec == 0):
		w.rivalScales(current, 1, "operator")
	case w.Naming == movingOperator && current.spec < last.spec:
		w.rivalScales(current, last.spec, "operator")
	case w.Naming == movingOperator && w.rolling && last.spec > 0 && !current.dirty && current.status.Ready >= last.spec:
		w.rivalScales(last, 0, "operator")
	case w.rolling && last.spec == 0 && len(last.pods) == 0 && current.count(available) == current.spec:
		w.rolling = false
	default:
		return false
	}
	return true
}

func (w *world) rivalScales(d *deployment, count int32, writer string) {
	w.oracle.rivalWrites(d, count, writer)
	d.scale(count, writer)
	if w.transcript != nil {
		w.log(writer, fmt.Sprintf("scales %s to %d", d.name, count))
	}
}

func (w *world) runHPA(h *hpa) bool {
	w.remember(h)
	changed, write := w.syncHPA(h)
	if write != nil {
		w.rivalScales(write.slot, write.count, "hpa")
	}
	return changed
}

// step lets one actor, chosen at random, do one thing.
func (w *world) step() {
	d := w.slots[w.random.IntN(2)]
	switch choice := w.random.IntN(12); {
	case choice < 3:
		w.syncDeployment(d)
	case choice < 5:
		w.runPods(d, 1+w.random.IntN(4))
	case choice < 7 && len(w.hpas) > 0:
		w.runHPA(w.hpas[w.random.IntN(len(w.hpas))])
	case choice == 7:
		w.runOperator()
		w.measure()
		w.oracle.disturbed = w.runClaimants() || w.oracle.disturbed
	default:
		w.stepCoordinator()
	}
	w.now = w.now.Add(100 * time.Millisecond)
	w.checkStep()
}

const (
	// maxRounds is many times what the slowest handover takes.
	maxRounds = 600
	// maxIdleRounds ends a fight that others have among themselves.
	maxIdleRounds = 50
)

// quiesce runs every actor until none has anything to do at this moment.
func (w *world) quiesce() {
	w.copy.pending, w.copy.read, w.copy.stalePods = false, false, nil
	idle := 0
	for range maxRounds {
		o := &w.oracle
		provoked, moves := o.disturbed, o.writes-o.reports
		changed := w.passCoordinator()
		// To tell of what others keep doing is no part in their fight.
		if idle++; changed && (!provoked || o.writes-o.reports > moves) {
			idle = 0
		}
		changed = w.runClaimants() || changed
		changed = w.runOperator() || changed
		changed = w.measure() || changed
		for _, d := range w.slots {
			changed = w.runPods(d, len(d.pods)) || changed
			changed = w.syncDeployment(d) || changed
		}
		for _, h := range w.hpas {
			changed = w.runHPA(h) || changed
		}
		w.checkStep()
		if !changed {
			w.refilled()
			w.pausesHold()
		}
		if !changed || idle > maxIdleRounds || w.failure != "" {
			return
		}
	}
	w.fail("No fights", "the writes never stop")
}

// elapse lets time pass, waking the coordinator only when it asked to be woken.
func (w *world) elapse(d time.Duration) {
	end := w.now.Add(d)
	for w.quiesce(); w.failure == "" && !w.nextWake().IsZero() && !w.nextWake().After(end); w.quiesce() {
		if wake := w.nextWake(); wake.After(w.now) {
			w.now = wake
		}
		w.neverSilent()
	}
	w.now = end
	w.neverSilent()
}

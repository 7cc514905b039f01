package protection

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
)

const (
	tick      = 5 * time.Second
	startUp   = 2 * tick
	warmUp    = 6 * tick
	window    = 12 * tick
	deadline  = 20 * tick
	patience  = 8 * tick
	mostPods  = 20
	mostLoad  = 13
	disabled  = "Disabled"
	defaulted = "Max"
)

// release is how the pods of a template do.
type release int

const (
	healthy release = iota
	neverPulled
	neverReady
)

type pod struct {
	template int
	created  time.Time
	// ready is zero until it is.
	ready time.Time
}

// target is a Deployment with a surge of one pod. It replaces its old pods one by one.
type target struct {
	uid, template int
	release       release
	spec          int32
	observed      bool
	pods          []pod
}

func (t *target) isNew(p pod) bool { return p.template == t.template }
func (t *target) isOld(p pod) bool { return !t.isNew(p) }
func isReady(p pod) bool           { return !p.ready.IsZero() }

func (t *target) count(fits func(pod) bool) (n int32) {
	for _, p := range t.pods {
		if fits(p) {
			n++
		}
	}
	return n
}

func (t *target) rolledOut() bool { return t.count(t.isOld) == 0 && t.count(isReady) >= t.spec }

// warm says that it has rolled out, and that no pod's metrics mislead.
func (t *target) warm(now time.Time) bool {
	return t.rolledOut() && t.count(func(p pod) bool { return now.Sub(p.ready) < warmUp }) == 0
}

// sync is the Deployment controller and the node. It reports whether a pod was made, or turned ready.
func (t *target) sync(now time.Time) (progress bool) {
	t.observed = true
	t.pods = slices.DeleteFunc(t.pods, func(p pod) bool { return t.isOld(p) && !isReady(p) })
	for i, p := range t.pods {
		if t.release == healthy && !isReady(p) && now.Sub(p.created) >= startUp {
			t.pods[i].ready, progress = now, true
		}
	}
	for t.count(isReady) > t.spec {
		t.pods = t.pods[1:]
	}
	room := t.spec + min(1, t.count(t.isOld), t.spec)
	t.pods = t.pods[:min(len(t.pods), int(room))]
	for len(t.pods) < int(room) && t.count(t.isNew) < t.spec {
		t.pods, progress = append(t.pods, pod{template: t.template, created: now}), true
	}
	return progress
}

func (t *target) describe() protection.Target {
	if t == nil {
		return protection.Target{}
	}
	d := protection.Target{
		Kind: "deployment", Name: "web", UID: strconv.Itoa(t.uid), Template: strconv.Itoa(t.template), Observed: t.observed,
		Replacing: t.observed && t.count(t.isOld) > 0, Spec: t.spec, Updated: t.count(t.isNew), Old: t.count(t.isOld), Ready: t.count(isReady),
	}
	if i := slices.IndexFunc(t.pods, func(p pod) bool { return t.isNew(p) && !isReady(p) }); i >= 0 {
		d.Trouble = machine.Trouble{Cause: "ProbeFailing", Since: t.pods[i].created}
		if t.release == neverPulled {
			d.Trouble.Cause, d.Trouble.Hard = "ImagePull", true
		}
	}
	return d
}

// spec has the fields of an autoscaler that Handover may touch.
type spec struct {
	Min      int32
	MinUnset bool
	Up, Down string
	// Tuned is a behavior with more to it than the two policies.
	Tuned bool
	// Idle is an idleReplicaCount of zero.
	Idle bool
}

func (s spec) hasBehavior() bool { return s.Up != "" || s.Down != "" || s.Tuned }

// stored is as the API server keeps it, which fills in the behavior of an HPA.
func (s spec) stored(kind machine.Kind) spec {
	if kind == machine.KindAutoscaler && s.hasBehavior() {
		s.Up, s.Down = cmp.Or(s.Up, defaulted), cmp.Or(s.Down, defaulted)
	}
	return s
}

type recommendation struct {
	at    time.Time
	count int32
	// heldBack says that a freeze kept the autoscaler from acting on it.
	heldBack bool
}

// scaler is an HPA, or a ScaledObject together with KEDA and its HPA.
type scaler struct {
	object
	kind   machine.Kind
	uid    int
	memory []recommendation
	// ourMin is the minimum in Handover's last patch.
	ourMin int32
}

// object is what is in the API server.
type object struct {
	spec
	freeze, pause   string
	ours, minShared bool
}

// decide is one sync of the HPA controller. With no behavior, the highest recommendation of the window wins.
// With one, that only keeps the count from falling.
func (a *scaler) decide(now time.Time, current int32, latest recommendation) (count int32, because recommendation) {
	a.memory = append(slices.DeleteFunc(a.memory, func(r recommendation) bool { return now.Sub(r.at) >= window }), latest)
	because = latest
	for _, r := range a.memory {
		if r.count >= because.count {
			because = r
		}
	}
	if count = because.count; a.hasBehavior() {
		count = min(max(current, latest.count), because.count)
	}
	if a.Up == disabled {
		count = min(count, current)
	}
	if a.Down == disabled {
		count = max(count, current)
	}
	return min(max(count, a.Min, 1), mostPods), because
}

// apply makes a write as the client's merge patches do.
func (a *scaler) apply(action machine.Action) {
	switch {
	case action.Annotate != nil:
		a.pause = action.Annotate.Value
	case action.Disown:
		a.freeze, a.ours, a.minShared = "", false, false
	default:
		a.aim(*action.Patch)
	}
}

func (a *scaler) aim(aim machine.Patch) {
	a.minShared, a.ourMin = a.minShared && a.Min == aim.Min, aim.Min
	a.Min, a.MinUnset, a.freeze, a.ours = aim.Min, aim.MinUnset, aim.Record, true
	a.Idle = aim.Idle != nil || a.Idle && !aim.DropIdle
	if aim.ScaleUp != nil {
		a.Up = *aim.ScaleUp
	}
	if aim.ScaleDown != nil {
		if a.Down = *aim.ScaleDown; a.Down == "" && a.kind == machine.KindAutoscaler {
			a.Up, a.Tuned = "", false
		}
	}
	a.spec = a.stored(a.kind)
}

var idleAtZero = new(int32)

func (a *scaler) describe() *autoscaler.Autoscaler {
	if a == nil {
		return nil
	}
	d := &autoscaler.Autoscaler{
		Object: machine.Object{Kind: a.kind, Name: "web", UID: strconv.Itoa(a.uid)}, Target: "web", Min: a.Min, MinUnset: a.MinUnset, Max: mostPods,
		Window: window, CanFreeze: a.kind == machine.KindAutoscaler, ScaleUp: a.Up, ScaleDown: a.Down, Tuned: a.Tuned,
		Ownership: autoscaler.Ownership{Writer: "argocd", MinApplied: a.minShared, Ours: a.ours}, Freeze: a.freeze, Pause: a.pause,
	}
	if a.Idle {
		d.Idle = idleAtZero
	}
	return d
}

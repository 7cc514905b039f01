package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

const (
	disabled = "Disabled"
	// kedaGrace is how long the docs say that a pause of KEDA's waits for a sync.
	kedaGrace = 5 * time.Second
	// fightAnswers is how many reverts the docs say are answered.
	fightAnswers = 3
	// memory is how long an HPA knows what it wanted. That is settle, as by default, less the moments from a decision to its write.
	memory = settle - 5*time.Second
)

// behavior is an HPA's two selectPolicy values, and whether it has more to it. The zero value is none.
type behavior struct {
	scaleUp, scaleDown string
	tuned              bool
}

// behaviors are those that users write. Most write none.
var behaviors = []behavior{{}, {}, {"Max", "Max", false}, {"Min", "Max", true}, {}}

func (b behavior) frozen() bool { return b.scaleUp == disabled && b.scaleDown == disabled }

// patch is the API server, which fills in the other direction.
func (b *behavior) patch(up, down *string) {
	switch {
	case down != nil && *down == "":
		*b = behavior{}
	case up != nil, down != nil:
		b.scaleUp, b.scaleDown = cmp.Or(*cmp.Or(up, &b.scaleUp), "Max"), cmp.Or(*cmp.Or(down, &b.scaleDown), "Max")
	}
}

// remember is the HPA going on to compute while it is frozen.
func (w *world) remember(h *hpa) {
	switch d := w.slot(h.target); {
	case h.scaleUp == disabled && d != nil && d.spec > 0:
		if h.highest, h.heldAt = max(h.highest, w.load), w.now; w.WarmUp {
			h.highest = max(h.highest, 3*w.load)
		}
	case w.now.Sub(h.heldAt) >= memory:
		h.highest = 0
	}
}

func (w *world) shiftMemories(by time.Duration) {
	for _, h := range w.hpas {
		h.heldAt = h.heldAt.Add(by)
	}
	w.oracle.movedAt = w.oracle.movedAt.Add(by)
	for slot, at := range w.oracle.fullAt {
		w.oracle.fullAt[slot] = at.Add(by)
	}
}

// hangSync has each HPA work out a count for another load, which it writes only when the controller goes on.
func (w *world) hangSync(arg int) {
	w.load = int32(arg + 1)
	for _, h := range w.hpas {
		if h.late == nil {
			w.runHPA(h)
		}
	}
	w.controllerDown = true
}

// written is the HPA that an Aim went to.
func (w *world) written(a machine.Action) *hpa {
	return w.hpas[slices.IndexFunc(w.hpas, func(h *hpa) bool { return h.name == a.Object.Name })]
}

// refilled holds whenever nothing is left to do at this moment: what a late sync took away has been asked for again.
func (w *world) refilled() {
	o, phase := &w.oracle, w.copy.state.Phase
	if phase != machine.Transferring || w.copy.refuse != nil || o.forged || !slices.ContainsFunc(w.hpas, func(h *hpa) bool { return h.frozen() }) {
		return
	}
	count, floor := w.slots[0].spec+w.slots[1].spec, o.least()-w.unavailable()
	if w.ScaleUpOnly && !w.blind && !slices.ContainsFunc(w.hpas, w.heldByOthers) && count > 0 && o.highest > 0 {
		floor = max(floor, min(w.load, w.maximumOn("blue"), w.maximumOn("green"))-w.unavailable())
	}
	if o.followed {
		// Pods for more load wait for the room that those beyond a slot's count take.
		for _, d := range w.slots {
			floor -= max(0, int32(len(d.pods))-d.spec)
		}
	}
	if w.Service {
		// The traffic is on one slot, and a frozen HPA goes on enforcing its user's maximum there.
		floor = min(floor, w.maximumOn(w.routed))
	}
	if from := w.slot(o.from); from != nil && !from.missing && !o.beganEmpty && !o.back() && o.outcome != record.Reversed && !w.Service && !o.followed {
		// New pods that are not ready make up for nothing, unless they were added for the load.
		count, floor = from.spec+w.twin(from).count(ready, available), min(floor, w.maximumOn(from.name))
	}
	if count < floor {
		w.fail("Capacity", fmt.Sprintf("the slots are left with %d replicas, below %d", count, floor))
	}
}

// noJump holds that an HPA keeps a behavior until it has forgotten what it wanted while frozen.
// A user who sets no settle time, or who wants the HPA back at once, goes without. So does a fight,
// a handover of no replicas, and a pause by hand, in which it wants only what real load does.
func (w *world) noJump(a machine.Action) {
	o := &w.oracle
	if a.Patch == nil || a.Patch.ScaleDown == nil || *a.Patch.ScaleDown != "" || w.NoSettle || w.unlabelled || w.hold == record.HoldByRestore {
		return
	}
	if o.reverted || o.forged || o.timeLost || o.pausedByHand || w.reverter != nil || o.answers >= fightAnswers {
		return
	}
	if h := w.copy.state.Handover; h != nil && h.Plan.N == 0 {
		return
	}
	h := w.written(a)
	if d := w.slot(h.target); d != nil && d.spec > 0 && min(h.highest, h.max) > max(d.spec, w.load) && w.now.Sub(h.heldAt) < memory {
		w.fail("No jump", fmt.Sprintf("%s, while it remembers %d", a, h.highest))
	}
}

// warmedUp holds that a release gets its autoscaler only when its pods are past their warm-up.
func (w *world) warmedUp(a machine.Action) {
	o := &w.oracle
	if !w.WarmUp || a.Patch == nil || o.outcome != record.Completed || o.forged || o.resumed || o.timeLost {
		return
	}
	fullAt, full := o.fullAt[o.to]
	if record, err := record.Parse(a.Patch.Record); err == nil && record.Undo.Resumed && record.N > 0 && (!full || w.now.Sub(fullAt) < warmUp) {
		w.fail("warm-up", a.String()+" comes while the new pods warm up")
	}
}

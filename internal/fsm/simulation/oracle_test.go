package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/keys"
)

// oracle is the checks' own account of a handover. It is kept from the model's pods
// and HPAs, what users did, and the writes, so that a mistake in the machine's state
// cannot excuse itself. Of the undo record it reads only which handover this is and
// which way it goes: no count, and no progress.
type oracle struct {
	direction
	// lowest and highest bound N. They are equal until someone else changes a count or a bound.
	lowest, highest int32
	// grown is the most that we have given one slot, which N cannot be below.
	grown int32
	// served is the most pods that each slot has had available since the direction was set.
	served map[string]int32
	// former is the direction before, with what had served by then. A crash loses a turn that was not written.
	former       direction
	formerServed map[string]int32
	// fullAt is when we could first see each slot with N available, since it last had no pod.
	fullAt map[string]time.Time
	// resumed says that a slot has been given its autoscaler in this handover.
	resumed bool
	// handedBack is the slot on which we last left autoscaling as its user wrote it.
	handedBack string
	// followed says that a rise in load has been measured in this handover.
	followed bool
	// beganEmpty says that the old slot had no replicas when the direction was set, so it is no place to refill.
	beganEmpty bool
	// ungated says that no release is being tried, so no step applies.
	ungated bool
	// passed and approved say that a check has passed, and that a user has said to continue.
	passed, approved bool
	// rejected has the version of each slot that was rolled back or aborted, and not asked for since.
	rejected map[string]int
	// unwritten is a slot whose rejection the cluster does not show yet, so that a crash may lose it.
	unwritten string

	// disturbed says that someone else wrote since the coordinator began to read.
	// Its write is then judged only by its precondition.
	disturbed bool
	// forged says that a record in the cluster may be a lie.
	forged bool
	// freezeForgotten says that a new process has met a frozen HPA after that.
	freezeForgotten bool
	// timeLost says that a process began after the clock had jumped ahead, and so takes the jump for time that passed.
	clockJumped, timeLost bool
	// reverted says that someone has undone a write of ours during this handover.
	reverted bool
	// pausedByHand says that there has been such a pause.
	pausedByHand bool
	// rivalScales counts the writes of replicas by others, and answers those of ours for which users are told that they undo another's.
	rivalScales, answers int
	// movedAt is the last moment at which a count, a phase or anything that users do has changed.
	movedAt time.Time
	// reports are those of the writes that only brought a slot's record up to date.
	writes, reports int
	// seen is the slots as the coordinator last read them.
	seen [2]handover.Slot
}

type direction struct {
	started  time.Time
	from, to string
	outcome  record.Outcome
}

func newOracle() oracle {
	return oracle{served: map[string]int32{}, rejected: map[string]int{}, fullAt: map[string]time.Time{}}
}

func (d direction) back() bool { return d.outcome == record.RolledBack || d.outcome == record.Aborted }

func directionIn(text string) (d direction, found bool) {
	if text == "" {
		return d, false
	}
	record, err := record.Parse(text)
	return direction{record.Started, record.From, record.To, record.Outcome}, err == nil
}

// newest picks among the workload's records, of which some are outdated after a turn.
func (w *world) newest(records []string) (found string) {
	var best record.Record
	for _, text := range records {
		r, err := record.Parse(text)
		if err == nil && w.slot(r.To) != nil && cmp.Or(r.Started.Compare(best.Started), cmp.Compare(r.Revision, best.Revision)) > 0 {
			best, found = r, text
		}
	}
	return found
}

func recordIn(a machine.Action) string {
	switch {
	case a.Patch != nil:
		return a.Patch.Record
	case a.Annotate != nil && a.Annotate.Key == keys.Undo:
		return a.Annotate.Value
	}
	return ""
}

func (w *world) maximum() int32 {
	highest := int32(0)
	for _, h := range w.hpas {
		highest = max(highest, h.max, h.wanted.max)
	}
	if highest == 0 {
		return 1 << 20
	}
	return highest
}

func (w *world) maximumOn(slot string) int32 {
	for _, h := range w.hpas {
		if w.Layout == hpaPerSlot && h.wanted.target == slot && !w.oracle.forged {
			return max(h.max, h.wanted.max)
		}
	}
	return w.maximum()
}

// least is the lowest that N can be.
func (o *oracle) least() int32 { return max(o.lowest, o.grown) }

// filled says that a slot has had N available.
func (o *oracle) filled(d *deployment) bool { return o.served[d.name] >= o.least() }

func (o *oracle) sawMaximum(w *world) {
	maximum := w.maximum()
	// With its record garbled, a cap of ours passes for the user's maximum.
	for _, h := range w.hpas {
		if o.forged {
			maximum = min(maximum, h.max)
		}
	}
	o.lowest, o.grown = min(o.lowest, maximum), min(o.grown, maximum)
}

func (o *oracle) rivalWrites(d *deployment, count int32, writer string) {
	o.disturbed, o.reverted = true, o.reverted || d.ours && writer != "hpa"
	if o.rivalScales++; count > d.spec {
		// Nobody can tell a rival's rise from the HPA's while the HPA may be live.
		o.highest = max(o.highest+count-d.spec, count)
	}
}

// looked is called when the coordinator has read the cluster, with the writes that it is about to try.
func (o *oracle) looked(w *world, obs *handover.Observation, writes []machine.Action) {
	o.seen = obs.Slots
	// A new process goes by the cluster, which may lack what the last one knew.
	if obs.Adopt {
		o.grown = 0
		delete(o.rejected, o.unwritten)
		records := []string{w.slots[0].record, w.slots[1].record}
		for _, h := range w.hpas {
			records = append(records, h.record)
			o.freezeForgotten = o.freezeForgotten || o.forged && h.frozen()
		}
		former, served := o.former, o.formerServed
		if o.turn(w, w.newest(records)); o.direction == former && served != nil {
			o.served = served
		}
		o.timeLost = o.timeLost || o.clockJumped
	}
	before := o.direction
	for _, a := range writes {
		o.turn(w, recordIn(a))
	}
	if o.back() && o.direction != before && !obs.Adopt {
		o.rejected[o.from], o.unwritten = w.slot(o.from).version, o.from
	}
	if w.ScaleUpOnly && obs.Load.Need > 0 {
		o.highest, o.followed = max(o.highest, obs.Load.Need), true
	}
	for _, d := range w.slots {
		o.served[d.name] = max(o.served[d.name], d.count(available))
		if len(d.pods) == 0 {
			delete(o.fullAt, d.name)
		} else if o.fullAt[d.name].IsZero() && o.filled(d) {
			o.fullAt[d.name] = w.now
		}
		// To make a slot anew is to ask for it, and with the other one deleted it is all that can serve.
		if d.missing || w.twin(d).missing {
			delete(o.rejected, d.name)
		}
	}
	o.passed = o.passed || obs.Check.Verdict == steps.Passed
	o.approved = o.approved || strings.HasPrefix(w.request, "continue")
	o.sawMaximum(w)
}

// turn takes up the direction that a record states.
func (o *oracle) turn(w *world, record string) {
	next, found := directionIn(record)
	from, to := w.slot(next.from), w.slot(next.to)
	if !found || from == nil || to == nil || next == o.direction {
		return
	}
	o.ungated = false
	if !next.started.Equal(o.started) {
		o.lowest, o.highest, o.grown = from.spec, max(from.spec, to.spec), 0
		// Where both have replicas, both may carry load.
		if to.spec > 0 {
			o.highest = from.spec + to.spec
		}
		if !next.started.Equal(w.now) {
			o.lowest, o.highest = 0, w.maximum() // begun before this history's last loss of memory
		}
		o.ungated, o.passed, o.approved, o.reverted = from.spec == 0 || to.spec > 0, false, false, false
		o.handedBack, o.resumed, o.followed = "", false, false
	}
	o.former, o.formerServed, o.served = o.direction, o.served, map[string]int32{}
	o.direction, o.beganEmpty = next, o.seen[slices.Index(w.slots[:], from)].Spec == 0
}

// wrote is called when a write of ours has been made and judged.
func (o *oracle) wrote(w *world, a machine.Action) {
	if o.writes++; a.UndoesWriter != "" {
		o.answers++
	}
	switch {
	case a.Annotate != nil && recordIn(a) != "" && a.UndoesWriter == "":
		o.reports++
	case a.Scale != nil:
		if o.movedAt = w.now; a.Scale.To > a.Scale.From {
			o.grown = min(max(o.grown, a.Scale.To), w.maximum())
		}
	case a.Patch != nil:
		if record, err := record.Parse(a.Patch.Record); err == nil && record.Undo.Resumed {
			o.resumed = true
		}
		if o.handedBack = ""; w.slot(a.Patch.Target) != nil && !w.written(a).frozen() && (a.Patch.ScaleDown == nil || *a.Patch.ScaleDown != "Disabled") {
			o.handedBack = a.Patch.Target
		}
	}
	if written, _ := directionIn(recordIn(a)); written.back() {
		o.unwritten = ""
	}
}

// reported holds that the N which users are told is one that the cluster bears out.
func (o *oracle) reported(w *world, t machine.Transition) {
	if t.N != 0 && t.To != machine.Steady && !o.forged && !w.unlabelled && !o.disturbed && (t.N < o.lowest || t.N > o.highest) {
		w.fail("Never silent", fmt.Sprintf("N is reported as %d, outside %d to %d", t.N, o.lowest, o.highest))
	}
}

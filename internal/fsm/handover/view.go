package handover

import (
	"math"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/replicas"
)

// boundsOf rounds as a Deployment does.
func boundsOf(s machine.Settings, n int32) replicas.Bounds {
	return replicas.For(n, s.MaxSurge.Of(n, math.Ceil), s.MaxUnavailable.Of(n, math.Floor))
}

// N, in this package, is the number of replicas that a handover moves: see [record.Plan].

// view is all that is known of a workload. Its methods, and those of flight, are
// questions: they change nothing. What changes things is a method of pass.
type view struct {
	state machine.State
	// obs is read through slots and autoscalers for those two.
	obs         Observation
	slots       [2]*slot
	autoscalers []*scaler
	now         time.Time
	// progressed says that this look found the handover further than ever.
	progressed bool
}

// flight is the view of a handover in flight, which moves replicas from one slot to the other.
type flight struct {
	*view
	*machine.Handover
	from, to *slot
}

// slot is a Slot with its pod counts worked out and its record parsed.
type slot struct {
	Slot
	index  int
	pods   replicas.Counts
	record parsedRecord
}

// parsedRecord is the undo record that an object carries.
type parsedRecord struct {
	record.Record
	err error
	// own says that it parses, and speaks of this workload's slots.
	own bool
}

func newView(state machine.State, obs Observation, now time.Time) view {
	v := view{state: state, obs: obs, now: now}
	for i, s := range obs.Slots {
		v.slots[i] = &slot{Slot: s, index: i, pods: replicas.Counts{
			Spec: s.Spec, Observed: s.Observed, Replicas: s.Replicas, Updated: s.Updated, Ready: s.Ready, Available: s.Available,
			Pods: s.Pods, Terminating: s.Terminating, UpdateSurge: s.UpdateSurge.Of(s.Spec, math.Ceil),
		}}
	}
	for _, s := range v.slots {
		s.record = v.read(s.Record)
	}
	for _, a := range obs.Autoscalers {
		v.autoscalers = append(v.autoscalers, &scaler{Autoscaler: a, record: v.read(a.Record)})
	}
	return v
}

func (v *view) read(text string) parsedRecord {
	r, err := record.Parse(text)
	return parsedRecord{Record: r, err: err, own: err == nil && v.hasSlot(r.From) && v.hasSlot(r.To)}
}

func (v *view) inFlight() bool { return v.state.Handover != nil }

// flight must be asked for again once the direction may have changed.
func (v *view) flight() flight {
	to, from := v.pair(v.state.Handover.Plan.To)
	return flight{view: v, Handover: v.state.Handover, from: from, to: to}
}

func (v *view) hasSlot(name string) bool {
	return name != "" && slices.ContainsFunc(v.slots[:], func(s *slot) bool { return s.Name == name })
}

// pair returns the named slot and its twin.
func (v *view) pair(name string) (named, twin *slot) {
	if v.slots[1].Name == name {
		return v.slots[1], v.slots[0]
	}
	return v.slots[0], v.slots[1]
}

func (v *view) twin(s *slot) *slot { return v.slots[1-s.index] }

// passed says that a moment has come. To be woken for it, list it among the alarms.
func (v *view) passed(moment time.Time) bool { return !moment.After(v.now) }

func (f flight) bounds() replicas.Bounds { return boundsOf(f.obs.Settings, f.Plan.N) }

// allMoved says that the new slot has the autoscaler and the old one no replicas. From
// then on the count is the autoscaler's or the user's again.
func (f flight) allMoved() bool { return f.Filled && f.from.Spec == 0 }

// autoscaled says that the count is an autoscaler's, and not an operator's, a manifest's or ours.
func (s *slot) autoscaled() bool { return s.ViaScale && s.Writer != "" }

func (s *slot) drained() bool { return s.Missing || s.pods.Empty() }

// complete says that it has all the pods that its spec asks for.
func (s *slot) complete() bool { return s.pods.UpdatedAvailable() >= s.Spec }

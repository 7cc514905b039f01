package fsm

import (
	"fmt"
	"slices"
)

// invariants say which flags go with which phases. A flag may be set only in the phases
// that allow it, and must be set in those that require it.
var invariants = []struct {
	flag            string
	isSet           func(*Handover) bool
	allow, requires []Phase
}{
	{"Recorded", func(h *Handover) bool { return h.Recorded }, anyPhase, []Phase{Transferring, Waiting}},
	{"Quiet", func(h *Handover) bool { return h.Quiet }, anyPhase, []Phase{Transferring}},
	{"Filled", func(h *Handover) bool { return h.Filled }, []Phase{Resuming, Draining, Settling, Held, Stalled}, []Phase{Resuming, Draining, Settling}},
	{"Finishing", func(h *Handover) bool { return h.Finishing }, []Phase{Settling, Held, Stalled}, nil},
	{"Park", func(h *Handover) bool { return h.Park != nil }, []Phase{Waiting, Held, Stalled}, nil},
	{"Gate", func(h *Handover) bool { return h.Gate != nil }, []Phase{Waiting, Held, Stalled}, []Phase{Waiting}},
	{"a way back", func(h *Handover) bool { return goesBack(h.Plan) }, []Phase{RollingBack, Resuming, Draining, Settling, Held, Stalled}, []Phase{RollingBack}},
}

// check finds a mix of phase and flags that no decision may bring about.
func checkInvariants(s *State) error {
	h := s.Handover
	switch {
	case (s.Stall != nil) != (s.Phase == Stalled):
		return fmt.Errorf("the phase %s does not fit the stall %v", s.Phase, s.Stall)
	case s.Phase != Held && s.Phase != Stalled && (h == nil) != rests(s.Phase):
		return fmt.Errorf("the phase %s does not fit the handover %v", s.Phase, h)
	case h == nil:
		return nil
	case h.Park != nil && (h.Filled || h.Quiet):
		return fmt.Errorf("a parked handover in the phase %s is Filled or Quiet", s.Phase)
	}
	for _, rule := range invariants {
		if set := rule.isSet(h); set && !slices.Contains(rule.allow, s.Phase) || !set && slices.Contains(rule.requires, s.Phase) {
			return fmt.Errorf("%s is %t in the phase %s", rule.flag, set, s.Phase)
		}
	}
	return nil
}

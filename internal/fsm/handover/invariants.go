package handover

import (
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// invariants say which flags go with which phases. A flag may be set only in the phases
// that allow it, and must be set in those that require it.
var invariants = []struct {
	flag            string
	isSet           func(*machine.Handover) bool
	allow, requires []machine.Phase
}{
	{"Recorded", func(h *machine.Handover) bool { return h.Recorded }, anyPhase, []machine.Phase{machine.Transferring, machine.Waiting}},
	{"PauseProven", func(h *machine.Handover) bool { return h.PauseProven }, anyPhase, []machine.Phase{machine.Transferring}},
	{"Filled", func(h *machine.Handover) bool { return h.Filled }, []machine.Phase{machine.Resuming, machine.Draining, machine.Settling, machine.Held, machine.Stalled}, []machine.Phase{machine.Resuming, machine.Draining, machine.Settling}},
	{"Finishing", func(h *machine.Handover) bool { return h.Finishing }, []machine.Phase{machine.Settling, machine.Held, machine.Stalled}, nil},
	{"Standstill", func(h *machine.Handover) bool { return h.Standstill != nil }, []machine.Phase{machine.Waiting, machine.Held, machine.Stalled}, nil},
	{"Gate", func(h *machine.Handover) bool { return h.Gate != nil }, []machine.Phase{machine.Waiting, machine.Held, machine.Stalled}, []machine.Phase{machine.Waiting}},
	{"a way back", func(h *machine.Handover) bool { return goesBack(h.Plan) }, []machine.Phase{machine.RollingBack, machine.Resuming, machine.Draining, machine.Settling, machine.Held, machine.Stalled}, []machine.Phase{machine.RollingBack}},
}

// check finds a mix of phase and flags that no decision may bring about.
func checkInvariants(s *machine.State) error {
	h := s.Handover
	switch {
	case (s.Stall != nil) != (s.Phase == machine.Stalled):
		return fmt.Errorf("the phase %s does not fit the stall %v", s.Phase, s.Stall)
	case s.Phase != machine.Held && s.Phase != machine.Stalled && (h == nil) != rests(s.Phase):
		return fmt.Errorf("the phase %s does not fit the handover %v", s.Phase, h)
	case h == nil:
		return nil
	case h.Standstill != nil && (h.Filled || h.PauseProven):
		return fmt.Errorf("a handover that stands still in the phase %s is Filled or PauseProven", s.Phase)
	}
	for _, rule := range invariants {
		if set := rule.isSet(h); set && !slices.Contains(rule.allow, s.Phase) || !set && slices.Contains(rule.requires, s.Phase) {
			return fmt.Errorf("%s is %t in the phase %s", rule.flag, set, s.Phase)
		}
	}
	return nil
}

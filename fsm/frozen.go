package fsm

import "github.com/handover-dev/handover/fsm/internal/undo"

// Frozen says that a protection, or a pause by hand, keeps the autoscaler from scaling one way or both.
func (a Autoscaler) Frozen() bool {
	if a.Freeze == "" {
		return false
	}
	freeze, _ := undo.ParseFreeze(a.Freeze) // one that cannot be read has disabled nothing
	return disabledByUs(&autoscaler{Autoscaler: a}, freeze.Undo).any()
}

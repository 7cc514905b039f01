package handover

import "time"

// nextAlarm is the next moment at which a question gets another answer with no change
// in the cluster. One too many costs a pass; one too few leaves a handover hanging.
func (v *view) nextAlarm() (next time.Time) {
	for _, alarm := range v.alarms() {
		if alarm.After(v.now) && (next.IsZero() || alarm.Before(next)) {
			next = alarm
		}
	}
	return next
}

func (v *view) alarms() []time.Time {
	alarms := []time.Time{v.state.Reverts.ForgottenAt(), v.state.Cleanups.ForgottenAt(), v.nextNudge(), v.lagRecheck()}
	if !v.inFlight() {
		return alarms
	}
	f := v.flight()
	alarms = append(alarms, f.applyEnds())
	for _, a := range v.autoscalers {
		pause, _ := a.ManualPause(v.now)
		alarms = append(alarms, pause.Until)
	}
	if f.Standstill != nil {
		alarms = append(alarms, f.standstillFloorEnds(), f.nextRetry())
	} else {
		alarms = append(alarms, f.deadline(), f.denialDeadline(), f.graceEnds(), f.floorEnds())
	}
	for _, feature := range features {
		if feature.alarms != nil {
			alarms = append(alarms, feature.alarms(f)...)
		}
	}
	return alarms
}

package handover

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// LeastAvailable is how many available pods the two slots should have between
// them now: N less maxUnavailable, or less where a live autoscaler has found
// that the load needs less. It is zero outside a handover.
func LeastAvailable(s machine.State, obs Observation) int32 {
	h := s.Handover
	if h == nil {
		return 0
	}
	least := boundsOf(obs.Settings, h.Plan.N).MinAvailable
	var autoscaled string
	switch {
	case len(obs.Autoscalers) == 0 || !s.PausedSince.IsZero():
	case h.Standstill != nil:
		autoscaled = h.Standstill.HealthySlot
	case h.Filled:
		autoscaled = h.Plan.To
	}
	for _, slot := range obs.Slots {
		// An autoscaler does not wake a slot at zero, so zero is no word on the load.
		if slot.Name == autoscaled && slot.Spec > 0 {
			least = min(least, slot.Spec)
		}
	}
	return least
}

// Retrying says that a stalled handover is being tried again, and has not yet
// got further than before.
func Retrying(s machine.State) bool {
	h := s.Handover
	if h == nil || h.Retries == 0 || s.Stall != nil {
		return false
	}
	return h.Standstill == nil && h.Gate == nil && !h.Filled
}

// WarmUpEnds is when the autoscaler is given back, if only the warm-up of the new pods is left to wait for.
func WarmUpEnds(s machine.State, obs Observation) time.Time {
	if s.Handover == nil || s.Phase != machine.Transferring && s.Phase != machine.RollingBack {
		return time.Time{}
	}
	return flightIn(s, obs).warmUpEnds()
}

// SettleEnds is when the autoscaler's minimum is given back, if only that is left to wait for.
func SettleEnds(s machine.State, obs Observation) time.Time {
	if s.Handover == nil || s.Phase != machine.Settling || len(obs.Autoscalers) == 0 {
		return time.Time{}
	}
	return flightIn(s, obs).floorEnds()
}

// FollowsLoad says that a rise in load gets pods, although the autoscalers are paused.
func FollowsLoad(s machine.State, obs Observation) bool {
	return s.Handover != nil && !obs.Load.At.IsZero() && flightIn(s, obs).followsLoad()
}

// WhyHeld says why the handover keeps the autoscalers paused, and until when. It is empty if one is live.
func WhyHeld(s machine.State, obs Observation) string {
	if s.Handover == nil || s.PausedSince.IsZero() || s.Handover.Standstill != nil || s.Handover.Filled {
		return ""
	}
	f := flightIn(s, obs)
	text := fmt.Sprintf("The autoscaler is paused until %s has %d pods that are past their warm-up, or until %s if the handover gets no further",
		f.to.Name, f.Plan.N, f.deadline().UTC().Format(time.RFC3339))
	if s.Phase == machine.Waiting && f.from.SelectsTwin {
		text = fmt.Sprintf("The autoscaler is paused at this step, since it would count the pods of %s twice", f.to.Name)
	} else if s.Phase == machine.Waiting {
		text = "The autoscaler is paused at this step until the new pods are past their warm-up"
	}
	switch {
	case !f.mayFollowLoad():
		return text + ". No pods are added meanwhile, even if the load rises"
	case obs.Load.Unknown != "":
		return text + ". Handover may misjudge the load meanwhile, since " + obs.Load.Unknown
	}
	return text + ". Handover adds pods meanwhile if the load rises"
}

func flightIn(s machine.State, obs Observation) flight {
	p := pass{view: newView(s.Clone(), obs, s.LastProgress)}
	p.seeFreezes()
	return p.flight()
}

// ReviewsRejection says that the rejected slot has another template, and that its ReplicaSet
// has yet to tell whether that is a new release.
func ReviewsRejection(s machine.State, obs Observation) bool {
	for _, slot := range obs.Slots {
		if r := s.Rejected; r != nil && r.Slot == slot.Name {
			return slot.Template != r.Template && !slot.Missing && !slot.Paused && slot.Release.Created.IsZero()
		}
	}
	return false
}

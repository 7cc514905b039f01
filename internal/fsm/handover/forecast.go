package handover

import (
	"cmp"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Forecast is what a handover would come to if it began now.
type Forecast struct {
	N               int32 `json:"n"`
	MostPods        int32 `json:"mostPods"`
	FewestAvailable int32 `json:"fewestAvailable"`
	// Steps has a phrase for each step.
	Steps []string `json:"steps,omitempty"`
	// Autoscaler is the one that the new slot ends up with, and Autoscaling what it is
	// until that slot is full: paused or scale-up-only.
	Autoscaler  string `json:"autoscaler,omitempty"`
	Autoscaling string `json:"autoscaling,omitempty"`
	// Settle is how long its minimum then stays at N.
	Settle string `json:"settle,omitempty"`
	// Obstacle is what would stall the handover at once.
	Obstacle string `json:"obstacle,omitempty"`
}

// Forecast describes a handover to a slot from its twin.
func (o Observation) Forecast(slot string) Forecast {
	v := newView(machine.State{}, o, time.Time{})
	to, from := v.pair(slot)
	v.state.Active = from.Name
	n := v.replicasToMove(to)
	bounds := boundsOf(o.Settings, n)
	f := Forecast{N: n, MostPods: min(bounds.MaxPods, 2*n), FewestAvailable: bounds.MinAvailable}
	for _, step := range o.Settings.Steps {
		f.Steps = append(f.Steps, step.String())
	}
	if a := v.autoscalerFor(to); a != nil {
		f.Autoscaler, f.Autoscaling, f.Settle = a.Title(), "paused", v.settleTime(to).String()
		if o.Settings.FollowLoad {
			f.Autoscaling = "scale-up-only"
		}
	}
	if stall := cmp.Or(o.Unfit, v.obstacle(to, n), v.overlap(to)); stall != nil {
		f.Obstacle = stall.Message
	}
	return f
}

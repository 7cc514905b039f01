package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Settings is one layer of settings. A nil field leaves it to the layer below.
type Settings struct {
	MaxSurge         *Amount   `json:"maxSurge"`
	MaxUnavailable   *Amount   `json:"maxUnavailable"`
	DrainStep        *Count    `json:"drainStep"`
	ProgressDeadline *Duration `json:"progressDeadline"`
	Settle           *Duration `json:"settle"`
	Autoscaling      *Mode     `json:"autoscaling"`
	OnStall          *OnStall  `json:"onStall"`
	WarmUp           *Duration `json:"warmUp"`
	Steps            []Step    `json:"steps"`
}

// shortestDeadline keeps out a deadline that passes before any controller can answer a write.
const shortestDeadline = time.Second

// Builtin is the lowest layer.
var Builtin = machine.Settings{
	MaxSurge:         machine.Amount{Value: 25, Percent: true},
	ProgressDeadline: 10 * time.Minute,
	ServiceDelay:     30 * time.Second,
	WarmUp:           time.Minute,
	WarmUpUnasked:    true,
}

// Over lays s over a lower layer.
func (s Settings) Over(lower Settings) Settings {
	if s.Steps == nil {
		s.Steps = lower.Steps
	}
	return Settings{
		Steps:            s.Steps,
		MaxSurge:         cmp.Or(s.MaxSurge, lower.MaxSurge),
		MaxUnavailable:   cmp.Or(s.MaxUnavailable, lower.MaxUnavailable),
		DrainStep:        cmp.Or(s.DrainStep, lower.DrainStep),
		ProgressDeadline: cmp.Or(s.ProgressDeadline, lower.ProgressDeadline),
		Settle:           cmp.Or(s.Settle, lower.Settle),
		Autoscaling:      cmp.Or(s.Autoscaling, lower.Autoscaling),
		OnStall:          cmp.Or(s.OnStall, lower.OnStall),
		WarmUp:           cmp.Or(s.WarmUp, lower.WarmUp),
	}
}

// Resolve fills what no layer sets from base.
func (s Settings) Resolve(base machine.Settings) machine.Settings {
	if s.MaxSurge != nil {
		base.MaxSurge = machine.Amount(*s.MaxSurge)
	}
	if s.MaxUnavailable != nil {
		base.MaxUnavailable = machine.Amount(*s.MaxUnavailable)
	}
	if s.DrainStep != nil {
		base.DrainStep = int32(*s.DrainStep)
	}
	if s.ProgressDeadline != nil {
		base.ProgressDeadline, base.DrainDeadline = time.Duration(*s.ProgressDeadline), 0
	}
	base.Settle = cmp.Or((*time.Duration)(s.Settle), base.Settle)
	if s.OnStall != nil {
		base.RollBackOnStall = *s.OnStall == OnStallRollback
	}
	if s.WarmUp != nil {
		base.WarmUp, base.WarmUpUnasked = time.Duration(*s.WarmUp), false
	}
	base.FollowLoad = s.Autoscaling == nil || *s.Autoscaling == ModeScaleUpOnly
	for _, step := range s.Steps {
		base.Steps = append(base.Steps, step.resolve())
	}
	return base
}

// Check finds what is wrong with a complete stack of layers.
func (s Settings) Check() error {
	if s.MaxSurge != nil && s.MaxSurge.Value == 0 && (s.MaxUnavailable == nil || s.MaxUnavailable.Value == 0) {
		return errors.New("maxSurge and maxUnavailable are both 0, so no pod could move")
	}
	return s.validate()
}

func (s Settings) validate() error {
	switch {
	case s.MaxUnavailable != nil && s.MaxUnavailable.Percent && s.MaxUnavailable.Value > 100:
		return at("maxUnavailable", errors.New("maxUnavailable cannot be more than 100%"))
	case s.ProgressDeadline != nil && time.Duration(*s.ProgressDeadline) < shortestDeadline:
		return at("progressDeadline", fmt.Errorf("progressDeadline must be at least %s", shortestDeadline))
	}
	return checkSteps(s.Steps)
}

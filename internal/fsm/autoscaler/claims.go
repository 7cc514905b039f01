// Package autoscaler is the one owner of an HPA or a ScaledObject.
//
// Whoever wants something of one makes a [Claim]. [Autoscaler.Patch] ranks the claims, lays them over
// the spec as its user wrote it, and returns the write that gives the autoscaler that spec.
package autoscaler

import (
	"cmp"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// Claimant is who wants something of an autoscaler. A higher value outranks a lower one.
// Repairs rank below them all, and leave an autoscaler with a record alone.
type Claimant int

// The claimants.
const (
	ByDeclaration Claimant = iota
	ByProtection
	ByHandover
	ByHand
)

// Claim is what one claimant wants of an autoscaler. What it leaves at zero stays as its user wrote it.
type Claim struct {
	By Claimant
	// Target is what it scales.
	Target string
	// Pause takes it out of the way altogether, minimum included, so that someone else can set the count.
	Pause bool
	// Frozen are the directions in which it may not scale.
	Frozen Directions
	// Floor is the fewest replicas that it may ask for. Lower takes as many off its user's minimum.
	Floor, Lower int32
	// NoIdle keeps KEDA from going below the minimum. A floor does so too.
	NoIdle bool
	// KeepBehavior keeps a spec.behavior on it. Without one, an HPA jumps to the highest count that it wanted while frozen.
	KeepBehavior bool
	// Min and Max, of a declaration, count as its user's own.
	Min, Max *int32
}

// Spec is the part of an autoscaler that claims change.
type Spec struct {
	Target             string
	Min, Max           int32
	MinUnset           bool
	ScaleUp, ScaleDown string
	Idle               *int32
}

// ranked merges the claims into one, and also returns the one that was merged into a handover's, if any. A pause, by hand or of a handover, takes the place of a protection.
// A handover has to go on, so the others only add their directions and their floors to its claim.
func ranked(claims []Claim) (all Claim, beside *Claim) {
	var by [ByHand + 1]*Claim
	for i, c := range claims {
		by[c.By] = &claims[i]
	}
	handover, other := by[ByHandover], cmp.Or(by[ByHand], by[ByProtection])
	all = *cmp.Or(handover, other, by[ByDeclaration], &all)
	if declared := by[ByDeclaration]; declared != nil {
		all.Min, all.Max = declared.Min, declared.Max
	}
	if handover == nil || other == nil || all.Pause && other.By == ByProtection {
		return all, nil
	}
	all.Frozen, all.Floor, all.KeepBehavior = all.Frozen.with(other.Frozen), max(all.Floor, other.Floor), all.KeepBehavior || other.KeepBehavior
	return all, other
}

// declared lays a declaration's bounds over those that a user wrote.
func (s Spec) declared(c Claim) Spec {
	if c.Min != nil {
		s.Min, s.MinUnset = *c.Min, false
	}
	s.Max = *cmp.Or(c.Max, &s.Max)
	return s
}

// resolve returns the spec that the autoscaler should have, from the one that its user wrote and the claims, ranked and spelled out.
func (a Autoscaler) resolve(written Spec, c Claim) Spec {
	want := written.declared(c)
	want.Target = cmp.Or(c.Target, want.Target)
	switch least := max(min(want.Min, max(1, want.Min-c.Lower)), min(c.Floor, want.Max)); {
	case c.Pause && a.CanFreeze:
		// A frozen HPA still enforces its minimum.
		want.Min = min(want.Min, 1)
	case !c.Pause:
		want.Min = least
	}
	if want.MinUnset = want.MinUnset && want.Min == written.Min; c.Floor > 0 || c.NoIdle {
		want.Idle = nil
	}
	if c.Frozen.Up {
		want.ScaleUp = record.PolicyDisabled
	}
	if c.Frozen.Down {
		want.ScaleDown = record.PolicyDisabled
	}
	if a.addsBehavior(written, c) {
		want.ScaleDown = cmp.Or(want.ScaleDown, record.PolicyDefault)
	}
	return want
}

// spelledOut puts a pause in the terms of this kind of autoscaler.
func (a Autoscaler) spelledOut(c Claim) Claim {
	switch {
	case !c.Pause:
	case a.CanFreeze:
		c.Target, c.Frozen = a.Slot(), Both()
	case a.HasPausedTarget():
		c.Target = a.Target
	default:
		c.Target = record.PausedTarget(a.Slot(), a.Version)
	}
	return c
}

func (a Autoscaler) addsBehavior(written Spec, c Claim) bool {
	hadNone := written.ScaleUp == "" && written.ScaleDown == "" && !a.Tuned
	return hadNone && (c.KeepBehavior || c.Frozen.Any())
}

// Freezing is the claim to keep an autoscaler from scaling. running says that its target has replicas, or may have.
func (a Autoscaler) Freezing(by Claimant, ways Directions, running bool) Claim {
	c := Claim{By: by, Frozen: ways}
	// KEDA takes a target to zero by itself, whatever its HPA may do.
	if a.Kind == machine.KindScaledObject && ways.Down && running {
		c.Floor = 1
	}
	return c
}

// ManualPause returns its pause by hand, and whether that holds now.
func (a Autoscaler) ManualPause(now time.Time) (pause record.Pause, holds bool) {
	return record.ReadPause(a.Pause, now)
}

// PausedByHand says which directions a pause by hand stops now.
func (a Autoscaler) PausedByHand(now time.Time) Directions {
	pause, holds := a.ManualPause(now)
	return Directions{Up: holds && pause.Only != "down", Down: holds && pause.Only != "up"}
}

// ClaimsByHand has the claim of a pause by hand, if one holds now.
func (a Autoscaler) ClaimsByHand(now time.Time, running bool) []Claim {
	if ways := a.PausedByHand(now); ways.Any() {
		return []Claim{a.Freezing(ByHand, ways, running)}
	}
	return nil
}

// ProtectionIn has the claim of a protection that a handover's record tells of, if any.
func ProtectionIn(u *record.Undo) []Claim {
	if u == nil || u.Protection == nil {
		return nil
	}
	return []Claim{{By: ByProtection, Frozen: Directions{Up: u.Protection.Frozen, Down: u.Protection.Frozen}, Floor: u.Protection.Floor, KeepBehavior: true}}
}

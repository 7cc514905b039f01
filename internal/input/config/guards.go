package config

import (
	"fmt"
	"time"
)

const defaultPatience = time.Minute

// Guards tunes the guards.
type Guards struct {
	Patience *Duration `json:"patience"`
	// Repair applies to named workloads only.
	Repair []Repairable `json:"repair"`
}

// Wait is how long a fault lasts before it is a finding.
func (g Guards) Wait() time.Duration {
	if g.Patience == nil {
		return defaultPatience
	}
	return time.Duration(*g.Patience)
}

// Repairable is the name of a finding that has a repair.
type Repairable string

// Repairables lists them all.
var Repairables = []Repairable{"ReplicasOverride", "ScaleIgnored", "StrandedAutoscaler", "StuckAtZero"}

// UnmarshalText accepts the findings that have a repair.
func (r *Repairable) UnmarshalText(text []byte) error {
	*r = Repairable(text)
	if err := oneOf(*r, Repairables...); err != nil {
		return fmt.Errorf("%s has no repair: %w", quote(text), err)
	}
	return nil
}

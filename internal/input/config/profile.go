package config

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// ProfileData is what a built-in profile knows of its operator.
type ProfileData struct {
	Owner Owner `json:"owner"`
	// Suspend is Owner.KeepOut for a while only, so a declared HPA stays.
	Suspend []Condition `json:"suspend"`
	// Defaults lie below all of the user's settings.
	Defaults Settings `json:"defaults"`
	// DrainDeadline is the progress deadline while an old pod terminates.
	DrainDeadline Duration `json:"drainDeadline"`
}

// MustParseProfile reads a profile that is part of the binary, as strictly as a config file.
func MustParseProfile(name string, text []byte) *ProfileData {
	profile, err := parse[ProfileData](name, text)
	if err != nil {
		panic(err)
	}
	return profile
}

// Base is Builtin with the profile's defaults.
func (p *ProfileData) Base() machine.Settings {
	base := p.Defaults.Resolve(Builtin)
	base.DrainDeadline = time.Duration(p.DrainDeadline)
	return base
}

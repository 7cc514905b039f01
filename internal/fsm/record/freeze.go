package record

import (
	"encoding/json"
	"errors"
)

// Freeze is the record on an autoscaler that is protected or paused by hand. The JSON
// names are a stored format.
type Freeze struct {
	Version int `json:"version"`
	// Coordinator is empty where a command wrote it.
	Coordinator string `json:"coordinator,omitempty"`
	// Rollout says that a rollout is not past its warm-up, which its target does not show.
	Rollout bool `json:"rollout,omitempty"`
	// AfterRestore says that this is the warm-up of a handover that was restored, which no setting has to ask for.
	AfterRestore bool `json:"afterRestore,omitempty"`
	Undo         Undo `json:"undo"`
}

// ParseFreeze reads such a record.
func ParseFreeze(text string) (Freeze, error) {
	var f Freeze
	if err := decode(text, &f, &f.Version); err != nil {
		return Freeze{}, err
	}
	if f.Version != version || f.Undo.Target == "" {
		return Freeze{}, errors.New("it lacks a version or a target")
	}
	if err := f.Undo.check(); err != nil {
		return Freeze{}, err
	}
	return f, nil
}

// Text is the record as it is stored.
func (f Freeze) Text() string {
	f.Version = version
	text, _ := json.Marshal(f) // plain fields: it cannot fail
	return string(text)
}

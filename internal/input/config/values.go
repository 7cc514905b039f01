package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/spelling"
)

// Amount is a number of pods, or a percentage of N.
type Amount machine.Amount

// UnmarshalText reads 2 or 25%.
func (a *Amount) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	var count Count
	if count.UnmarshalText([]byte(digits)) != nil {
		return fmt.Errorf("%s is neither a number of pods nor a percentage, such as 2 or 25%%", quote(text))
	}
	*a = Amount{Value: int32(count), Percent: percent}
	return nil
}

// Count is a whole number that is not negative.
type Count int32

// UnmarshalText reads decimal digits.
func (c *Count) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return fmt.Errorf("%s is not a whole number from 0 up", quote(text))
	}
	*c = Count(value)
	return nil
}

// Duration is a length of time that is not negative.
type Duration time.Duration

// UnmarshalText reads 90s, 10m or 1h30m.
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if err != nil || value < 0 {
		return fmt.Errorf("%s is not a duration with a unit, such as 90s or 10m", quote(text))
	}
	*d = Duration(value)
	return nil
}

// Mode is what the autoscaler does during a handover.
type Mode string

// The modes.
const (
	// ModePaused stops it until the new slot is full.
	ModePaused Mode = "paused"
	// ModeScaleUpOnly has the handover follow a rise in load in its place.
	ModeScaleUpOnly Mode = "scale-up-only"
)

// UnmarshalText accepts the known modes.
func (m *Mode) UnmarshalText(text []byte) error {
	*m = Mode(text)
	return oneOf(*m, ModePaused, ModeScaleUpOnly)
}

// OnStall is what follows a stall.
type OnStall string

// The answers to a stall.
const (
	OnStallWait     OnStall = "wait"
	OnStallRollback OnStall = "rollback"
)

// UnmarshalText accepts the known answers.
func (o *OnStall) UnmarshalText(text []byte) error {
	*o = OnStall(text)
	return oneOf(*o, OnStallWait, OnStallRollback)
}

// Selector is a label selector: as kubectl spells it, as a map of labels, or
// with matchLabels and matchExpressions.
type Selector struct{ labels.Selector }

// UnmarshalText reads kubectl's form.
func (s *Selector) UnmarshalText(text []byte) error { return s.set(labels.Parse(string(text))) }

func (s *Selector) fromSpec(spec metav1.LabelSelector) error {
	return s.set(metav1.LabelSelectorAsSelector(&spec))
}

func (s *Selector) set(selector labels.Selector, err error) error {
	if err != nil {
		return err
	}
	if selector.Empty() {
		return errors.New("an empty selector would match everything")
	}
	s.Selector = selector
	return nil
}

func oneOf[T ~string](value T, valid ...T) error {
	if slices.Contains(valid, value) {
		return nil
	}
	return fmt.Errorf("unknown value %s; %s", quote([]byte(value)), hint(value, valid))
}

// quotedBytes bounds how much of a user's text is repeated in a message.
const quotedBytes = 80

func quote(text []byte) string {
	if len(text) > quotedBytes {
		return strconv.Quote(string(text[:quotedBytes])) + "..."
	}
	return strconv.Quote(string(text))
}

// hint ends a message about an unknown word: with the one that was meant, or else with all that are valid.
func hint[T ~string](typed T, valid []T) string {
	if meant, found := spelling.Meant(typed, valid); found {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	words := make([]string, len(valid))
	for i, word := range valid {
		words[i] = string(word)
	}
	return "use one of: " + strings.Join(words, ", ")
}

package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/input/spelling"
	"github.com/handover-dev/handover/internal/keys"
)

// settingKeys has one line for each annotation that is a setting.
var settingKeys = map[string]func(*Settings) encoding.TextUnmarshaler{
	keys.MaxSurge:         func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.MaxSurge) },
	keys.MaxUnavailable:   func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.MaxUnavailable) },
	keys.DrainStep:        func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.DrainStep) },
	keys.ProgressDeadline: func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.ProgressDeadline) },
	keys.Settle:           func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.Settle) },
	keys.Autoscaling:      func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.Autoscaling) },
	keys.OnStall:          func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.OnStall) },
	keys.WarmUp:           func(s *Settings) encoding.TextUnmarshaler { return allocate(&s.WarmUp) },
}

// otherKeys are the valid annotations that are not settings.
var otherKeys = []string{
	keys.Steps, keys.By, keys.Command, keys.Withdrawn, keys.Protect, keys.ManualPause, keys.Freeze, keys.OriginalMinimum, keys.Metrics, keys.AppliedBy,
	keys.Active, keys.Paused, keys.Repair, keys.Repaired, keys.Declared, keys.Hold, keys.Request, keys.Undo, keys.Rejected, keys.History, keys.Ignore,
	keys.Rollout, keys.Note,
}

func allocate[T Amount | Count | Duration | Mode | OnStall](field **T) *T {
	*field = new(T)
	return *field
}

// Annotated is an object with its handover.dev/ annotations.
type Annotated struct {
	Kind, Name  string
	Annotations map[string]string
}

// Declared is what the annotations of a workload say.
type Declared struct {
	Settings Settings
	Active   string
	// Steps are the workload's own, which [Config.WithOwnSteps] adds to the config's.
	Steps    []Step
	BadSteps bool
	// Protect is nil if no annotation says.
	Protect *bool
	// Problem is the first annotation that is bad or contradicts another. The
	// other fields hold the rest.
	Problem *Problem
}

// Problem is a bad annotation.
type Problem struct {
	Kind, Name string
	Message    string
	// Key is the annotation, or the one that a misspelt key is taken to mean.
	Key string
}

// ReadAnnotations merges the annotations of a workload's objects.
func ReadAnnotations(objects []Annotated) Declared {
	var d Declared
	seen := map[string]Annotated{}
	for _, object := range objects {
		for _, key := range slices.Sorted(maps.Keys(object.Annotations)) {
			first, repeated := seen[key]
			if !repeated {
				seen[key], first = object, object
			}
			if err := d.read(key, object, first); err != nil && d.Problem == nil {
				d.Problem = &Problem{object.Kind, object.Name, fmt.Sprintf("annotation %s on %s %s: %v", key, object.Kind, object.Name, err), cmp.Or(meantAnnotation(key), key)}
			}
		}
	}
	return d
}

func (d *Declared) read(key string, object, first Annotated) error {
	text, earlier := strings.TrimSpace(object.Annotations[key]), strings.TrimSpace(first.Annotations[key])
	contradiction := fmt.Errorf("%s contradicts %s on %s %s", quote([]byte(text)), quote([]byte(earlier)), first.Kind, first.Name)
	field, isSetting := settingKeys[key]
	switch {
	case key == keys.Active && text != earlier:
		d.Active = ""
		return contradiction
	case key == keys.Active && object.Name == first.Name && object.Kind == first.Kind:
		d.Active = text
	case key == keys.Protect && !strings.EqualFold(text, earlier):
		return contradiction
	case key == keys.Protect:
		if err := oneOf(strings.ToLower(text), "true", "false"); err != nil {
			return err
		}
		d.Protect = new(strings.EqualFold(text, "true"))
	case key == keys.Steps:
		steps, err := parseOwnSteps(object.Annotations[key])
		if err == nil && d.Steps != nil && !reflect.DeepEqual(steps, d.Steps) {
			err = contradiction
		}
		d.Steps, d.BadSteps = steps, d.BadSteps || err != nil
		return err
	case key == keys.Repair:
		return oneOf(strings.ToLower(text), "true", "false")
	case isSetting:
		var these, those Settings
		if err := field(&these).UnmarshalText([]byte(text)); err != nil {
			return err
		}
		if err := these.validate(); err != nil {
			return err
		}
		if field(&those).UnmarshalText([]byte(earlier)) == nil && !reflect.DeepEqual(these, those) {
			return contradiction
		}
		d.Settings = d.Settings.Over(these)
	case !slices.Contains(otherKeys, key):
		return unknownAnnotation(key)
	}
	return nil
}

// meantAnnotation compares without the prefix, which would make any two keys look alike.
func meantAnnotation(key string) string {
	valid := append(slices.Sorted(maps.Keys(settingKeys)), otherKeys...)
	if slices.Contains(valid, key) {
		return key
	}
	if meant, found := spelling.Meant(strings.TrimPrefix(key, keys.Prefix), withoutPrefix(valid)); found {
		return keys.Prefix + meant
	}
	return ""
}

func unknownAnnotation(key string) error {
	// The nearest name would be a record of ours.
	if key == keys.Prefix+"pause" {
		return errors.New("there is no such setting, since a handover always freezes an HPA; remove it. To pause an autoscaler by hand, use `handover pause`")
	}
	if meant := meantAnnotation(key); meant != "" {
		return fmt.Errorf("unknown annotation; did you mean %s?", meant)
	}
	return fmt.Errorf("unknown annotation; the settings are %s", strings.Join(withoutPrefix(slices.Sorted(maps.Keys(settingKeys))), ", "))
}

func withoutPrefix(annotations []string) (names []string) {
	for _, key := range annotations {
		names = append(names, strings.TrimPrefix(key, keys.Prefix))
	}
	return names
}

package config

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/handover-dev/handover/fsm"
)

// Labels and annotations that users write.
const (
	Prefix           = "handover.dev/"
	LabelWorkload    = Prefix + "workload"
	AnnotationActive = Prefix + "active"
)

// AnnotationPaused says that the pause of a ScaledObject is ours.
const AnnotationPaused = Prefix + "paused"

// settingKeys has one line for each annotation that is a setting.
var settingKeys = map[string]func(*Settings) encoding.TextUnmarshaler{
	Prefix + "max-surge":         func(s *Settings) encoding.TextUnmarshaler { return fresh(&s.MaxSurge) },
	Prefix + "max-unavailable":   func(s *Settings) encoding.TextUnmarshaler { return fresh(&s.MaxUnavailable) },
	Prefix + "drain-step":        func(s *Settings) encoding.TextUnmarshaler { return fresh(&s.DrainStep) },
	Prefix + "progress-deadline": func(s *Settings) encoding.TextUnmarshaler { return fresh(&s.ProgressDeadline) },
	Prefix + "settle":            func(s *Settings) encoding.TextUnmarshaler { return fresh(&s.Settle) },
	Prefix + "autoscaling":       func(s *Settings) encoding.TextUnmarshaler { return fresh(&s.Autoscaling) },
	Prefix + "on-stall":          func(s *Settings) encoding.TextUnmarshaler { return fresh(&s.OnStall) },
}

// otherKeys are the valid annotations that are not settings.
var otherKeys = []string{AnnotationActive, AnnotationPaused, AnnotationRepair, AnnotationRepaired, AnnotationDeclared, fsm.AnnotationHold, fsm.AnnotationRequest, fsm.AnnotationRecord, fsm.AnnotationRejected}

func fresh[T Amount | Count | Duration | Mode | OnStall](field **T) *T {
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
	// Problem is the first annotation that is bad or contradicts another. The
	// other fields hold the rest.
	Problem *Problem
}

// Problem is a bad annotation.
type Problem struct {
	Kind, Name string
	Message    string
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
				d.Problem = &Problem{object.Kind, object.Name, fmt.Sprintf("annotation %s on %s %s: %v", key, object.Kind, object.Name, err)}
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
	case key == AnnotationActive && text != earlier:
		d.Active = ""
		return contradiction
	case key == AnnotationActive && object.Name == first.Name && object.Kind == first.Kind:
		d.Active = text
	case key == AnnotationRepair:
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
		return fmt.Errorf("unknown annotation; did you mean %s?", nearest(key, append(slices.Sorted(maps.Keys(settingKeys)), otherKeys...)))
	}
	return nil
}

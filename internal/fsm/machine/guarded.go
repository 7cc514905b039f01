package machine

import (
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/record"
)

// Guarded is what is stored for a guarded Deployment. Losing it costs only the count towards a deadline. The JSON names are a stored format.
type Guarded struct {
	// Record is the last that the Deployment is known to have had, for when it is stripped or an older one comes back.
	Record string `json:"record,omitempty"`
	// Stage names the template and the step that Best and Filled speak of. Best is the furthest that their pods have come, and Filled says that all were ready.
	Stage  string `json:"stage,omitempty"`
	Best   int32  `json:"best,omitempty"`
	Filled bool   `json:"filled,omitempty"`
	// FailingSince is since when writes fail.
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// Steer sets the levers of a Deployment and its record in one patch, provided that its spec and annotations are still those of Generation.
type Steer struct {
	Generation int64
	From, To   record.Levers
	// Annotations are set, or with an empty value removed.
	Annotations []Annotate
	// Record is among them. When it is empty, our field ownership goes too.
	Record string
}

func (s Steer) describe(name string) string {
	var changes []string
	note := func(changed bool, field string, value string) {
		if changed {
			changes = append(changes, field+" to "+value)
		}
	}
	note(s.From.MaxSurge != s.To.MaxSurge, "maxSurge", s.To.MaxSurge)
	note(s.From.MaxUnavailable != s.To.MaxUnavailable, "maxUnavailable", s.To.MaxUnavailable)
	note(s.From.MinReady != s.To.MinReady, "minReadySeconds", fmt.Sprint(s.To.MinReady))
	note(s.From.Deadline != s.To.Deadline, "progressDeadlineSeconds", fmt.Sprint(s.To.Deadline))
	note(s.From.Paused != s.To.Paused, "paused", fmt.Sprint(s.To.Paused))
	switch {
	case len(changes) > 0:
		return "set " + strings.Join(changes, ", ") + " on Deployment " + name
	case s.Record == "":
		return "remove Handover's record from Deployment " + name
	}
	return "update Handover's record on Deployment " + name
}

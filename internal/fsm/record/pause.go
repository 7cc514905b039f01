package record

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Pause is a pause by hand. It is stored as JSON in the annotation handover.dev/manual-pause.
type Pause struct {
	Until  time.Time `json:"until"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Only is "up" or "down" to stop just that direction.
	Only string `json:"only,omitempty"`
}

// LongestPause is as far ahead as a pause may end.
const LongestPause = 30 * 24 * time.Hour

// ReadPause reads a pause by hand, and says whether it holds now.
func ReadPause(text string, now time.Time) (pause Pause, holds bool) {
	if text == "" || json.Unmarshal([]byte(text), &pause) != nil {
		return Pause{}, false
	}
	pause.By, pause.Reason = plaintext.Clip(pause.By), plaintext.Clip(pause.Reason)
	// The slack is for a caller whose clock is ahead.
	return pause, pause.Until.After(now) && pause.Until.Before(now.Add(LongestPause+time.Hour))
}

func (p Pause) String() string {
	text := "paused"
	if p.Only == "up" || p.Only == "down" {
		text = "scaling " + p.Only + " is paused"
	}
	if p.By != "" {
		text += " by " + p.By
	}
	if text += " until " + p.Until.UTC().Format(time.RFC3339); p.Reason != "" {
		text += fmt.Sprintf(" (%s)", p.Reason)
	}
	return text
}

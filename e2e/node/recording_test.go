package node

import (
	"encoding/json"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// change is one line of a recording, which is gzipped JSON.
type change struct {
	At time.Time `json:"at"`
	// Type is that of a watch, or one of the two below.
	Type   watch.EventType `json:"type"`
	Object json.RawMessage `json:"object,omitempty"`
}

const (
	mistakeMade watch.EventType = "MISTAKE"
	ended       watch.EventType = "END"
)

func (m mistake) recording() string { return filepath.Join("testdata", m.name+".json.gz") }

package coordinator

import (
	"time"

	"github.com/handover-dev/handover/internal/process/failpoint"
)

// smallestJump is well above what time synchronisation slews between two passes.
const smallestJump = 2 * time.Second

// clock tells the wall time, and how far that has jumped since the start.
type clock struct{ started time.Time }

func newClock() clock { return clock{started: time.Now()} }

func (c clock) now() (wall time.Time, jumped time.Duration) {
	now := time.Now()
	wall = now.UTC().Add(failpoint.ClockSkew())
	return wall.Truncate(time.Millisecond), wall.Sub(c.started.Round(0)) - now.Sub(c.started)
}

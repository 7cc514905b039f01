package guard

import (
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// History remembers the writes to one namespace that only a watch can see. It
// has to hear of every change, since a cache may never show a count that was
// undone at once. The zero value is ready for use.
type History struct {
	fights map[id]*fight
	churns map[string]*churn
	resets []Reset
}

// RecentWrites are the fights, the churn and the resets that a History knows of at one moment.
type RecentWrites struct {
	Fights []Fight
	Churns []Churn
	// Resets are those since the last Recall.
	Resets []Reset
	// Wake is when something next expires. It is zero if the history is empty.
	Wake time.Time
}

// Recall forgets what is over, and returns the rest.
func (h *History) Recall(now time.Time, patience time.Duration) RecentWrites {
	r := RecentWrites{Resets: h.resets}
	h.resets = nil
	for key, f := range h.fights {
		if end := f.end(patience); !now.Before(end) {
			delete(h.fights, key)
		} else if r.Wake = earliest(r.Wake, end); len(f.turns) == fightTurns {
			r.Fights = append(r.Fights, f.Fight)
		}
	}
	for name, c := range h.churns {
		if end := c.end(patience); !now.Before(end) {
			delete(h.churns, name)
		} else if r.Wake = earliest(r.Wake, end); c.proven {
			r.Churns = append(r.Churns, Churn{name, c.writer, c.recreated})
		}
	}
	return r
}

// Reset is one write over a count that an autoscaler chose.
type Reset struct {
	Subject Subject
	Message string
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// remember keeps the latest count of times.
func remember(times []time.Time, now time.Time, count int) []time.Time {
	times = append(times, now)
	return times[max(0, len(times)-count):]
}

// lingersUntil is how long a repeated fault stays after its last sign: long enough for
// the next one to come at the pace so far.
func lingersUntil(times []time.Time, patience time.Duration) time.Time {
	hold := patience
	for i := 1; i < len(times); i++ {
		hold = max(hold, 2*times[i].Sub(times[i-1]))
	}
	return times[len(times)-1].Add(hold)
}

func foreign(writer string) bool { return writer != "" && !kube.IsOurs(writer) }

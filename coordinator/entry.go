package coordinator

import (
	"reflect"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/drift"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/store"
)

// entry is a workload's state in memory. The queue gives a key to one worker at
// a time, so an entry needs no lock.
type entry struct {
	state machine.State
	// savedTo is the store's file that has the state, or 0 if none has.
	savedTo int
	unsaved []machine.Transition
	// seen says that the state has met the cluster since it was loaded.
	seen bool
	// looked and verified are the terms in which a pass last ran, and last read
	// from the API server.
	looked, verified *term
	// generations are those of the slots at the last decision.
	generations [2]int64
	// jumped is the clock's jump that the state's timers allow for.
	jumped     time.Duration
	writeError string
	readError  string
	writer     driver.Writer
	// fault is the last bug that a pass ran into.
	fault       *fault
	would       []string
	declaration declaration
	checks      *checks
	drift       drift.Memo
	// followed is the slot whose restarts are watched.
	followed string
	// shownAs is the name in the status of a protection, or of a guarded Deployment.
	shownAs string
	load    *loadMeter
	quota   *quotaCheck
}

func (c *coordinator) entry(key workload.Key) *entry {
	c.entriesMu.Lock()
	defer c.entriesMu.Unlock()
	e := c.entries[key]
	if e == nil {
		e = &entry{}
		c.entries[key] = e
	}
	return e
}

func (c *coordinator) hasEntry(key workload.Key) bool {
	c.entriesMu.Lock()
	defer c.entriesMu.Unlock()
	return c.entries[key] != nil
}

// nowFor reads the clock, and moves the entry's timers if it has jumped.
func (c *coordinator) nowFor(key workload.Key, e *entry) time.Time {
	now, jumped := c.clock.now()
	if jump := jumped - e.jumped; jump.Abs() >= smallestJump {
		e.jumped = jumped
		c.setState(key, e, e.state.Shift(jump))
	}
	return now
}

func (c *coordinator) setState(key workload.Key, e *entry, state machine.State) {
	if reflect.DeepEqual(e.state, state) {
		return
	}
	if e.state.Handover != nil && (state.Handover == nil || state.Slots != e.state.Slots) {
		c.catalog.Pin(key, e.state.Slots, false)
	}
	if state.Handover != nil {
		c.catalog.Pin(key, state.Slots, true)
	}
	e.state, e.savedTo = state, 0
}

// followRestarts watches those of one slot of a workload, or with an empty name of none.
func (c *coordinator) followRestarts(key workload.Key, e *entry, slot string) {
	if e.followed == slot {
		return
	}
	if e.followed != "" {
		c.troubles.Follow(key.Namespace, e.followed, false)
	}
	if e.followed = slot; slot != "" {
		c.troubles.Follow(key.Namespace, slot, true)
	}
}

// forget drops all that is kept of a workload.
func (c *coordinator) forget(key workload.Key, e *entry) {
	c.latest.Remove(key.Namespace, key.Name)
	c.cache.Pods.Forget(key.Namespace, key.String())
	c.followRestarts(key, e, "")
	c.noteRoom(key, machine.State{})
	c.catalog.Pin(key, e.state.Slots, false)
	if s := c.store.Load(); s != nil && e.state.Phase != "" && !c.commit(s, store.Change{Key: key.String()}) {
		*e = entry{state: machine.State{Phase: machine.Steady}}
		c.queue.AddAfter(key, saveRetry)
		return
	}
	c.entriesMu.Lock()
	defer c.entriesMu.Unlock()
	delete(c.entries, key)
}

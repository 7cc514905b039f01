package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/driver"
)

// restoreReads is enough for a restore that nobody disturbs.
const restoreReads = 22

// restore is `handover restore`.
func (w *world) restore() {
	if !w.marked() {
		return
	}
	w.hold = record.HoldByRestore
	// To a copy that misses the hold, the command is another writer.
	for _, h := range w.hpas {
		h.edited = true
	}
	restore := driver.Restore{Hold: w.hold, Now: func() time.Time { return w.now }, Did: func(a machine.Action) { w.log("restore", a.String()) }}
	if err := restore.Run(context.Background(), &terminal{world: w}); err != nil {
		w.fail("Autoscaling comes back", "restore fails: "+err.Error())
	}
}

// marked says that an HPA is paused, or that an object carries a record.
func (w *world) marked() bool { return w.observe(w.readHPAs()).Marked() }

// terminal is the cluster as a command meets it. Nobody else acts meanwhile.
type terminal struct {
	*world
	reads int
}

func (t *terminal) Read(context.Context, bool) (obs handover.Observation, cachedPods bool, err error) {
	if t.reads++; t.reads > restoreReads {
		return obs, false, errors.New("it does not end")
	}
	obs = t.observe(t.readHPAs())
	obs.Coordinator = ""
	return obs, false, nil
}

func (t *terminal) Apply(_ context.Context, a machine.Action) (driver.Answer, error) {
	if !t.apply(a) {
		return driver.Outdated, errConflict
	}
	return driver.Accepted, nil
}

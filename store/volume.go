package store

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/handover-dev/handover/internal/process/failpoint"
)

// hangSeconds is how long a caller waits for a volume that shows no progress.
// It is above lockWait, so that a locked file is reported as such.
const hangSeconds = 5

var errHung = errors.New("its volume does not answer")

// volume keeps callers out of system calls that may never return. Such a call
// cannot be cancelled, so it is left behind, and no other is made until it
// returns: however long a hang lasts, it costs one goroutine.
//
// Calls of do and afterwards must not overlap.
type volume struct {
	// overdue is closed when the work that was left behind ends.
	overdue  atomic.Pointer[chan struct{}]
	advanced atomic.Bool
}

// advance tells of progress, so that a large file is not taken for a hung one.
func (v *volume) advance() { v.advanced.Store(true) }

func (v *volume) hung() bool {
	overdue := v.overdue.Load()
	if overdue == nil {
		return false
	}
	select {
	case <-*overdue:
		return false
	default:
		return true
	}
}

// do runs work, and says whether it has ended. If not, it may be running still,
// and the caller must not touch what it uses.
func (v *volume) do(work func()) (ended bool) {
	if v.hung() {
		return false
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		failpoint.StoreAccess()
		work()
	}()
	// Ticks are counted, so that a process that was frozen does not blame its volume.
	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	for silent := 0; silent < hangSeconds; {
		select {
		case <-done:
			return true
		case <-seconds.C:
			if silent++; v.advanced.Swap(false) {
				silent = 0
			}
		}
	}
	v.overdue.Store(&done)
	return false
}

// afterwards runs work when what do left behind has ended, and does not wait.
func (v *volume) afterwards(work func()) {
	done := make(chan struct{})
	earlier := v.overdue.Swap(&done)
	go func() {
		defer close(done)
		<-*earlier
		work()
	}()
}

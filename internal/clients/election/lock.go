package election

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const requestGrace = 2 * time.Second

// lock notes when the Lease was last written in this copy's name.
type lock struct {
	resourcelock.Interface
	// timeout bounds each request. The elector sets none while it campaigns, so
	// one request with no answer would keep this copy from ever leading.
	timeout time.Duration
	renewed atomic.Pointer[time.Time]
	// heldByOther says that the Lease, as last read, is not this copy's; lost tells of each such read.
	heldByOther atomic.Bool
	lost        chan struct{}
	// everHeld says that this copy has held the Lease, so a refusal is taken for a passing one.
	everHeld atomic.Bool
	refused  func(error)
	taken    func()
}

// bound lets a request outlast its caller a little. A renewal that is cut off at shutdown
// may still land, and make the release fail; the elector also logs it as an error.
func (l *lock) bound(caller context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), l.timeout)
	stop := context.AfterFunc(caller, func() { time.AfterFunc(requestGrace, cancel) })
	return ctx, func() { stop(); cancel() }
}

func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := l.bound(ctx)
	defer cancel()
	record, raw, err := l.Interface.Get(ctx)
	if err == nil {
		l.heldByOther.Store(record.HolderIdentity != l.Identity())
	}
	if err == nil && l.heldByOther.Load() {
		l.renewed.Store(nil)
		select {
		case l.lost <- struct{}{}:
		default:
		}
		if record.HolderIdentity != "" {
			l.taken()
		}
	}
	l.check(err, apierrors.IsForbidden(err))
	return record, raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := l.write(ctx, record, l.Interface.Create)
	l.check(err, apierrors.IsForbidden(err) || apierrors.IsNotFound(err))
	return err
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	// The elector releases whatever Lease it has just read, going by an older look
	// at the holder. A copy that wakes late would free its successor's.
	if record.HolderIdentity == "" && l.heldByOther.Load() {
		return nil
	}
	err := l.write(ctx, record, l.Interface.Update)
	l.check(err, apierrors.IsForbidden(err))
	return err
}

func (l *lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	ctx, cancel := l.bound(ctx)
	defer cancel()
	began, ours := time.Now(), record.HolderIdentity == l.Identity()
	if !ours {
		l.renewed.Store(nil)
	}
	err := write(ctx, record)
	if err == nil && ours {
		l.renewed.Store(&began)
		l.heldByOther.Store(false)
		l.everHeld.Store(true)
	}
	return err
}

func (l *lock) check(err error, refusal bool) {
	if refusal && !l.everHeld.Load() {
		l.refused(fmt.Errorf("cannot use the Lease %s: %w; grant it, or set --leader-elect-namespace or --leader-elect=false", l.Describe(), err))
	}
}

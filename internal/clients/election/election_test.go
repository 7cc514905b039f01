package election

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// memoryLease refuses a write that rests on an old read, as the API server does.
type memoryLease struct {
	resourcelock.Interface
	mu     sync.Mutex
	record resourcelock.LeaderElectionRecord
	stale  bool
	// latency is how long a write takes, and cutOff says that its caller did not wait.
	latency time.Duration
	cutOff  bool
}

func (l *memoryLease) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stale = false
	return new(l.record), []byte(l.record.HolderIdentity), nil
}

func (l *memoryLease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	select {
	case <-time.After(l.latency):
	case <-ctx.Done():
		l.cutOff = true
		return ctx.Err()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stale {
		return errors.New("conflict")
	}
	l.record = record
	return nil
}

func (l *memoryLease) giveTo(holder string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record.HolderIdentity, l.stale = holder, true
}

func TestATermEndsAtTheFirstSightOfAnotherHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const duration, renewEvery = 15 * time.Second, 2 * time.Second
		e := New(&kubernetes.Clientset{}, "shop", "handover", Holder{}, duration)
		lease := &memoryLease{Interface: e.lock.Interface}
		e.lock.Interface = lease

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		err := e.Run(ctx, Callbacks{Standby: func() {}, Lead: func(term context.Context) {
			defer stop()
			synctest.Wait()
			lease.giveTo("successor")
			taken := time.Now()
			<-term.Done()
			if led := time.Since(taken); led > renewEvery || e.Remaining() > 0 {
				t.Errorf("it led for %s more, and may still write for %s", led, e.Remaining())
			}
		}})
		if err != nil || lease.record.HolderIdentity != "successor" {
			t.Errorf("the Lease ends with %q: %v", lease.record.HolderIdentity, err)
		}
	})
}

func TestAShutdownLetsARenewalFinishAndThenReleases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := New(&kubernetes.Clientset{}, "shop", "handover", Holder{}, 15*time.Second)
		lease := &memoryLease{Interface: e.lock.Interface, latency: time.Second}
		e.lock.Interface = lease

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		err := e.Run(ctx, Callbacks{Standby: func() {}, Lead: func(context.Context) {
			// The first renewal follows the win at once.
			synctest.Wait()
			stop()
		}})
		if err != nil || lease.cutOff || lease.record.HolderIdentity != "" {
			t.Errorf("a write was cut off (%t), or the Lease ends with %q: %v", lease.cutOff, lease.record.HolderIdentity, err)
		}
	})
}

package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

func mustHang(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, errHung) {
		t.Errorf("%s: got %v, want a hang", what, err)
	}
}

// It is not parallel, since it counts goroutines.
func TestAHungCommitHoldsNoCaller(t *testing.T) {
	s := open(t, t.TempDir())
	// bbolt allows one writer, so a commit waits for this one as it would for a disk.
	rival, err := s.file.db.Begin(true)
	must(t, err)
	change := numbered("shop/web", 1)
	mustHang(t, "the first save", s.Save(change))
	change.State.Request = "changed after Save returned"

	before := runtime.NumGoroutine()
	for i := range 1000 {
		mustHang(t, "a later save", s.Save(numbered("shop/other", i)))
		_, err := s.History("shop/web")
		mustHang(t, "History", err)
	}
	mustHang(t, "Health", s.Health().Err)
	if after := runtime.NumGoroutine(); after > before || s.queue != nil {
		t.Errorf("goroutines went from %d to %d, and the queue is %v", before, after, s.queue)
	}
	mustHang(t, "Close", s.Close())

	must(t, rival.Rollback())
	<-*s.volume.overdue.Load()
	s = s.reopen(t)
	same(t, "states", s.states, map[string]machine.State{"shop/web": {Request: "1"}})
	change.Transitions = append(change.Transitions, machine.Transition{N: 2})
	must(t, s.Save(change))
	same(t, "the history after saving again", s.history(t, "shop/web"), change.Transitions)
}

func TestAHungOpenGivesAStoreThatRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, answer := t.TempDir(), make(chan struct{})
		must(t, os.WriteFile(filepath.Join(dir, fileName), []byte("damaged"), 0o600))
		s, _, err := Open(dir, func(string, error) { <-answer })
		must(t, err)
		mustHang(t, "Health", s.Health().Err)
		mustHang(t, "Save", s.Save(numbered("shop/web", 1)))

		close(answer)
		synctest.Wait()
		same(t, "files begun", s.Health().Files, 1)
		must(t, errors.Join(s.Health().Err, s.Save(numbered("shop/web", 1)), s.Close()))
	})
}

func TestSlowWorkThatAdvancesIsNoHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var v volume
		var working sync.WaitGroup
		defer working.Wait()
		working.Add(1)
		same(t, "ended", v.do(func() {
			defer working.Done()
			for range 20 {
				time.Sleep(3 * time.Second)
				v.advance()
			}
		}), true)
	})
}

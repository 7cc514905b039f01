// Package store keeps each workload's state and history in one bbolt file.
//
// The file is a convenience: the record in the cluster is what finishes a
// handover. So a damaged file is set aside, and a failing disk is reported and
// tried again, while the caller goes on from memory. A disk that hangs counts as
// failing: no call waits more than a few seconds for one that makes no progress.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/process/failpoint"
)

// Errors that Open wraps.
var (
	errLocked = errors.New("another process holds it")
	errNewer  = errors.New("a later release wrote it")
)

const (
	fileName = "handover.db"
	// reopenGap keeps a failing disk from being tried on every save.
	reopenGap = time.Second
)

// Change is one workload's new state, with the transitions that led to it.
type Change struct {
	Key string
	// State is nil to delete the workload and its history.
	State       *fsm.State
	Transitions []fsm.Transition
}

// Health says whether the store works, and what has happened to its file.
type Health struct {
	// Err is why the last commit failed, or that the volume hangs, or nil.
	Err error
	// SetAside counts the damaged files that this process moved away.
	SetAside int
	// Files counts the files that were begun. When it rises, what was saved
	// before is gone, and the caller should save it again.
	Files int
	// Bytes is the size of the file.
	Bytes int64
}

// Store is safe for use by many goroutines.
type Store struct {
	path string
	// damaged hears of each file that is set aside.
	damaged func(aside string, cause error)
	health  atomic.Pointer[Health]

	queueMu sync.Mutex
	queue   *batch

	// mu gives callers their turn on the volume.
	mu     sync.Mutex
	volume volume
	closed bool

	// These belong to the work that runs on the volume.
	file     *file
	failedAt time.Time
}

// batch is the changes that share a commit. Unlike bbolt's own batches it adds
// no delay for a lone writer.
type batch struct {
	changes []encodedChange
	done    bool
	err     error
}

// Open opens the store in a folder, and returns the states by key. On a full or
// hung disk it returns no states, and a store that is unhealthy until that ends.
//
// Unless it is nil, damaged hears of each file that is set aside, on another
// goroutine. The newest three such files are kept.
func Open(dir string, damaged func(aside string, cause error)) (*Store, map[string]fsm.State, error) {
	s := &Store{path: filepath.Join(dir, fileName), damaged: damaged}
	s.health.Store(&Health{})
	var states map[string]fsm.State
	var err error
	ended := s.volume.do(func() {
		states, err = s.open()
		s.report(func(h *Health) { h.Err = err })
	})
	switch {
	case !ended || noRoom(err):
		return s, nil, nil
	case err != nil:
		return nil, nil, err
	}
	return s, states, nil
}

func (s *Store) named(err error) error { return fmt.Errorf("store %s: %w", s.path, err) }

// noRoom also goes by the text, since bbolt does not wrap the errors of growing a file.
func noRoom(err error) bool {
	return err != nil && slices.ContainsFunc([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}, func(full syscall.Errno) bool {
		return errors.Is(err, full) || strings.HasSuffix(err.Error(), full.Error())
	})
}

func (s *Store) open() (states map[string]fsm.State, err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	s.file, states, err = openFile(s.path, s.volume.advance)
	if errors.Is(err, errDamaged) {
		aside, renameErr := setAside(s.path)
		if renameErr != nil {
			return nil, fmt.Errorf("store: cannot set the damaged file aside: %w", renameErr)
		}
		s.report(func(h *Health) { h.SetAside++ })
		if s.damaged != nil {
			s.damaged(aside, err)
		}
		s.file, states, err = openFile(s.path, s.volume.advance)
	}
	if err != nil {
		return nil, s.named(err)
	}
	s.report(func(h *Health) { h.Files++; h.Bytes = s.file.size() })
	return states, nil
}

func (s *Store) report(change func(*Health)) {
	health := *s.health.Load()
	change(&health)
	s.health.Store(&health)
}

// Health never waits for the disk.
func (s *Store) Health() Health {
	// Asked first, since work that ends has reported by then.
	hung := s.volume.hung()
	health := *s.health.Load()
	if hung {
		health.Err = s.named(errHung)
	}
	return health
}

// Save returns when the change is on disk. A change that fails on a hung volume
// may still get there, and is safe to save again: transitions up to the last one
// that the history has are left out.
func (s *Store) Save(change Change) error {
	encoded, err := encodeChange(change)
	if err != nil {
		return s.named(err)
	}
	s.queueMu.Lock()
	if s.queue == nil {
		s.queue = &batch{}
	}
	b := s.queue
	b.changes = append(b.changes, encoded)
	s.queueMu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if !b.done {
		s.queueMu.Lock()
		s.queue = nil
		s.queueMu.Unlock()
		b.done, b.err = true, s.attempt(func() error {
			err := s.commit(b.changes)
			s.report(func(h *Health) { h.Err, h.Bytes = err, s.file.size() })
			return err
		})
	}
	return b.err
}

// attempt gives the error of work on the volume, or says that it hangs. The caller holds mu.
func (s *Store) attempt(work func() error) error {
	if s.closed {
		return s.named(os.ErrClosed)
	}
	var err error
	if !s.volume.do(func() { err = work() }) {
		return s.named(errHung)
	}
	return err
}

func (s *Store) commit(changes []encodedChange) error {
	if s.file != nil && !s.file.inPlace() {
		s.drop()
	}
	if s.file == nil {
		if err := s.health.Load().Err; err != nil && time.Since(s.failedAt) < reopenGap {
			return err
		}
		if _, err := s.open(); err != nil {
			s.failedAt = time.Now()
			return err
		}
	}
	failpoint.StoreWrite()
	err := s.file.write(changes)
	failpoint.StoreWrite()
	if errors.Is(err, errDamaged) {
		s.drop()
	}
	if err != nil {
		return s.named(err)
	}
	return nil
}

func (s *Store) drop() {
	s.file.abandon()
	s.file = nil
}

// History returns a workload's last transitions, oldest first.
func (s *Store) History(key string) ([]fsm.Transition, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var transitions []fsm.Transition
	if err := s.attempt(func() (err error) {
		if s.file == nil {
			return fmt.Errorf("store %s is not open", s.path)
		}
		transitions, err = s.file.history(key)
		return err
	}); err != nil {
		return nil, err
	}
	return transitions, nil
}

// Close releases the file. No Save may follow. If the volume hangs, Close says
// so, and the file is released when it answers again.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	err := s.attempt(s.release)
	if s.closed = true; errors.Is(err, errHung) {
		s.volume.afterwards(func() { _ = s.release() }) // nobody is left to tell
	}
	return err
}

func (s *Store) release() error {
	if s.file == nil {
		return nil
	}
	if s.file.broken {
		s.drop()
		return nil
	}
	return s.file.db.Close()
}

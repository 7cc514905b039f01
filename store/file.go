package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// lockWait outlasts the exit of a process that was just killed.
const lockWait = 2 * time.Second

var errDamaged = errors.New("the file is damaged")

// file is an open bbolt file whose every record has been checked.
type file struct {
	db     *bolt.DB
	handle *os.File
	path   string
	info   os.FileInfo
	// broken says that bbolt panicked, and may still hold its own locks.
	broken bool
}

// guard turns what damage does to bbolt, a panic or a fault in its memory map,
// into an error.
func (f *file) guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			f.broken, err = true, fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return work()
}

// openFile calls advance for each page and record that it has checked.
func openFile(path string, advance func()) (*file, map[string]machine.State, error) {
	states := map[string]machine.State{}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if err := create(path); err != nil {
			return nil, nil, err
		}
	case err != nil:
		return nil, nil, err
	case info.Size() == 0:
		return nil, nil, fmt.Errorf("%w: it is empty", errDamaged)
	default:
		// Read-only first, so that a file we refuse stays as it is.
		probe, err := connect(path, true)
		if err != nil {
			return nil, nil, err
		}
		err = probe.guard(func() error {
			if err := checkPages(probe.handle, uint64(probe.info.Size()), uint64(probe.db.Info().PageSize), advance); err != nil {
				return err
			}
			return probe.db.View(func(tx *bolt.Tx) error { return readAll(tx, states, advance) })
		})
		probe.abandon()
		if err != nil {
			return nil, nil, err
		}
	}
	f, err := connect(path, false)
	return f, states, err
}

// create links a whole file into place, so that neither a crash nor a full disk
// leaves half of one, and a rival's file is never replaced.
func create(path string) error {
	draft := path + ".new"
	f, err := connect(draft, false)
	if err == nil {
		err = errors.Join(f.db.Update(initialise), f.db.Close())
	}
	if errors.Is(err, errLocked) {
		return err
	}
	if err == nil {
		if err = os.Link(draft, path); errors.Is(err, fs.ErrExist) {
			err = nil
		} else if err != nil {
			err = os.Rename(draft, path) // some volumes have no hard links
		}
	}
	_ = os.Remove(draft)
	if errors.Is(err, errDamaged) {
		if _, left := os.Stat(draft); left != nil {
			return create(path) // the draft was left by a crash
		}
	}
	return err
}

func connect(path string, readOnly bool) (*file, error) {
	f := &file{path: path}
	err := f.guard(func() (err error) {
		f.db, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout: lockWait, ReadOnly: readOnly,
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				f.handle, err = os.OpenFile(name, flag, mode)
				return f.handle, err
			},
		})
		return err
	})
	var system syscall.Errno
	switch {
	case err == nil:
		f.info, err = f.handle.Stat()
		return f, err
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("locked: %w; stop that one, or give this one its own --state-dir", errLocked)
	case f.broken:
		f.abandon()
		return nil, err
	case errors.As(err, &system):
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", errDamaged, err)
}

// abandon lets go of the file, whatever state bbolt is in.
func (f *file) abandon() {
	if !f.broken {
		_ = f.db.Close()
	} else if f.handle != nil {
		unlock(f.handle)
		_ = f.handle.Close()
	}
}

// inPlace says that the file has not been deleted, replaced, cut short or found damaged.
func (f *file) inPlace() bool {
	info, err := os.Stat(f.path)
	return !f.broken && err == nil && os.SameFile(info, f.info) && info.Size() >= f.info.Size()
}

func (f *file) size() int64 {
	if f == nil {
		return 0
	}
	info, err := f.handle.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (f *file) write(changes []encodedChange) error {
	// bbolt never shrinks a file, so inPlace can tell that someone else did.
	defer func() {
		if info, err := f.handle.Stat(); err == nil && info.Size() > f.info.Size() {
			f.info = info
		}
	}()
	return f.guard(func() error {
		return f.db.Update(func(tx *bolt.Tx) error {
			for _, change := range changes {
				if err := put(tx, change); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (f *file) history(key string) (transitions []machine.Transition, err error) {
	if f.broken {
		return nil, errDamaged
	}
	err = f.guard(func() error {
		return f.db.View(func(tx *bolt.Tx) error {
			transitions, err = readHistory(tx, key)
			return err
		})
	})
	return transitions, err
}

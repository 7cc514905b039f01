package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// opened is a store, with what it said of itself.
type opened struct {
	*Store
	states map[string]machine.State
	aside  []string
}

func open(t *testing.T, dir string) *opened {
	t.Helper()
	o := &opened{}
	var err error
	o.Store, o.states, err = Open(dir, func(aside string, _ error) { o.aside = append(o.aside, aside) })
	must(t, err)
	t.Cleanup(func() { must(t, o.Close()) })
	return o
}

func (o *opened) reopen(t *testing.T) *opened {
	t.Helper()
	must(t, o.Close())
	return open(t, filepath.Dir(o.path))
}

func (o *opened) history(t *testing.T, key string) []machine.Transition {
	t.Helper()
	transitions, err := o.History(key)
	must(t, err)
	return transitions
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func numbered(key string, n int) Change {
	return Change{Key: key, State: &machine.State{Request: strconv.Itoa(n)}, Transitions: []machine.Transition{{N: int32(n)}}}
}

func TestRoundTrip(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "not", "there"))
	full := fullChange()
	// One key begins with the other.
	must(t, errors.Join(s.Save(full), s.Save(numbered(full.Key+"2", 7))))
	s = s.reopen(t)
	same(t, "states", s.states, map[string]machine.State{full.Key: *full.State, full.Key + "2": {Request: "7"}})
	same(t, "history", s.history(t, full.Key), full.Transitions)

	must(t, s.Save(Change{Key: full.Key}))
	s = s.reopen(t)
	same(t, "states after a delete", s.states, map[string]machine.State{full.Key + "2": {Request: "7"}})
	same(t, "the deleted history", s.history(t, full.Key), []machine.Transition{})
	same(t, "the other history", s.history(t, full.Key+"2"), []machine.Transition{{N: 7}})
}

func TestHistoryAndFileStayBounded(t *testing.T) {
	const saves, workloads = 3000, 3
	s := open(t, t.TempDir())
	s.file.db.NoSync = true
	for i := range saves {
		must(t, s.Save(numbered(fmt.Sprint("shop/", i%workloads), i)))
	}
	if size := s.Health().Bytes; size == 0 || size > int64(64*os.Getpagesize()) {
		t.Errorf("the file has %d bytes", size)
	}
	var want []machine.Transition
	for i := saves - workloads*historyLength; i < saves; i += workloads {
		want = append(want, machine.Transition{N: int32(i)})
	}
	same(t, "history", s.reopen(t).history(t, "shop/0"), want)
}

func TestConcurrentSaves(t *testing.T) {
	const writers, saves = 16, 20
	s := open(t, t.TempDir())
	want := map[string]machine.State{}
	var running sync.WaitGroup
	for writer := range writers {
		key := fmt.Sprint("shop/", writer)
		want[key] = machine.State{Request: strconv.Itoa(saves - 1)}
		running.Go(func() {
			for i := range saves {
				saveErr := s.Save(numbered(key, i))
				history, err := s.History(key)
				if err := errors.Join(saveErr, err, s.Health().Err); err != nil || len(history) != i+1 {
					t.Errorf("%s has %d transitions after save %d: %v", key, len(history), i+1, err)
				}
			}
		})
	}
	running.Wait()
	same(t, "states", s.reopen(t).states, want)
}

func TestLockedStoreIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := open(t, dir)
	if _, _, err := Open(dir, nil); !errors.Is(err, errLocked) {
		t.Fatalf("got %v, want errLocked", err)
	}
	must(t, first.Save(numbered("shop/web", 1)))
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, s.file.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(tx.DeleteBucket(bucketStates), tx.Bucket(bucketMeta).Put(keyVersion, []byte(strconv.Itoa(formatVersion+1))))
	}))
	must(t, s.Close())
	before := read(t, s.path)
	if _, _, err := Open(filepath.Dir(s.path), nil); !errors.Is(err, errNewer) {
		t.Fatalf("got %v, want errNewer", err)
	}
	same(t, "the file", read(t, s.path), before)
}

func TestDraftLeftByACrash(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, fileName+".new"), []byte("half a file"), 0o600))
	s := open(t, dir)
	must(t, s.Save(numbered("shop/web", 1)))
	same(t, "states", s.reopen(t).states, map[string]machine.State{"shop/web": {Request: "1"}})
}

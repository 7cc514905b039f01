package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// specimen is a sound file with pages of every kind.
type specimen struct {
	data []byte
	// first is the offset of the first page of each kind.
	first  map[string]int
	states map[string]machine.State
}

func fill(t *testing.T, s *opened) {
	t.Helper()
	s.file.db.NoSync = true
	for i := range 60 {
		must(t, s.Save(numbered(fmt.Sprint("shop/", i%30), i)))
	}
}

func newSpecimen(t *testing.T) specimen {
	s := open(t, t.TempDir())
	fill(t, s)
	s = s.reopen(t)
	sound := specimen{data: read(t, s.path), first: map[string]int{}, states: s.states}
	must(t, s.file.db.View(func(tx *bolt.Tx) error {
		for id := 0; ; id++ {
			page, err := tx.Page(id)
			if page == nil {
				return err
			}
			if _, seen := sound.first[page.Type]; !seen {
				sound.first[page.Type] = id * os.Getpagesize()
			}
		}
	}))
	for _, kind := range []string{"meta", "freelist", "branch", "leaf"} {
		if _, found := sound.first[kind]; !found {
			t.Fatalf("the specimen has no %s page", kind)
		}
	}
	return sound
}

func (s specimen) flipped(offset int) []byte {
	data := bytes.Clone(s.data)
	data[offset] ^= 0x04
	return data
}

func openData(t *testing.T, data []byte) *opened {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, fileName), data, 0o600))
	return open(t, dir)
}

func TestDamagedFileIsSetAside(t *testing.T) {
	sound, pageSize := newSpecimen(t), os.Getpagesize()
	for name, data := range map[string][]byte{
		"zero length":         {},
		"cut in a meta page":  sound.data[:100],
		"cut after the metas": sound.data[:2*pageSize],
		"cut in the data":     sound.data[:5*pageSize],
		"zeroed":              make([]byte, len(sound.data)),
		"not a database":      bytes.Repeat([]byte("text\n"), 9000),
		"a value":             bytes.ReplaceAll(sound.data, []byte(`"request":"59"`), []byte(`"request":"58"`)),
		"a key":               bytes.ReplaceAll(sound.data, []byte("shop/29"), []byte("shop/2x")),
		"the first meta":      sound.flipped(pageHeader + 20),
		"the second meta":     sound.flipped(pageSize + pageHeader + 20),
		"a leaf's kind":       sound.flipped(sound.first["leaf"] + 8),
		"a leaf's count":      sound.flipped(sound.first["leaf"] + 10),
		"a leaf's overflow":   sound.flipped(sound.first["leaf"] + 15),
		"a branch's child":    sound.flipped(sound.first["branch"] + pageHeader + 8),
		"the freelist's kind": sound.flipped(sound.first["freelist"] + 8),
		"the freelist's size": sound.flipped(sound.first["freelist"] + 10),
		"a free page's id":    sound.flipped(sound.first["freelist"] + pageHeader),
	} {
		t.Run(name, func(t *testing.T) {
			s := openData(t, data)
			same(t, "files set aside", [2]int{len(s.aside), s.Health().SetAside}, [2]int{1, 1})
			same(t, "states", len(s.states), 0)
			must(t, s.Save(numbered("shop/web", 1)))
			same(t, "states of the new file", s.reopen(t).states, map[string]machine.State{"shop/web": {Request: "1"}})
			if !bytes.Equal(read(t, s.aside[0]), data) {
				t.Error("the damaged file was changed")
			}
		})
	}
}

func TestNoFlipInAPageHeadIsMisread(t *testing.T) {
	sound := newSpecimen(t)
	path := filepath.Join(t.TempDir(), fileName)
	for kind, start := range sound.first {
		for offset := range pageHeader + 4*elementSize {
			must(t, os.WriteFile(path, sound.flipped(start+offset), 0o600))
			f, states, err := openFile(path, func() {})
			if !errors.Is(err, errDamaged) {
				must(t, err)
				f.abandon()
				same(t, fmt.Sprintf("states with byte %d of a %s page flipped", offset, kind), states, sound.states)
			}
		}
	}
}

func TestTheNewestThreeDamagedFilesAreKept(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "[a]")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, asidePrefix+"0-for-support"), []byte("the user's"), 0o600))
	for _, text := range []string{"first", "second", "third", "fourth", "fifth"} {
		must(t, os.WriteFile(filepath.Join(dir, fileName), []byte(text), 0o600))
		s, _, err := Open(dir, nil)
		must(t, err)
		must(t, s.Close())
	}
	entries, err := os.ReadDir(dir)
	must(t, err)
	var kept []string
	for _, entry := range entries[1:] {
		kept = append(kept, string(read(t, filepath.Join(dir, entry.Name()))))
	}
	same(t, "the files beside the store", kept, []string{"the user's", "third", "fourth", "fifth"})
}

func TestHarmWhileOpen(t *testing.T) {
	for name, c := range map[string]struct {
		harm  func(path string) error
		aside int
	}{
		"deleted":        {os.Remove, 0},
		"folder deleted": {func(path string) error { return os.RemoveAll(filepath.Dir(path)) }, 0},
		"emptied":        {func(path string) error { return os.Truncate(path, 0) }, 1},
		"cut short":      {func(path string) error { return os.Truncate(path, int64(3*os.Getpagesize())) }, 1},
	} {
		for _, readFirst := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, read first %t", name, readFirst), func(t *testing.T) {
				s := open(t, t.TempDir())
				fill(t, s)
				must(t, c.harm(s.path))
				if readFirst {
					if _, err := s.History("shop/1"); errors.Is(err, errDamaged) != (c.aside > 0) {
						t.Errorf("History: %v", err)
					}
				}
				must(t, s.Save(numbered("shop/web", 1)))
				health := s.Health()
				same(t, "files begun and set aside", [2]int{health.Files, health.SetAside}, [2]int{2, c.aside})
				same(t, "states", s.reopen(t).states, map[string]machine.State{"shop/web": {Request: "1"}})
			})
		}
	}
}

func TestCloseAfterAFault(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, os.Truncate(s.path, 0))
	if _, err := s.History("shop/web"); !errors.Is(err, errDamaged) {
		t.Errorf("got %v, want damage", err)
	}
	same(t, "files set aside", len(s.reopen(t).aside), 1)
}

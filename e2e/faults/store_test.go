//go:build e2e

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func storeFile(c *scenario.Coordinator) string { return filepath.Join(c.StateDir, "handover.db") }

func (s *story) read(path string) []byte {
	s.Helper()
	content, err := os.ReadFile(path)
	s.Must(err)
	return content
}

// setAside checks that the copy kept exactly those damaged files, and says so.
func (s *story) setAside(c *scenario.Coordinator, want ...[]byte) {
	s.Helper()
	c.AwaitMetric(float64(len(want)), "handover_store_set_aside_total")
	files, err := filepath.Glob(storeFile(c) + ".*")
	s.Must(err)
	if len(files) != len(want) {
		s.Fatalf("beside the store are %q, and %d files were damaged", files, len(want))
	}
	for i, file := range files {
		if !bytes.Equal(s.read(file), want[i]) {
			s.Errorf("%s is not the damaged file, byte for byte", file)
		}
		c.AwaitLog(file)
	}
}

// remembersTheEnd checks that the store is in use, by what a restart still knows.
func (s *story) remembersTheEnd(c *scenario.Coordinator) {
	s.Helper()
	c.AwaitMetric(1, "handover_store_healthy")
	c.Restart()
	if last := c.AwaitSeen(s.web).Last; last == nil || last.Outcome != record.Completed {
		s.Errorf("after a restart the last handover is %+v", last)
	}
}

func TestADamagedStoreIsSetAside(t *testing.T) {
	t.Parallel()
	page := os.Getpagesize()
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":     func([]byte) []byte { return nil },
		"cut short":   func(file []byte) []byte { return file[:3*page] },
		"overwritten": func(file []byte) []byte { return bytes.Repeat([]byte{0xa5}, len(file)) },
		"only its meta pages left": func(file []byte) []byte {
			return append(file[:2*page], bytes.Repeat([]byte{0xff}, len(file)-2*page)...)
		},
		"one digit changed": func(file []byte) []byte { return bytes.ReplaceAll(file, []byte(`"n":3`), []byte(`"n":9`)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.LoneHPA)
			handover := s.run(scenario.RunOptions{})
			s.midway(handover)

			handover.Kill()
			damaged := damage(s.read(storeFile(handover)))
			s.Must(os.WriteFile(storeFile(handover), damaged, 0o600))
			handover.Start()
			s.awaitMidway(handover)
			s.savedTheOriginal(s.finish(handover), blue)
			s.setAside(handover, damaged)
			s.remembersTheEnd(handover)
		})
	}
}

func TestAStoreLostUnderARunningCopyIsMadeAnew(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.HPAPerSlot)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)

	s.Must(os.RemoveAll(handover.StateDir))
	s.finish(handover)
	s.setAside(handover)
	s.remembersTheEnd(handover)
}

func TestAStoreCutShortUnderARunningCopyIsSetAside(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)

	s.Must(os.Truncate(storeFile(handover), int64(3*os.Getpagesize())))
	damaged := s.read(storeFile(handover))
	s.finish(handover)
	s.setAside(handover, damaged)
	s.remembersTheEnd(handover)
}

// refuses checks that a copy will not start on its store, says why in one line, and touches nothing.
func (s *story) refuses(c *scenario.Coordinator, says ...string) {
	s.Helper()
	before := s.read(storeFile(c))
	c.Proxy = s.Proxy()
	writes := c.Proxy.Inject(proxy.Writes, count())
	result := s.Exec(nil, c.Args()...)
	if result.Code != 1 || strings.Count(result.Stderr, "\n") != 1 || writes.Hits() > 0 {
		s.Errorf("want exit code 1, one line and no write; got %d writes and %+v", writes.Hits(), result)
	}
	mustContain(s, result.Stderr, append(says, storeFile(c))...)
	files, err := os.ReadDir(c.StateDir)
	s.Must(err)
	if len(files) != 1 || !bytes.Equal(before, s.read(storeFile(c))) {
		s.Errorf("the store was touched; its folder has %v", files)
	}
}

func TestALockedStoreIsLeftToItsHolder(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)

	s.refuses(s.Coordinator(scenario.RunOptions{StateDir: handover.StateDir}), "another process holds it", "--state-dir")
	s.finish(handover)
	s.remembersTheEnd(handover)
}

func TestAStoreOfANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)
	handover.Stop()

	db, err := bolt.Open(storeFile(handover), 0o600, nil)
	s.Must(err)
	s.Must(errors.Join(db.Update(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("meta")).Put([]byte("version"), []byte("999"))
	}), db.Close()))
	s.refuses(handover, "format 999", "use another --state-dir")

	handover.LoseStore()
	handover.Start()
	s.finish(handover)
}

// A limit on the size of files stands in for a full disk: it needs no root, and can be lifted.
// It cuts the log short too, as a full disk would.
func needPrlimit(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("prlimit"); err != nil {
		t.Fatal("a full disk is simulated with prlimit: install util-linux")
	}
}

func (s *story) limitFiles(c *scenario.Coordinator, size string) {
	s.Helper()
	if out, err := exec.Command("prlimit", "--pid", strconv.Itoa(c.Process().PID()), "--fsize="+size+":").CombinedOutput(); err != nil {
		s.Fatalf("prlimit: %v: %s", err, out)
	}
}

const storeFails = "Cannot save"

// awaitRecovery checks that the log, the metric and status all tell that saves work again.
func (s *story) awaitRecovery(c *scenario.Coordinator) {
	s.Helper()
	c.AwaitLog("the store works again")
	c.AwaitMetric(1, "handover_store_healthy")
	if shown := c.Do("status"); strings.Contains(shown, storeFails) {
		s.Errorf("the store works again, and status says:\n%s", shown)
	}
}

// finishOnAFullDisk ends the handover from memory, and then makes room.
func (s *story) finishOnAFullDisk(c *scenario.Coordinator) {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, nil)
	// The log is full too, so it cannot tell that this Event is still to come.
	s.AwaitEvent("HandoverCompleted", "green")
	s.finish(c)
	if s.gauge(c, "handover_store_healthy") != 0 {
		s.Error("the disk is full, and the store shows as healthy")
	}
	mustContain(s, c.Do("status"), storeFails, "file too large")
	s.limitFiles(c, "unlimited")
	s.awaitRecovery(c)
	s.setAside(c)
	s.remembersTheEnd(c)
}

func TestADiskThatFillsUpStopsNoHandover(t *testing.T) {
	t.Parallel()
	needPrlimit(t)
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)

	s.limitFiles(handover, "0")
	s.finishOnAFullDisk(handover)
}

func TestAStartOnAFullDiskFinishesTheHandover(t *testing.T) {
	t.Parallel()
	needPrlimit(t)
	// bbolt begins a file with four pages, and grows it at the first commit.
	for name, pages := range map[string]int{"no room for a file": 2, "no room to grow": 5} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.LoneHPA)
			handover := s.run(scenario.RunOptions{})
			s.midway(handover)

			handover.Kill()
			handover.LoseStore()
			handover.StartUnder("prlimit", fmt.Sprintf("--fsize=%d:", pages*os.Getpagesize()))
			s.finishOnAFullDisk(handover)
		})
	}
}

func (s *story) timestamps(c *scenario.Coordinator) [3]float64 {
	s.Helper()
	return [3]float64{s.gauge(c, phaseStart), s.gauge(c, lastProgress), s.gauge(c, pauseStart)}
}

func TestTimestampsOutliveARestart(t *testing.T) {
	t.Parallel()
	// With election, the new process stands by until the Lease of the killed one expires.
	for name, options := range map[string]scenario.RunOptions{"alone": {}, "with election": elected()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.LoneHPA)
			handover := s.run(options)
			s.midway(handover)
			before := s.timestamps(handover)

			handover.Restart()
			s.awaitMidway(handover)
			if after := s.timestamps(handover); after != before {
				t.Errorf("phase start, last progress and pause start were %.3f, and are %.3f", before, after)
			}
			s.finish(handover)
			handover.AwaitNoMetric(pauseStart)
		})
	}
}

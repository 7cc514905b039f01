//go:build e2e

package faults

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	blue  = scenario.Blue
	green = scenario.Green

	// Three replicas with a surge of two is the smallest handover that takes two steps, and that
	// needs a floor above the HPA's own minimum.
	replicas = 3
	surge    = 2
	usersMin = 2

	// patience outlasts an expired Lease and an informer's back-off on a busy machine.
	patience = 90 * time.Second

	phaseStart   = "handover_workload_phase_start_timestamp_seconds"
	lastProgress = "handover_workload_last_progress_timestamp_seconds"
	pauseStart   = "handover_workload_pause_start_timestamp_seconds"
)

var layouts = []scenario.Layout{scenario.LoneHPA, scenario.HPAPerSlot, scenario.NoHPA}

var mustContain = scenario.MustContain

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// story is a scenario with one workload, and a mark from before its first release.
type story struct {
	*scenario.Scenario
	web  *scenario.Pair
	mark checks.Mark
}

func newStory(t *testing.T, layout scenario.Layout) *story {
	t.Helper()
	return storyIn(scenario.New(t), "", layout)
}

func storyIn(s *scenario.Scenario, name string, layout scenario.Layout) *story {
	s.Helper()
	s.Patience = patience
	web := s.Pair(scenario.PairOptions{Name: name, Layout: layout, Replicas: replicas, Annotations: map[string]string{"handover.dev/max-surge": "2"}})
	return &story{Scenario: s, web: web, mark: web.Mark()}
}

// run starts a copy behind a proxy of its own, and waits until it has seen the workload.
func (s *story) run(options scenario.RunOptions) *scenario.Coordinator {
	s.Helper()
	options.Proxy = s.Proxy()
	c := s.Run(options)
	c.AwaitSeen(s.web)
	return c
}

// midway releases shop:2 on green and keeps its pods from getting ready. That leaves the HPAs
// paused and more pods than N, with nothing to write or store until finish.
func (s *story) midway(c *scenario.Coordinator) status.Workload {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	s.web.Release(green, "shop:2")
	return s.awaitMidway(c)
}

func (s *story) awaitMidway(c *scenario.Coordinator) status.Workload {
	s.Helper()
	w := c.AwaitStatus(s.web, "to wait for green's pods", func(w status.Workload) bool {
		return w.Phase == machine.Transferring && w.Slots[green].Desired == surge
	})
	if h := w.Handover; h.N != replicas || h.To != s.web.Slots[green] {
		s.Fatalf("the handover is %+v, not one of %d replicas to green", h, replicas)
	}
	return w
}

// finish lets a handover to green end, and checks the guarantees.
func (s *story) finish(c *scenario.Coordinator) checks.History {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, nil)
	c.AwaitStatus(s.web, "to rest on green", s.restsOn(green))
	return s.holds(c, green, "shop:2")
}

// restsOn does not ask for the last ending, which a copy that lost its store may not know.
func (s *story) restsOn(slot scenario.Slot) func(status.Workload) bool {
	return func(w status.Workload) bool {
		return w.Phase == machine.Steady && w.Active == s.web.Slots[slot] && w.Slots[1-slot].Desired == 0
	}
}

// holds checks the counts at the end, and the guarantees since the mark.
func (s *story) holds(c *scenario.Coordinator, on scenario.Slot, releases ...string) checks.History {
	s.Helper()
	s.web.AwaitAllOn(on, replicas)
	return c.Holds(s.web, s.mark, scenario.Expect{On: on, Floor: replicas, Ceiling: replicas + surge, Releases: releases})
}

// savedTheOriginal checks that no record of a handover from a slot has our own target, floor or
// surge in place of what the user had.
func (s *story) savedTheOriginal(h checks.History, from scenario.Slot) {
	s.Helper()
	records := 0
	for _, write := range workloadWrites(h) {
		var patch struct {
			Metadata struct{ Annotations map[string]string }
		}
		if write.Subresource != "" {
			continue
		}
		s.Must(json.Unmarshal(write.Body, &patch))
		text := patch.Metadata.Annotations[keys.Undo]
		if text == "" {
			continue
		}
		record, err := record.Parse(text)
		s.Must(err)
		if record.Workload != s.web.Name {
			continue
		}
		records++
		target := s.web.Slots[from]
		if len(s.web.HPAs) == 2 {
			target = write.Name
		}
		if undo := record.Undo; record.N != replicas || undo != nil && (undo.Target != target || undo.MinReplicas != usersMin) {
			s.Errorf("the record on %s is not what the user had: %s", write.Name, text)
		}
	}
	if records == 0 {
		s.Error("no record was written")
	}
}

func workloadWrites(h checks.History) []plane.Write {
	return slices.DeleteFunc(slices.Clone(h.Writes), func(w plane.Write) bool { return w.Resource == "leases" || w.Resource == "events" })
}

// glance is the workload's status at a copy that may be starting, or die at any moment.
func (s *story) glance(c *scenario.Coordinator) (status.Workload, bool) {
	for _, line := range c.Log() {
		if line.Message == "started" {
			c.Address = line.Listen
		}
	}
	var list status.List
	if code, body := c.Get("/api/v1/workloads"); code == http.StatusOK && json.Unmarshal([]byte(body), &list) == nil {
		for _, w := range list.Workloads {
			if w.Name == s.web.Name {
				return w, true
			}
		}
	}
	return status.Workload{}, false
}

// asksForSwitch is what a copy does when its store was lost between a release and the first write.
func asksForSwitch(w status.Workload) bool {
	return w.Stall != nil && w.Stall.Reason == machine.AmbiguousActive && strings.Contains(w.Stall.Message, "may have been missed")
}

func (s *story) switchTo(slot scenario.Slot) {
	s.Helper()
	scenario.MustExit(s, s.Ask("switch", s.web.Name, "--to", s.web.Slots[slot]), 0)
}

// gauge reads a series that must be there.
func (s *story) gauge(c *scenario.Coordinator, name string) float64 {
	s.Helper()
	value, found := c.Metric(name)
	if !found {
		s.Fatalf("%s is not exported", name)
	}
	return value
}

// count is a fault that does no harm, for its Hits.
func count() proxy.Fault {
	return proxy.Before(func(proxy.Request) proxy.Verdict { return proxy.Pass })
}

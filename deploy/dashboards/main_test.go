package main

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestTheCommittedDashboardsAreCurrent(t *testing.T) {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is missing or out of date: run `make monitoring`", path)
		}
	}
}

func TestEveryPhaseIsShown(t *testing.T) {
	diagram, err := handover.Diagram()
	if err != nil {
		t.Fatal(err)
	}
	// The diagram is that of pairs.
	missing := map[machine.Phase]bool{machine.Protecting: true, machine.Paused: true}
	for _, edge := range regexp.MustCompile(`--> (\w+)`).FindAllStringSubmatch(diagram, -1) {
		missing[machine.Phase(edge[1])] = true
	}
	for _, p := range phases {
		if !missing[p.Phase] {
			t.Errorf("the machine has no phase %s", p.Phase)
		}
		delete(missing, p.Phase)
	}
	if len(missing) > 0 {
		t.Errorf("the dashboards lack %v", missing)
	}
}

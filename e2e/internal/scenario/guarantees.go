package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/internal/keys"
)

// Expect is what a stretch of history must keep to.
type Expect struct {
	// On is the slot that ends with the replicas, and with a lone HPA.
	On Slot
	// Floor is the fewest available pods, and Ceiling the most pods.
	Floor, Ceiling int
	// Releases has an image for each ReplicaSet that the user's own edits bring.
	Releases []string
}

// Holds checks Capacity, Surge, Autoscaling comes back, No restarts and Opt-in since a mark, and
// then Quiet. Call it when all of the scenario's handovers have ended.
func (c *Coordinator) Holds(p *Pair, mark checks.Mark, want Expect) checks.History {
	c.s.Helper()
	if p.owner != nil {
		c.s.Await("the operator to end the rollout", func() bool { return !p.Rolling() })
		c.AwaitNewPass(p)
		c.s.Await("our annotation to leave the operator's object", func() bool { return !p.owner.marked() })
	}
	h := p.HoldsUnwatched(mark, want)
	c.StaysQuiet(p)
	return h
}

// HoldsUnwatched is Coordinator.Holds without Quiet, for a pair that no copy follows any longer.
func (p *Pair) HoldsUnwatched(mark checks.Mark, want Expect) checks.History {
	p.s.Helper()
	h := p.Since(mark)
	p.s.Must(errors.Join(
		checks.Capacity(h, want.Floor), checks.Surge(h, want.Ceiling), p.autoscalingComesBack(h, want.On),
		checks.NoRestarts(h, want.Releases...), checks.OptIn(h, p.s.named()...), p.unmarked(),
	))
	return h
}

func (p *Pair) autoscalingComesBack(h checks.History, on Slot) error {
	switch len(p.HPAs) {
	case 0:
		return nil
	case 1:
		moved := p.HPAs[0].DeepCopy()
		moved.Spec.ScaleTargetRef.Name = p.Slots[on]
		return checks.AutoscalingComesBack(h, moved)
	}
	return checks.AutoscalingComesBack(h, p.HPAs...)
}

// unmarked checks that the slots keep no record and no field ownership of Handover's.
func (p *Pair) unmarked() error {
	var faults []error
	for slot := range p.Slots {
		d := p.Deployment(Slot(slot))
		if d == nil {
			continue
		}
		if d.Annotations[keys.Undo] != "" {
			faults = append(faults, fmt.Errorf("%s still has a record", d.Name))
		}
		for _, entry := range d.ManagedFields {
			if entry.Manager == "handover" {
				faults = append(faults, fmt.Errorf("%s still has fields owned by %s", d.Name, entry.Manager))
			}
		}
	}
	return errors.Join(faults...)
}

// named lists the objects of the scenario's pairs.
func (s *Scenario) named() []string {
	var objects []string
	for _, p := range s.pairs {
		objects = append(objects, "deployments/"+p.Slots[Blue], "deployments/"+p.Slots[Green])
		objects = append(objects, p.Others...)
		for _, hpa := range p.HPAs {
			objects = append(objects, "horizontalpodautoscalers/"+hpa.Name)
		}
		if p.owner != nil {
			objects = append(objects, "milvuses/"+p.owner.Name)
		}
	}
	return objects
}

// StaysQuiet checks Quiet while the copy sees a change of no meaning, and HPAs go on syncing.
func (c *Coordinator) StaysQuiet(p *Pair) {
	c.s.Helper()
	c.awaitEvents()
	mark := p.Mark()
	c.AwaitNewPass(p)
	if len(p.HPAs) > 0 {
		c.s.AwaitSyncs(2)
	}
	h := p.Since(mark)
	h.Writes = slices.DeleteFunc(h.Writes, reportsNoMetrics)
	c.s.Must(checks.Quiet(h))
}

// reportsNoMetrics picks the Event that a scenario with no load gets, at whatever moment the patience runs out.
func reportsNoMetrics(w plane.Write) bool {
	var event struct{ Reason string }
	return w.Resource == "events" && json.Unmarshal(w.Body, &event) == nil && event.Reason == "AutoscalerBlind"
}

// AwaitNewPass shows the copy a change of no meaning. Once it has seen that, the writes of its
// earlier decisions have been made.
func (c *Coordinator) AwaitNewPass(p *Pair) {
	c.s.Helper()
	for slot := range p.Slots {
		if p.Deployment(Slot(slot)) != nil {
			p.Annotate(Slot(slot), "example.com/touched", time.Now().Format(time.RFC3339Nano))
		}
	}
	c.AwaitSeen(p)
}

// eventPatience is short, since an Event that a fault has dropped never comes.
const eventPatience = 10 * time.Second

// awaitEvents lets the Events that are already in the log reach the cluster. They are sent in the
// background and in order, so the last one will do.
func (c *Coordinator) awaitEvents() {
	c.s.Helper()
	notes := slices.DeleteFunc(c.Log(), func(line LogLine) bool { return line.Reason == "" || line.Workload == "" })
	if len(notes) == 0 {
		return
	}
	last := notes[len(notes)-1]
	poll(eventPatience, func() bool {
		return slices.ContainsFunc(c.s.AllWrites(), func(w plane.Write) bool {
			var event struct{ Message string }
			return w.Resource == "events" && !w.Time.Before(last.Time) && json.Unmarshal(w.Body, &event) == nil && strings.HasSuffix(event.Message, last.Message)
		})
	})
}

// Untouched checks that Handover has written nothing but Leases and Events since a mark.
func (p *Pair) Untouched(mark checks.Mark) {
	p.s.Helper()
	h := p.Since(mark)
	h.Writes = slices.DeleteFunc(h.Writes, func(w plane.Write) bool { return w.Resource == "events" })
	p.s.Must(checks.Quiet(h))
}

// Package simulation drives the real decision code against a model of the HPA
// and Deployment controllers, with stale reads, crashes, lost stores and rival
// writers, and checks the guarantees after every step.
package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

type podState int

const (
	starting podState = iota
	ready
	available
	terminating
)

type pod struct {
	version int
	state   podState
}

// deployment is a Deployment with its pods. Its status is only as new as the
// controller's last sync.
type deployment struct {
	name    string
	uid     int
	missing bool
	version int
	spec    int32
	pods    []pod

	// asked is the highest count that the coordinator wrote, or wrote over, since
	// the last sync. The controllers make its pods even if it was lowered again.
	asked  int32
	dirty  bool
	status handover.Slot

	released time.Time
	hasRun   bool
	// earlier has the versions that it has had, whose ReplicaSets are still there.
	earlier           []int
	rejected, history string
	writer            string
	ours              bool
	record            string
}

func (d *deployment) count(states ...podState) (n int32) {
	for _, p := range d.pods {
		if slices.Contains(states, p.state) {
			n++
		}
	}
	return n
}

func (d *deployment) running() int32 { return int32(len(d.pods)) - d.count(terminating) }

func (d *deployment) scale(count int32, writer string) {
	if count != d.spec && !d.missing {
		d.spec, d.dirty, d.writer, d.ours = count, true, writer, writer == ""
	}
}

// hpaSpec is the part of an HPA that a user writes.
type hpaSpec struct {
	target   string
	min, max int32
	behavior
}

type hpa struct {
	name string
	uid  int
	hpaSpec
	// wanted is the spec as its user last wrote it.
	wanted hpaSpec
	// missingTarget is the pause that a ScaledObject has last reported, and marked says that our mark is in an HPA's status.
	missingTarget         string
	marked                bool
	version               int
	record, freeze, pause string
	ours                  bool
	// edited says that someone else has written to it.
	edited bool
	// late is a count that a sync has worked out and not yet written.
	late *lateWrite
	// highest is the most that it wanted while it could not scale up, which was last so at heldAt.
	highest int32
	heldAt  time.Time
}

// ourPolicies is what field ownership tells: the directions that we have disabled.
func (h *hpa) ourPolicies() autoscaler.Directions {
	ours := func(now, users string) bool { return h.ours && now == disabled && users != disabled }
	return autoscaler.Directions{Up: ours(h.scaleUp, h.wanted.scaleUp), Down: ours(h.scaleDown, h.wanted.scaleDown)}
}

type lateWrite struct {
	// knewOfFreeze says that it only enforces a bound.
	knewOfFreeze bool
	slot         *deployment
	count        int32
}

// cluster is one workload and what is around it.
type cluster struct {
	slots [2]*deployment
	hpas  []*hpa
	// load is how many pods the HPA controller wants.
	load int32

	broken         map[int]bool
	podsNeverEnd   bool
	quota          int32
	controllerDown bool
	serviceOn      string
	// routed is the slot that a switched Service selects.
	routed      string
	serviceOurs bool
	// scaledObjects makes the autoscalers a kind that confirms no pause for sure.
	scaledObjects bool

	named, hold, request string
	nudge                string
	unlabelled           bool
	serial               int
}

func (c *cluster) next() int {
	c.serial++
	return c.serial
}

func (c *cluster) slot(name string) *deployment {
	for _, d := range c.slots {
		if d.name == name {
			return d
		}
	}
	return nil
}

func (c *cluster) twin(d *deployment) *deployment {
	if c.slots[0] == d {
		return c.slots[1]
	}
	return c.slots[0]
}

// syncDeployment is the Deployment and ReplicaSet controllers. An update in
// place adds one new pod at a time.
func (c *cluster) syncDeployment(d *deployment) (changed bool) {
	if d.missing {
		return false
	}
	status := handover.Slot{}
	if d.asked > d.spec {
		changed, _ = c.addPods(d, d.asked)
	}
	d.asked = 0
	var current, currentAvailable int32
	for _, p := range d.pods {
		if p.state != terminating && p.version == d.version {
			current++
			if p.state == available {
				currentAvailable++
			}
		}
	}
	want := d.spec
	if old := d.running() - current; old > 0 && d.spec > 0 && currentAvailable+old <= d.spec && d.count(available) == old+currentAvailable {
		want++
	}
	for d.running() > want {
		d.pods[d.victim()].state, changed = terminating, true
	}
	added, refusal := c.addPods(d, want)
	changed, status.Refusal = changed || added, refusal
	for _, p := range d.pods {
		if p.state != terminating && p.version == d.version {
			status.Updated++
		}
	}
	status.Replicas, status.Ready, status.Available = d.running(), d.count(ready, available), d.count(available)
	was := d.status
	changed = changed || d.dirty || was.Replicas != status.Replicas || was.Ready != status.Ready || was.Available != status.Available || was.Updated != status.Updated || was.Refusal != status.Refusal
	d.status, d.dirty = status, false
	return changed
}

func (c *cluster) addPods(d *deployment, want int32) (added bool, refusal string) {
	for d.running() < want {
		if c.quota > 0 && int32(len(c.slots[0].pods)+len(c.slots[1].pods)) >= c.quota {
			return added, "exceeded quota"
		}
		d.pods, d.hasRun, added = append(d.pods, pod{version: d.version}), true, true
	}
	return added, ""
}

// victim picks the pod to delete: unready before ready, and among ready ones the
// available first, which is the worst that a ReplicaSet may do.
func (d *deployment) victim() int {
	rank := func(p pod) int {
		if p.version != d.version && p.state == starting {
			return 0
		}
		if p.state == starting {
			return 1
		}
		if p.version != d.version {
			return 2
		}
		return map[podState]int{available: 3, ready: 4}[p.state]
	}
	best := -1
	for i, p := range d.pods {
		if p.state != terminating && (best < 0 || rank(p) < rank(d.pods[best])) {
			best = i
		}
	}
	return best
}

// runPods is the kubelet. It moves up to most pods one step on.
func (c *cluster) runPods(d *deployment, most int) (changed bool) {
	for i := 0; i < len(d.pods) && most > 0; i++ {
		switch p := &d.pods[i]; {
		case p.state == terminating && !c.podsNeverEnd:
			d.pods = slices.Delete(d.pods, i, i+1)
			i--
		case p.state < available && !c.broken[p.version]:
			p.state++
		default:
			continue
		}
		most--
		changed = true
	}
	return changed
}

// syncHPA is half a sync of the HPA controller: it reads, and the next call
// writes, whatever has become of the HPA meanwhile. It returns what it added.
func (c *cluster) syncHPA(h *hpa) (changed bool, write *lateWrite) {
	if c.controllerDown {
		return false, nil
	}
	if write, h.late = h.late, nil; write != nil {
		return true, write
	}
	missing := ""
	if d := c.slot(h.target); d == nil || d.missing {
		missing = h.target
	} else if count := c.wanted(h, d); d.spec > 0 && count != d.spec {
		h.late, changed = &lateWrite{h.frozen(), d, count}, true
	}
	if missing != h.missingTarget || h.marked {
		h.missingTarget, h.marked, h.version, changed = missing, false, c.next(), true
	}
	return changed, nil
}

// wanted is the HPA's count for a slot. The twin's pods carry their part of the load,
// but an HPA with no behavior goes by its memory of the whole count.
func (c *cluster) wanted(h *hpa, d *deployment) int32 {
	count := c.load - c.twin(d).count(available)
	if h.behavior == (behavior{}) {
		count = max(c.load, h.highest)
	}
	if h.scaleDown == disabled {
		count = max(count, d.spec)
	}
	if h.scaleUp == disabled {
		count = min(count, d.spec)
	}
	return max(h.min, min(h.max, count))
}

func (c *cluster) readHPAs() (all []autoscaler.Autoscaler) {
	for _, h := range c.hpas {
		all = append(all, c.readHPA(h))
	}
	return all
}

func (c *cluster) readHPA(h *hpa) autoscaler.Autoscaler {
	a := autoscaler.Autoscaler{
		Object: machine.Object{Kind: machine.KindAutoscaler, Name: h.name, UID: strconv.Itoa(h.uid), Version: strconv.Itoa(h.version)},
		Target: h.target, Min: h.min, Max: h.max, Window: 5 * time.Minute, SawPause: c.scaledObjects && h.missingTarget == h.target, MarkStands: h.marked,
		CanFreeze: !c.scaledObjects, ScaleDown: h.scaleDown, ScaleUp: h.scaleUp, Tuned: h.tuned,
		Ownership: autoscaler.Ownership{Writer: "gitops", Ours: h.ours, OurPolicies: h.ourPolicies()}, Record: h.record, Freeze: h.freeze, Pause: h.pause,
	}
	if c.scaledObjects {
		a.Grace = kedaGrace
	}
	return a
}

func (c *cluster) readSlot(d *deployment) handover.Slot {
	if d.missing {
		return handover.Slot{Object: machine.Object{Kind: machine.KindSlot, Name: d.name}, Missing: true}
	}
	slot := d.status
	slot.Object = machine.Object{Kind: machine.KindSlot, Name: d.name, UID: strconv.Itoa(d.uid)}
	slot.Spec, slot.Observed, slot.Pods, slot.Terminating = d.spec, !d.dirty, int32(len(d.pods)), d.count(terminating)
	slot.Template = "v" + strconv.Itoa(d.version)
	slot.Images = []string{slot.Template}
	slot.Release = handover.Release{Created: d.released, Revision: int64(d.version), HasRun: d.hasRun, Reused: slices.Contains(d.earlier, d.version)}
	slot.Rejected, slot.History = d.rejected, d.history
	slot.Writer, slot.ViaScale, slot.Ours, slot.Record = d.writer, d.writer == "hpa", d.ours, d.record
	if c.serviceOn == d.name {
		slot.Service = "web"
	}
	return slot
}

// apply is the API server. It refuses a write whose precondition fails.
func (c *cluster) apply(a machine.Action) bool {
	if a.Object.Kind == machine.KindOwner {
		c.nudge = a.Annotate.Value
		return true
	}
	if a.Object.Kind == machine.KindService {
		if c.serviceOurs = !a.Disown; a.Route != nil {
			c.routed = a.Route.Selector
		}
		return true
	}
	if a.Object.Kind == machine.KindAutoscaler {
		i := slices.IndexFunc(c.hpas, func(h *hpa) bool { return strconv.Itoa(h.version) == a.Object.Version })
		if i < 0 {
			return false
		}
		h := c.hpas[i]
		if h.version = c.next(); a.Disown {
			h.record, h.freeze, h.ours = "", "", false
			return true
		}
		if a.Annotate != nil {
			h.pause = a.Annotate.Value
			return true
		}
		if a.Mark != "" {
			h.record, h.marked = a.Mark, true
			return true
		}
		h.target, h.min, h.ours = a.Patch.Target, a.Patch.Min, true
		if a.Patch.Max != 0 {
			h.max = a.Patch.Max
		}
		h.patch(a.Patch.ScaleUp, a.Patch.ScaleDown)
		switch {
		case a.Patch.Freeze && a.Patch.Record == "":
			h.freeze = ""
		case a.Patch.Freeze:
			h.record, h.freeze = "", a.Patch.Record
		case a.Patch.Record != "":
			h.record, h.freeze = a.Patch.Record, ""
		}
		return true
	}
	d := c.slot(a.Object.Name)
	switch {
	case d.missing || strconv.Itoa(d.uid) != a.Object.UID || a.Scale != nil && a.Scale.From != d.spec:
		return false
	case a.Scale != nil:
		d.asked = max(d.asked, a.Scale.From, a.Scale.To)
		d.scale(a.Scale.To, "")
	case a.Disown:
		d.record, d.ours = "", false
	case a.Annotate.Key == keys.Undo:
		d.record, d.ours, d.dirty = a.Annotate.Value, true, true
	case a.Annotate.Key == keys.Rejected:
		d.rejected, d.ours, d.dirty = a.Annotate.Value, d.ours || a.Annotate.Value != "", true
	case a.Annotate.Key == keys.History:
		d.history, d.ours, d.dirty = a.Annotate.Value, true, true
	case a.Annotate.Key == keys.Hold:
		c.hold = a.Annotate.Value
	case a.Annotate.Key == keys.Request:
		c.request = ""
	}
	return true
}

func (c *cluster) String() string {
	text := ""
	for _, d := range c.slots {
		text += fmt.Sprintf("%s v%d %d/%d", d.name, d.version, d.count(available), d.spec)
		if n := d.count(terminating); n > 0 {
			text += fmt.Sprintf(" +%d ending", n)
		}
		text += ", "
	}
	for _, h := range c.hpas {
		target := h.target
		if _, paused := record.SlotOf(target); paused {
			target = "paused"
		} else if h.frozen() {
			target += " frozen"
		}
		text += fmt.Sprintf("%s %d-%d %s, ", h.name, h.min, h.max, target)
	}
	if c.routed != "" {
		text += "traffic on " + c.routed + ", "
	}
	return text[:len(text)-2]
}

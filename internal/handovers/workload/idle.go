package workload

import (
	"cmp"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// The findings on the idle slot.
const (
	findingIdleSlotRunning = "IdleSlotRunning"
	FindingIdleSlotEdited  = "IdleSlotEdited"
)

// How far apart two slots may get new templates, if that is one edit to both: by a deploy tool, and by hand.
const (
	editOfBothByTool = 2 * time.Second
	editOfBothByHand = time.Minute
)

// idleFindings are the faults of the slot with that index, from which all replicas have moved.
func (o Objects) idleFindings(d Description, state machine.State, endings []record.Ending, idle int) (findings []status.Finding) {
	slot := d.Slots[idle]
	if slot.Missing {
		return nil
	}
	find := func(finding, writer, message, cure string) {
		if !keys.Ignores(o.Slots[idle].Annotations[keys.Ignore], finding) {
			findings = append(findings, status.Finding{
				Namespace: o.Key.Namespace, Workload: o.Key.Name, Kind: string(machine.KindSlot), Name: slot.Name, Finding: finding, Writer: writer, Message: message, Cure: cure,
			})
		}
	}
	if state.Phase == machine.Steady && slot.Spec > 0 {
		find(findingIdleSlotRunning, slot.Writer,
			fmt.Sprintf("%s gave the idle slot %s %d replicas, while %s is active", cmp.Or(slot.Writer, "someone"), slot.Name, slot.Spec, state.Active),
			fmt.Sprintf("remove replicas from its manifest, and run `kubectl scale deployment %s -n %s --replicas 0`; Handover does not move production back to it", slot.Name, o.Key.Namespace))
	}
	if (state.Phase == machine.Steady || state.Phase == machine.Settling) && o.editedInVain(d, state, endings, idle) {
		cure := fmt.Sprintf("make the change in the version that serves, with `handover release %s -n %s --restart` and any of --image, --env and -f", o.Key.Name, o.Key.Namespace)
		if o.madeByInit() {
			cure += fmt.Sprintf("; if a deploy tool manages it, go back to one Deployment with `handover init %s --undo -n %s`", o.Key.Name, o.Key.Namespace)
		}
		find(FindingIdleSlotEdited, "", fmt.Sprintf("the pod template of the idle slot %s was changed, and nothing ships it: %s serves, without that change", slot.Name, state.Active), cure)
	}
	return findings
}

// editedInVain says that the idle slot has got a template which starts no handover, and is not what serves.
func (o Objects) editedInVain(d Description, state machine.State, endings []record.Ending, idle int) bool {
	slot, active := d.Slots[idle], d.Slots[1-idle]
	// Where the active slot is named, the idle one may be made ready ahead of its turn.
	if d.Named != "" || d.NameUnclear || active.Missing || state.Rejected != nil || o.Slots[idle].PodVersion == o.Slots[1-idle].PodVersion {
		return false
	}
	// These are the templates of the last handover.
	var left, reached string
	if h := state.Handover; h != nil && h.Plan.Outcome == record.Completed {
		left, reached = cmp.Or(state.ServedTemplates[idle], h.Plan.Fallback), active.Template
	} else if h == nil && len(endings) > 0 && endings[len(endings)-1].To == active.Name {
		left, reached = endings[len(endings)-1].OldTemplate, endings[len(endings)-1].NewTemplate
	}
	edit, activeEdit := o.release(idle), o.release(1-idle)
	gap := edit.Created.Sub(activeEdit.Created)
	switch {
	case !o.madeByInit() && (activeEdit.Created.IsZero() || gap <= editOfBothByTool || gap <= editOfBothByHand && active.Template != reached):
		return false
	case left != "":
		return slot.Template != left
	}
	return edit.Revision > 1 && !edit.HasRun
}

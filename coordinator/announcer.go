package coordinator

import (
	"fmt"
	"slices"

	"github.com/rs/zerolog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/controller"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// announcer tells the log and the cluster's Events what one turn of either machine has come to.
type announcer struct {
	*coordinator
	namespace, workload string
	entry               *entry
	// leaveEvent knows the object that an Event belongs on.
	leaveEvent func(machine.Note)
}

func (a announcer) log(level zerolog.Level) *zerolog.Event {
	return a.Log.WithLevel(level).Str("namespace", a.namespace).Str("workload", a.workload)
}

// note logs, and leaves an Event.
func (a announcer) note(note machine.Note) {
	a.log(controller.LevelOf(note)).Str("reason", note.Reason).Msg(note.Message)
	if !a.DryRun {
		a.leaveEvent(note)
	}
}

func (a announcer) decided(d machine.Decision) {
	for _, t := range d.Transitions {
		a.log(zerolog.InfoLevel).Str("from", string(t.From)).Str("to", string(t.To)).Str("cause", t.Cause).Msg("phase changed")
	}
	for _, note := range d.Notes {
		a.note(note)
	}
}

func (a announcer) wrote(action machine.Action) {
	a.log(zerolog.InfoLevel).Stringer("action", action).Msg("wrote")
	if action.UndoesWriter != "" {
		a.note(machine.Note{Reason: "WriteUndone", Warning: true, Message: fmt.Sprintf("%s changed %s, so Handover had to %s", action.UndoesWriter, action.Object.Name, action)})
	}
}

// writeFailed keeps the error in the entry, and warns only of one that is new.
func (a announcer) writeFailed(err error) {
	level, message := zerolog.WarnLevel, plaintext.Clip(err.Error())
	if apierrors.IsConflict(err) || message == a.entry.writeError {
		level = zerolog.DebugLevel
	}
	a.entry.writeError = message
	a.log(level).Err(err).Msg("a write failed, and will be tried again")
}

// would keeps a dry run's steps in the entry, and logs them if they have changed.
func (a announcer) would(steps []string, actions []machine.Action) {
	for _, action := range actions {
		steps = append(steps, action.String())
	}
	if !slices.Equal(steps, a.entry.would) {
		for _, step := range steps {
			a.log(zerolog.InfoLevel).Bool("dryRun", true).Msg("would " + step)
		}
	}
	a.entry.would = steps
}

// show puts a report in the latest status, tells of its new findings, and returns what was there before.
func (a announcer) show(report status.Workload) *status.Workload {
	before := a.latest.Put(report)
	for _, f := range report.Findings {
		if before == nil || !slices.ContainsFunc(before.Findings, func(old status.Finding) bool { return status.CompareFindings(old, f) == 0 }) {
			a.note(machine.Note{Reason: f.Finding, Message: f.Message + ". Cure: " + f.Cure, Warning: true})
		}
	}
	return before
}

// showStall is for a stall that no machine has seen, and so none has told of.
func (a announcer) showStall(eventReason string, report status.Workload) {
	if before, stall := a.latest.Put(report), report.Stall; before == nil || before.Stall == nil || before.Stall.Reason != stall.Reason {
		a.note(machine.Note{Reason: eventReason, Warning: true, Message: fmt.Sprintf("%s: %s. Next: %s", stall.Reason, stall.Message, stall.Next)})
	}
}

func (a announcer) broke(cause error, stack []byte) {
	a.log(zerolog.ErrorLevel).Err(cause).Bytes("stack", stack).Msg("a bug stops this workload; the others go on")
}

// survive is deferred by what gives autoscalers back after a bug, since that may meet the same one.
func (a announcer) survive() {
	if cause := recover(); cause != nil {
		a.log(zerolog.ErrorLevel).Msgf("cannot give the autoscalers back: %v", cause)
	}
}

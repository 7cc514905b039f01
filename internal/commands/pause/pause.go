// Package pause is `handover pause` and `handover resume`. They write to autoscalers with the caller's own rights.
package pause

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// uptakePatience is how long a coordinator that answers has to act on a pause or its end.
	uptakePatience = 15 * time.Second
)

// Begin keeps the autoscalers of an object from scaling for a time. It sets By and Until of the pause.
func Begin(ctx context.Context, c *view.Cluster, out commands.Output, object string, pause record.Pause, length time.Duration) error {
	return forEach(ctx, c, "pause", object, func(ctx context.Context, s pausable) error {
		h := s.Objects.HPA
		if h.Controller != nil {
			return fmt.Errorf("%s %s controls it and would undo a pause; pause that instead", h.Controller.Kind, h.Controller.Name)
		}
		pause.By, pause.Reason = s.Client.Caller(ctx), plaintext.Clip(pause.Reason)
		pause.Until = time.Now().Add(length + time.Second/2).UTC().Round(time.Second)
		if err := s.Pause(ctx, pause); err != nil {
			return err
		}
		out.Say(s.argument() + ": " + pause.String())
		if why := s.whyItMayNotEnd(ctx, pause); why != "" {
			out.Warn(fmt.Sprintf("%s You can end it with `%s`.", why, s.Objects.ResumeCommand()))
		}
		return nil
	})
}

// End lets the autoscalers of an object scale again before their pause has run out.
func End(ctx context.Context, c *view.Cluster, out commands.Output, object string) error {
	return forEach(ctx, c, "resume", object, func(ctx context.Context, s pausable) error {
		outcome, err := s.resume(ctx)
		if err == nil {
			out.Say(s.argument() + ": " + outcome)
		}
		return err
	})
}

// whyItMayNotEnd is empty once a coordinator has taken a pause on. That one answers is not
// enough, since it may watch other namespaces, or be a dry run.
func (s pausable) whyItMayNotEnd(ctx context.Context, pause record.Pause) string {
	untaken := "No coordinator has taken this pause on, so nothing may end it. Check that one watches namespace " + s.Objects.HPA.Namespace + "."
	switch {
	case s.hidden():
		return "Only a running coordinator ends this pause on time, and your rights do not show whether there is one."
	case errors.Is(s.noAnswer, remote.ErrUnwatched):
		return untaken
	case s.noAnswer != nil:
		return "Nothing ends this pause until `handover run` is running: " + s.noAnswer.Error() + "."
	}
	over := func() bool { return time.Now().After(pause.Until) && s.scalesAgain(ctx) }
	if !within(ctx, uptakePatience, func() bool { return s.phaseOfPause(ctx) == machine.Paused || over() }) {
		return untaken
	}
	return ""
}

// resume leaves it to a coordinator, which alone can wait until the HPA has forgotten
// what it wanted meanwhile. If none does it, the command does.
func (s pausable) resume(ctx context.Context) (outcome string, err error) {
	h := s.Objects.HPA
	switch {
	case h.Annotations[keys.Freeze] != "" && workload.Autoscaler(h).Damaged():
		return "resumed. Its record was damaged, so the directions that Handover had disabled have the default policy; compare its behavior with your manifest",
			(&protected.Command{Restore: true}).Run(ctx, s.Cluster)
	case h.Annotations[keys.ManualPause] != "":
	case workload.Autoscaler(h).Frozen():
		return fmt.Sprintf("not paused by hand, but held for a rollout; `%s` ends that", s.Objects.RestoreCommand()), nil
	default:
		return "not paused by hand; nothing to do", nil
	}
	outcome = "resumed"
	if s.noAnswer == nil || s.hidden() {
		if err := s.Unpause(ctx); err != nil {
			return "", err
		}
		patience := uptakePatience
		if s.hidden() {
			patience = commands.UnseenCoordinatorPatience
		}
		if within(ctx, patience, func() bool {
			if s.noAnswer == nil && s.phaseOfPause(ctx) == machine.Protecting {
				outcome = "the pause is over; its count stays held until its rollout is"
				return true
			}
			return s.scalesAgain(ctx)
		}) {
			return outcome, nil
		}
		if s.hidden() && s.heldForRollout(ctx) {
			return fmt.Sprintf("the pause is over; its count stays held for a rollout. If no coordinator runs to end that, use `%s`", s.Objects.RestoreCommand()), nil
		}
	}
	return outcome, (&protected.Command{Restore: true}).Run(ctx, s.Cluster)
}

func within(ctx context.Context, patience time.Duration, met func() bool) bool {
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, patience, true, func(context.Context) (bool, error) { return met(), nil }) == nil
}

package steer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/keys"
)

// GuardedVerb is a [Verb] for a guarded Deployment. It returns what it would do, and the request for that, which is empty if there is nothing to do.
type GuardedVerb func(g *view.Guarded) (done, request string, err error)

// HoldGuarded keeps a release where it is, and the next at its first pods.
func HoldGuarded(g *view.Guarded) (done, request string, err error) {
	return "on hold until " + g.Command("continue"), canary.Hold, nil
}

// ContinueGuarded lifts a hold, approves a step, or tries a stalled or rejected release again.
func ContinueGuarded(g *view.Guarded) (done, request string, err error) {
	_, held := g.Annotations[keys.Hold]
	switch r := g.Record.Release; {
	case held, g.Record.Hold != "":
		done = "the hold is lifted"
	case canary.GivenUp(g.Record.Reverts) != "":
		done = "guarding it again"
	case r.Back():
		done = "trying " + r.Images + " again, from the first step"
	case r != nil && r.Stall != nil:
		done = "trying again"
	case r != nil && guarded.Approve(g.Namespace, g.Name, r) != "":
		done = guarded.Step(r) + " of " + r.Images + " is approved"
	default:
		return "not on hold, stalled or waiting for an approval; nothing to do", "", nil
	}
	return done, canary.Continue, nil
}

// AbortGuarded turns a release back.
func AbortGuarded(g *view.Guarded) (done, request string, err error) {
	switch r, good := g.Record.Release, g.Record.LastGood(); {
	case r == nil:
		return "", "", fmt.Errorf("no release is under way; %s goes back to the version before", g.Command("rollback"))
	case r.Back():
		return r.Images + " is turned back already; nothing to do", "", nil
	case good.Template == "":
		return "", "", errors.New("there is no earlier version to go back to")
	case good.Template == r.Template:
		return "it is on its way back to " + good.Images + " already; nothing to do", "", nil
	default:
		return "turning " + r.Images + " back to " + good.Images, canary.Abort, nil
	}
}

// RunGuarded leaves the request of a verb on a Deployment, for the release and the step that it was read at. Name is the command's own, for the history.
func RunGuarded(ctx context.Context, c *view.Cluster, out commands.Output, g *view.Guarded, verb GuardedVerb, name, reason string) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	done, request, err := verb(g)
	if err != nil {
		return fmt.Errorf("deployment/%s: %w", g.Name, err)
	}
	if request != "" {
		writes := exclusive.Command{Client: client}
		writes.Look(exclusive.Deployments(g.Deployment)...)
		if strings.HasSuffix(done, "approved") {
			name = "approve"
		}
		statement := exclusive.Sign(ctx, client, writes.Statements(), name, reason)
		changes := exclusive.Asking(writes.Statements(), request+" "+cmp.Or(canary.Subject(g.Record), "-"), statement)
		if _, held := g.Annotations[keys.Hold]; held && request != canary.Hold {
			// That is all that this continue does.
			if changes = append(changes, machine.Annotate{Key: keys.Hold}); request == canary.Continue && g.Record.Hold == "" {
				changes = changes[1:]
			}
		}
		if err := writes.Write(ctx, string(g.UID), changes); errors.Is(err, exclusive.ErrChanged) {
			return fmt.Errorf("another command came first. See what it did with %s, and run this one again if it is still needed", g.Command("history"))
		} else if err != nil {
			return err
		}
		if !awaitObeyed(ctx, client, g) {
			out.Warn("No coordinator has acted on this yet. It takes effect when one sees it.")
		}
	}
	out.Say(fmt.Sprintf("%s/%s: %s", g.Namespace, g.Name, done))
	return nil
}

// awaitObeyed lets the caller's next command start from what this one has done.
func awaitObeyed(ctx context.Context, client *kube.Client, g *view.Guarded) bool {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, commands.AnswerTimeout, true, func(ctx context.Context) (bool, error) {
		d, err := client.Deployment(ctx, g.Namespace, g.Name)
		return d == nil || d.Annotations[keys.Request] == "" && d.Annotations[keys.Rollout] != "", err
	}) == nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/releasing"
	"github.com/handover-dev/handover/internal/output/status"
)

func releaseCommand(t *target) *cobra.Command {
	var change releasing.Change
	var file string
	var restart bool
	command := &cobra.Command{
		Use:   "release WORKLOAD [--image [CONTAINER=]IMAGE] [--env KEY=VALUE] [-f FILE] [--restart]",
		Short: "Release a new version to the idle slot, and follow the handover",
		Long: `Copy the active slot's pod template to the idle slot, apply the change, and hand the replicas over.
It returns once the old slot is empty. If it is interrupted, run it again: it follows the same release.

Exit codes: 0 done; 1 stalled, held, rolled back, aborted, or pods that will not come; 2 refused, or an error; 3 timed out.`,
		Example: `  handover release web -n shop --image shop:2 --reason "ticket 42"
  handover release web -n shop --env MODE=fast --dry-run
  helm template ./chart | handover release web -n shop -f -`,
		Args: oneWorkload,
	}
	flags := command.Flags()
	flags.StringArrayVar(&change.Images, "image", nil, "A new image, as [CONTAINER=]IMAGE; may be repeated")
	flags.StringArrayVar(&change.Env, "env", nil, "A variable for all containers, as KEY=VALUE, or KEY- to remove it; may be repeated")
	flags.StringVarP(&file, "filename", "f", "", "Take the whole pod template from the workload's Deployment in this file; - is standard input")
	flags.BoolVar(&restart, "restart", false, "Replace the pods even if nothing else changes")
	f := t.follows(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(change.Images)+len(change.Env) == 0 && file == "" && !restart {
			return errors.New("say what to release: --image, --env, -f or --restart")
		}
		if restart {
			change.Restart = time.Now().UTC().Format(time.RFC3339Nano)
		}
		manifests, err := readReleaseFile(file, command.InOrStdin(), t.key(args).Namespace)
		if err != nil {
			return err
		}
		return t.handOver(command, f, args, func(ctx context.Context, p *pair) (asked serving, err error) {
			if file != "" {
				if change.Template, err = manifests.templateOf(p); err != nil {
					return asked, err
				}
			}
			return p.release(ctx, change)
		})
	}
	return command
}

func (p *pair) release(ctx context.Context, change releasing.Change) (asked serving, err error) {
	if p.underWay {
		change = change.Again(&p.From.Spec.Template, &p.To.Spec.Template)
	}
	template, err := change.Apply(p.From.Template())
	if err != nil {
		return asked, err
	}
	next, err := p.try(ctx, template)
	if err != nil {
		return asked, err
	}
	asItIs, unchanged := next.Template().Equal(p.To.Template()), p.Serves(next.Template())
	// A fingerprint leaves out the fields that are newer than our libraries, and the fix may be in one of those.
	fingerprint := releasing.Fingerprint(next.Template())
	rejected := fingerprint == p.rejected() && (asItIs || fingerprint != releasing.Fingerprint(p.To.Template()))
	switch h := p.status.Handover; {
	case p.underWay && asItIs:
		return p.join(p.To, "this release is under way"+p.asker())
	case p.underWay && (unchanged || !p.hasFailed(ctx, p.To)):
		return asked, p.busy()
	case unchanged && h != nil && !h.Back:
		return p.join(p.From, "this release has just been made"+p.asker())
	case unchanged:
		return asked, fmt.Errorf("%s already has this template, so there is nothing to release; to replace its pods all the same, run %s", p.From.Name, p.subject.command("release --restart"))
	case rejected:
		return asked, fmt.Errorf("this very template was rejected on %s%s; release another, or try it again with %s", p.To.Name, p.lastFailure(), p.subject.command("switch --to "+p.To.Name))
	}
	departure := releasing.InGoodStanding
	if !p.underWay && p.hasFailed(ctx, p.From) {
		departure = releasing.AfterFailure
	}
	return p.start(ctx, record.VerbRelease, next, departure, p.forecast())
}

// hasFailed says that a slot is the new one of a handover, and that its release is a bad one.
func (p *pair) hasFailed(ctx context.Context, slot kube.WholeDeployment) bool {
	if h := p.status.Handover; h == nil || h.Back || h.To != slot.Name {
		return false
	}
	if p.stalledByRelease() {
		return true
	}
	// A command's patience may end before the coordinator's. What cannot be read has not failed.
	r, _, err := readRollout(ctx, p.client, object{kindDeployment, slot.Namespace, slot.Name}, p.flags.patience)
	lasted := func(since time.Time) bool { return !since.IsZero() && time.Since(since) >= p.flags.patience }
	noneCame := r.Desired > 0 && r.Available == 0 && lasted(r.Since)
	return err == nil && (noneCame || slices.ContainsFunc(r.Problems, func(problem status.Problem) bool { return problem.Hard || lasted(problem.Since) }))
}

// stalledByRelease says that another template may end the stall.
func (p *pair) stalledByRelease() bool {
	reasons := []machine.Reason{machine.PodsNotReady, machine.PodsRefused, machine.PodsUnsteady, machine.CheckFailed, machine.CheckInconclusive}
	return p.status.Stall != nil && slices.Contains(reasons, p.status.Stall.Reason)
}

// lastFailure is a clause about the stall that ended the last handover, or is empty.
func (p *pair) lastFailure() string {
	if h := p.status.Handover; h != nil {
		return afterStall(h.Cause, h.Detail)
	}
	if last := p.status.Last; last != nil && last.Outcome != record.Completed {
		return afterStall(last.Cause, last.Detail)
	}
	return ""
}

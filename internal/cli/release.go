package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/releasing"
)

const verbRelease = "release"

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
		return t.handOver(command, f, args, func(ctx context.Context, p *pair) (slot string, err error) {
			if file != "" {
				if change.Template, err = manifests.templateOf(p); err != nil {
					return "", err
				}
			}
			return p.release(ctx, change)
		})
	}
	return command
}

func (p *pair) release(ctx context.Context, change releasing.Change) (slot string, err error) {
	if p.underWay {
		change = change.Again(&p.From.Spec.Template, &p.To.Spec.Template)
	}
	template, err := change.Apply(&p.From.Spec.Template)
	if err != nil {
		return "", err
	}
	next, err := p.try(ctx, template)
	if err != nil {
		return "", err
	}
	fingerprint, unchanged := releasing.Fingerprint(&next.Spec.Template), p.Serves(&next.Spec.Template)
	switch h := p.status.Handover; {
	case p.underWay && fingerprint == releasing.Fingerprint(&p.To.Spec.Template):
		return p.join(p.To.Name, "this release is under way"+p.asker())
	case p.underWay:
		return "", p.busy()
	case unchanged && h != nil && !h.Back:
		return p.join(p.From.Name, "this release has just been made"+p.asker())
	case unchanged:
		return "", fmt.Errorf("%s already has this template, so there is nothing to release; to replace its pods all the same, run %s", p.From.Name, p.subject.command("release --restart"))
	case fingerprint == p.rejected():
		return "", fmt.Errorf("this very template was rejected on %s%s; release another, or try it again with %s", p.To.Name, p.lastFailure(), p.subject.command("switch --to "+p.To.Name))
	}
	return p.start(ctx, verbRelease, next, p.forecast())
}

// lastFailure is a clause about the stall that ended the last handover, or is empty.
func (p *pair) lastFailure() string {
	if h := p.status.Handover; h != nil {
		return afterStall(h.Cause, h.Detail)
	}
	if last := p.status.Last; last != nil && last.Outcome != fsm.Completed {
		return afterStall(last.Cause, last.Detail)
	}
	return ""
}

package twin

import (
	"context"
	"fmt"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Init is what `handover init` is asked for.
type Init struct {
	// Twin is the new Deployment's name, if not the original's with -b.
	Twin string
	// Print says to print both Deployments, and to write nothing.
	Print bool
}

// RunInit makes a Deployment a workload, by giving it an empty twin.
func RunInit(ctx context.Context, c *view.Cluster, out commands.Output, original view.Object, request Init, options await.Options) error {
	return start(ctx, c, out, original, options, exclusive.Command{Verb: record.VerbInit}, func(ctx context.Context, r run) error {
		ctx, cancel := context.WithTimeout(ctx, commands.AnswerTimeout+2*commands.RequestTimeout)
		defer cancel()
		return exclusive.Retry(ctx, func() error { return r.adopt(ctx, original.Name, request) })
	})
}

func (r run) adopt(ctx context.Context, name string, request Init) error {
	a, err := r.PlanAdoption(ctx, name, request.Twin)
	if err != nil {
		return err
	}
	if request.Print {
		return printManifests(r.out, a, r.Claims(ctx, a.Original.Deployment))
	}
	prefix := r.Name + "/" + name + ": "
	if a.Labelled && a.Created {
		r.out.Say(prefix + "already a workload, with the twin " + a.Twin.Name + "; nothing to do")
		return nil
	}
	known, noAnswer := r.cluster.Ask(ctx, status.Filter{Namespace: r.Name})
	if err := refuseRuled(known, name); err != nil {
		return err
	}
	if err := CheckUnmanaged(a.Original.Deployment); err != nil {
		return err
	}
	warnings := Warnings(a.Original.Deployment, r.Claims(ctx, a.Original.Deployment))
	if noAnswer != nil {
		warnings = append(warnings, "no coordinator was found, and a release needs one; see docs/install.md")
	}
	for _, warning := range warnings {
		r.out.Warn("Warning: " + warning)
	}
	label, create := "would label ", "would create "
	if r.DryRun {
		if err := r.Rehearse(ctx, a); err != nil {
			return err
		}
	} else {
		if err := r.Adopt(ctx, a, r.Reason); err != nil {
			return err
		}
		label, create = "labelled ", "created "
	}
	if !a.Labelled {
		r.out.Say(prefix + label + "Deployment " + name + " with " + keys.Workload + "=" + name)
	}
	if !a.Created {
		r.out.Say(prefix + create + "its twin " + a.Twin.Name + ", with no replicas")
	}
	if !r.DryRun {
		r.out.Say(fmt.Sprintf("Release with `handover release %s -n %s --image IMAGE`.", name, r.Name))
	}
	return nil
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/twin"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

type initFlags struct {
	*following
	twin, file string
	output     string
	undo       bool
}

func initCommand(t *target) *cobra.Command {
	var options initFlags
	command := &cobra.Command{
		Use:   "init DEPLOYMENT",
		Short: "Make a Deployment a workload, by giving it an empty twin",
		Long: `Label a Deployment as a workload of the same name, and create its twin with no replicas. No pod restarts.
The twin's pods get the same labels, so Services and PodDisruptionBudgets cover both, and the one HPA follows the replicas.

It refuses a Deployment that Helm, Argo CD, Flux or an operator manages; -o yaml prints both manifests for such a tool.
--undo brings the replicas back to the original with the version that serves now, and deletes the twin.
It exits as ` + "`handover wait`" + ` does. Either form can be run again if it was cut short.`,
		Example: `  handover init web -n shop
  handover init web -n shop --undo

  # Manifests for Git, with no cluster
  handover init web -f deployment.yaml -o yaml`,
		Args: func(command *cobra.Command, args []string) error {
			if options.file != "" && len(args) == 0 {
				return nil
			}
			return oneDeployment(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			defer options.bound(command)()
			return t.runInit(command, args, options)
		},
	}
	options.following = t.follows(command)
	command.ValidArgsFunction = cobra.NoFileCompletions
	flags := command.Flags()
	flags.StringVar(&options.twin, "twin", "", "The twin's name, if not DEPLOYMENT-b")
	flags.StringVarP(&options.file, "filename", "f", "", "Take the Deployment from a manifest, a folder, or with - standard input")
	flags.StringVarP(&options.output, "output", "o", "", "With yaml, print both Deployments and write nothing")
	flags.BoolVar(&options.undo, "undo", false, "Return to the one Deployment")
	return command
}

func (t *target) runInit(command *cobra.Command, args []string, options initFlags) (err error) {
	switch {
	case options.output != "" && options.output != "yaml":
		return fmt.Errorf("-o takes only yaml, not %q", options.output)
	case options.undo && options.output+options.twin != "":
		return errors.New("--undo takes neither -o nor --twin")
	}
	var name string
	if len(args) > 0 {
		if name, err = deploymentName(args[0]); err != nil {
			return err
		}
	}
	n := twin.Namespace{Name: t.namespace()}
	if options.file != "" {
		m, err := t.readManifests(command, options.file, name)
		if err != nil {
			return err
		}
		if options.output != "" {
			return printFromFile(command, m, options.twin)
		}
		// As for `kubectl label -f`, the file only says which Deployment is meant.
		n.Name, name = cmp.Or(m.deployment.Namespace, n.Name), m.deployment.Name
	}
	if n.Client, err = t.client(); err != nil {
		return err
	}
	n.Command = &exclusive.Command{Client: n.Client, Verb: record.VerbInit}
	if options.undo {
		n.Command.Verb, n.Command.To = record.VerbUndo, name
		return about(n, name, t.undo(command, n, name, options.following))
	}
	ctx, cancel := context.WithTimeout(command.Context(), answerTimeout+2*requestTimeout)
	defer cancel()
	return about(n, name, exclusive.Retry(ctx, func() error { return t.adopt(ctx, command, n, name, options) }))
}

func oneDeployment(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one Deployment, as in `%s web -n shop`", command.CommandPath())
	}
	return nil
}

// deploymentName reads NAME, or deployment/NAME as kubectl prints it.
func deploymentName(arg string) (string, error) {
	name := arg
	if kind, rest, found := strings.Cut(arg, "/"); found && objectKinds[strings.ToLower(kind)] == kindDeployment {
		name = rest
	}
	if name == "" || strings.Contains(name, "/") {
		return "", fmt.Errorf("%q names no Deployment; write NAME or deployment/NAME, and give the namespace with -n", arg)
	}
	return name, nil
}

// about begins an error with the Deployment that it concerns.
func about(n twin.Namespace, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s/%s: %w", n.Name, name, n.Client.Explain(err))
}

func (t *target) adopt(ctx context.Context, command *cobra.Command, n twin.Namespace, name string, options initFlags) error {
	a, err := n.PlanAdoption(ctx, name, options.twin)
	if err != nil {
		return err
	}
	if options.output != "" {
		return printManifests(command, a, n.Claims(ctx, a.Original.Deployment))
	}
	prefix := n.Name + "/" + name + ": "
	if a.Labelled && a.Created {
		say(command, prefix+"already a workload, with the twin "+a.Twin.Name+"; nothing to do")
		return nil
	}
	known, noAnswer := t.ask(ctx, status.Filter{Namespace: n.Name})
	if err := refuseRuled(known, name); err != nil {
		return err
	}
	if err := twin.CheckUnmanaged(a.Original.Deployment); err != nil {
		return err
	}
	warnings := twin.Warnings(a.Original.Deployment, n.Claims(ctx, a.Original.Deployment))
	if noAnswer != nil {
		warnings = append(warnings, "no coordinator was found, and a release needs one; see docs/install.md")
	}
	for _, warning := range warnings {
		warn(command, "Warning: "+warning)
	}
	label, create := "would label ", "would create "
	if options.dryRun {
		if err := n.Rehearse(ctx, a); err != nil {
			return err
		}
	} else {
		if err := n.Adopt(ctx, a, options.reason); err != nil {
			return err
		}
		label, create = "labelled ", "created "
	}
	if !a.Labelled {
		say(command, prefix+label+"Deployment "+name+" with "+keys.Workload+"="+name)
	}
	if !a.Created {
		say(command, prefix+create+"its twin "+a.Twin.Name+", with no replicas")
	}
	if !options.dryRun {
		say(command, fmt.Sprintf("Release with `handover release %s -n %s --image IMAGE`.", name, n.Name))
	}
	return nil
}

// refuseRuled refuses Deployments that the coordinator's config has put in a workload, since that beats a label.
func refuseRuled(known status.List, deployments ...string) error {
	for _, w := range known.Workloads {
		for _, slot := range w.Slots {
			if (w.Source == string(workload.FromRule) || w.Source == string(workload.FromMilvus)) && slices.Contains(deployments, slot.Name) {
				return fmt.Errorf("the coordinator's config already has %s in the workload %s; see `handover status %s -n %s`", slot.Name, w.Name, w.Name, w.Namespace)
			}
		}
	}
	return nil
}

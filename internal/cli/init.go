package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/twin"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

type initFlags struct {
	twin    string
	dryRun  bool
	reason  string
	timeout time.Duration
}

func initCommand(t *target) *cobra.Command {
	var options initFlags
	command := &cobra.Command{
		Use:   "init DEPLOYMENT",
		Short: "Make a Deployment a workload, by giving it an empty twin",
		Long: `Label a Deployment as a workload of the same name, and create its twin with no replicas. No pod restarts.
The twin's pods get the same labels, so Services and PodDisruptionBudgets cover both, and the one HPA follows the replicas.`,
		Example: `  handover init web -n shop`,
		Args:    oneDeployment,
		RunE: func(command *cobra.Command, args []string) error {
			n, name, err := t.deployment(args[0])
			if err != nil {
				return err
			}
			return about(n, name, t.adopt(command, n, name, options))
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.twin, "twin", "", "The twin's name, if not DEPLOYMENT-b")
	flags.BoolVar(&options.dryRun, "dry-run", false, "Print the plan, and write nothing")
	flags.StringVar(&options.reason, "reason", "", "Why, for the history and the Event")
	flags.DurationVar(&options.timeout, "timeout", requestTimeout, "How long to wait")
	t.asksCoordinator(command).ValidArgsFunction = cobra.NoFileCompletions
	return command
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

func (t *target) deployment(arg string) (n twin.Namespace, name string, err error) {
	if name, err = deploymentName(arg); err == nil {
		n.Name = t.namespace()
		n.Client, err = t.client()
	}
	return n, name, err
}

// about begins an error with the Deployment that it concerns.
func about(n twin.Namespace, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s/%s: %w", n.Name, name, n.Client.Explain(err))
}

func (t *target) adopt(command *cobra.Command, n twin.Namespace, name string, options initFlags) error {
	ctx, cancel := context.WithTimeout(command.Context(), options.timeout)
	defer cancel()
	a, err := n.PlanAdoption(ctx, name, options.twin)
	if err != nil {
		return err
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
	warnings := twin.Warnings(a.Original, n.Claims(ctx, a.Original))
	if tool := twin.Manager(a.Original); tool != "" {
		warnings = append(warnings, fmt.Sprintf("%s manages %s but not its twin, and its next upgrade may undo a release; see docs/adopting.md", tool, name))
	}
	if noAnswer != nil {
		warnings = append(warnings, "no coordinator was found, and a release needs one; see docs/install.md")
	}
	for _, warning := range warnings {
		warn(command, "Warning: "+warning)
	}
	label, create := "would label ", "would create "
	if !options.dryRun {
		statement := fsm.Statement{At: time.Now().UTC(), Verb: "init", By: n.Client.Caller(ctx), Reason: status.Clip(options.reason)}
		if err := n.Adopt(ctx, a, standalone.Workload{}.Stating(statement)); err != nil {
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

package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/twin"
	"github.com/handover-dev/handover/internal/commands/view"
)

type initFlags struct {
	twin, file, output string
	undo               bool
}

func initCommand(t *target) *cobra.Command {
	var f initFlags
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
			if f.file != "" && len(args) == 0 {
				return nil
			}
			return oneDeployment(command, args)
		},
	}
	following(t, command, func(c *view.Cluster, args []string, options await.Options) error {
		return f.run(command, c, optional(args), options)
	}).ValidArgsFunction = cobra.NoFileCompletions
	flags := command.Flags()
	flags.StringVar(&f.twin, "twin", "", "The twin's name, if not DEPLOYMENT-b")
	flags.StringVarP(&f.file, "filename", "f", "", "Take the Deployment from a manifest, a folder, or with - standard input")
	flags.StringVarP(&f.output, "output", "o", "", "With yaml, print both Deployments and write nothing")
	flags.BoolVar(&f.undo, "undo", false, "Return to the one Deployment")
	return command
}

func (f initFlags) run(command *cobra.Command, c *view.Cluster, arg string, options await.Options) (err error) {
	ctx, out, original := command.Context(), outputOf(command), view.Deployment(c.HomeNamespace(), "")
	switch {
	case f.output != "" && f.output != "yaml":
		return fmt.Errorf("-o takes only yaml, not %q", f.output)
	case f.undo && f.output+f.twin != "":
		return errors.New("--undo takes neither -o nor --twin")
	case arg != "" || f.file == "":
		if original.Name, err = view.DeploymentName(arg); err != nil {
			return err
		}
	}
	if f.file != "" {
		file, err := twin.ReadFile(f.file, command.InOrStdin(), c.Namespace, original.Name)
		if err != nil {
			return err
		}
		if f.output != "" {
			return file.Print(out, f.twin)
		}
		// As for `kubectl label -f`, the file only says which Deployment is meant.
		original = file.Deployment(original.Namespace)
	}
	if f.undo {
		return twin.RunUndo(ctx, c, out, original, options)
	}
	return twin.RunInit(ctx, c, out, original, twin.Init{Twin: f.twin, Print: f.output != ""}, options)
}

func oneDeployment(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one Deployment, as in `%s web -n shop`", command.CommandPath())
	}
	return nil
}

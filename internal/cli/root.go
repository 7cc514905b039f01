// Package cli is the handover command: its flags, its help and its exit codes. What a command does is in internal/commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/logging"
	"github.com/handover-dev/handover/internal/process/version"
)

// Exit codes. Only the commands that are marked with verdicts use more than the first.
const (
	exitFailed  = 1
	exitError   = 2
	exitTimeout = 3
)

// verdicts marks a command whose exit code 1 is an answer, not an error.
var verdicts = map[string]string{"verdicts": "true"}

// Tree returns all commands, for the test that holds the manual to them.
func Tree() *cobra.Command { return newRoot("handover") }

// Main runs the command, and returns its exit code.
func Main(ctx context.Context, args []string) int {
	root := newRoot(filepath.Base(args[0]))
	root.SetArgs(args[1:])
	inGitHub := os.Getenv("GITHUB_ACTIONS") == "true"
	if inGitHub {
		root.SetErr(forGitHub{os.Stderr})
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	for _, line := range commands.Lines(err) {
		root.PrintErrln("handover:", line)
	}
	// Standard output may be JSON, and the runner reads both.
	if inGitHub && command.Annotations["verdicts"] != "" {
		fmt.Fprintln(os.Stderr, errorAnnotation(command.CommandPath(), commands.Lines(err)))
	}
	switch {
	case errors.Is(err, commands.ErrFailed):
		return exitFailed
	case errors.Is(err, commands.ErrTimedOut):
		return exitTimeout
	case command.Annotations["verdicts"] != "":
		return exitError
	}
	return exitFailed
}

func newRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "handover",
		Short: "Make releases safe around autoscalers",
		Long: `Handover says why a rollout is stuck, keeps new pods from misleading an autoscaler, and moves
a workload from one Deployment to its twin without losing capacity or autoscaling.`,
		Example: `  # See what is stuck, and why
  handover explain

  # Protect the rollouts of one Deployment from its autoscaler
  handover run &
  kubectl annotate deployment api -n shop ` + keys.Protect + `=true

  # Give a Deployment a twin, and release to it
  handover init web -n shop
  handover release web -n shop --image shop:v2`,
		SilenceUsage: true, SilenceErrors: true, Version: version.String(),
	}
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl handover"}
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.PersistentPreRun = func(*cobra.Command, []string) { logging.Silence() }
	target := newTarget(root.PersistentFlags())
	root.AddCommand(
		runCommand(target), statusCommand(target), explainCommand(target), waitCommand(target), historyCommand(target), checkCommand(target), pageCommand(target),
		switchCommand(target), holdCommand(target), continueCommand(target), abortCommand(target), restoreCommand(target),
		releaseCommand(target), rollbackCommand(target),
		pauseCommand(target), resumeCommand(target),
		initCommand(target), moveCommand(target),
		&cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			Run: func(command *cobra.Command, _ []string) { outputOf(command).Say("handover " + version.String()) },
		},
	)
	return root
}

// oneWorkload is cobra.ExactArgs(1) with a message that says what is missing.
func oneWorkload(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one workload, as in `%s web -n shop`; `handover status` lists them", command.CommandPath())
	}
	return nil
}

// optional is the argument of a command that takes at most one.
func optional(args []string) string { return strings.Join(args, "") }

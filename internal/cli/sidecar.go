package cli

import (
	"context"
	"os"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/coordinator"
	"github.com/handover-dev/handover/internal/output/logging"
	"github.com/handover-dev/handover/internal/process/retry"
)

// runAsSidecar waits for a kubeconfig that is missing, and stays up with flags that are wrong.
func (f *runFlags) runAsSidecar(ctx context.Context, t *target) error {
	if !retry.Until(ctx, plainLog(), func() error { return f.complete(t) }) {
		return nil
	}
	return coordinator.Run(ctx, f.Options)
}

// flagError keeps a sidecar up when a flag after --sidecar does not parse.
func (f *runFlags) flagError(command *cobra.Command, err error) error {
	if !f.Sidecar {
		return command.Root().FlagErrorFunc()(command, err)
	}
	retry.Until(command.Context(), plainLog(), func() error { return err })
	return nil
}

// plainLog is for when the flags of the log may be the wrong ones.
func plainLog() zerolog.Logger {
	log, _ := logging.New(os.Stderr, "info", "auto") // both are valid
	return log
}

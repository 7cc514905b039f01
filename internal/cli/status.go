package cli

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// frameGap keeps a busy fleet from redrawing without pause.
	frameGap = 100 * time.Millisecond
	// retryGap is the wait while no coordinator answers.
	retryGap = time.Second
	// longestFrame keeps ages current on a quiet screen.
	longestFrame = 5 * time.Second
)

func statusCommand(t *target) *cobra.Command {
	var output format
	var watch bool
	command := &cobra.Command{
		Use:   "status [WORKLOAD]",
		Short: "Show workloads, stalls, rollouts and findings",
		Long: `Show workloads, stalls, rollouts and findings, in all namespaces unless -n names one.
If no coordinator answers, it shows what the objects in the cluster alone say.`,
		Example: `  handover status
  handover status web -n shop --watch
  handover status -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if watch {
				return t.watchStatus(command, t.filter(args), output)
			}
			return t.printStatus(command, t.filter(args), output)
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Show progress live")
	command.Flags().BoolP("all-namespaces", "A", false, "All namespaces, which is the default")
	return t.asksCoordinator(command)
}

func (t *target) printStatus(command *cobra.Command, filter status.Filter, output format) error {
	seen, err := t.survey(command.Context(), new(remote.Leaders), filter)
	if err != nil {
		return err
	}
	list := seen.List
	for _, notice := range seen.notices {
		warn(command, notice)
	}
	if filter.Name != "" && len(list.Workloads) == 0 {
		return notFound(filter)
	}
	return write(command.OutOrStdout(), output, list, renderStatus(list, time.Now(), filter.Name != ""))
}

func (t *target) watchStatus(command *cobra.Command, filter status.Filter, output format) error {
	ctx, out := command.Context(), command.OutOrStdout()
	redraw := output == "" && term.IsTerminal(int(os.Stdout.Fd()))
	var leaders remote.Leaders
	var shown, told string
	for first := true; ctx.Err() == nil; first = false {
		seen, err := t.survey(ctx, &leaders, filter)
		list, notice := seen.List, strings.Join(seen.notices, " ")
		switch {
		case ctx.Err() != nil:
			continue // Ctrl-C is how a watch ends, and the loop sees it.
		case err != nil && first:
			return err
		case err != nil:
			notice = err.Error() + "; trying again"
		}
		if redraw {
			_ = write(out, "", list, clearScreen+renderStatus(list, time.Now(), filter.Name != "")+plaintext.Printable(notice))
		} else if notice != told && notice != "" {
			warn(command, notice)
		}
		// Ages alone are no reason for a new block in a log.
		if content := renderStatus(list, time.Time{}, false); !redraw && err == nil && content != shown {
			if err := writeNext(out, output, list, renderStatus(list, time.Now(), filter.Name != "")); err != nil {
				return err
			}
			shown = content
		}
		told = notice
		awaitChange(ctx, leaders)
	}
	return nil
}

const clearScreen = "\x1b[H\x1b[J"

func awaitChange(ctx context.Context, leaders remote.Leaders) {
	gap := retryGap
	if leaders != nil {
		gap = frameGap
		frame, cancel := context.WithTimeout(ctx, longestFrame)
		defer cancel()
		leaders.Await(frame)
	}
	select {
	case <-time.After(gap):
	case <-ctx.Done():
	}
}

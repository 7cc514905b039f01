package cli

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// longestFrame keeps ages current on a quiet screen. With no coordinator, nothing tells of what time alone changes.
const longestFrame, frameWithoutCoordinator = 5 * time.Second, time.Second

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
			c := t.view()
			if watch {
				return watchStatus(command, c, c.Filter(optional(args)), output)
			}
			return printStatus(command, c, c.Filter(optional(args)), output)
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Show progress live")
	command.Flags().BoolP("all-namespaces", "A", false, "All namespaces, which is the default")
	return t.asksCoordinator(command)
}

func printStatus(command *cobra.Command, c *view.Cluster, filter status.Filter, output format) error {
	seen, err := c.Survey(command.Context(), filter)
	if err != nil {
		return err
	}
	list := seen.List
	for _, notice := range seen.Notices {
		outputOf(command).Warn(notice)
	}
	if filter.Name != "" && len(list.Workloads) == 0 {
		return view.NotFound(filter)
	}
	return write(command.OutOrStdout(), output, list, text.Status(list, time.Now(), filter.Name != ""))
}

func watchStatus(command *cobra.Command, c *view.Cluster, filter status.Filter, output format) error {
	ctx, out := command.Context(), command.OutOrStdout()
	redraw := output == "" && term.IsTerminal(int(os.Stdout.Fd()))
	c = c.Watch(ctx)
	var shown, told string
	for first := true; ctx.Err() == nil; first = false {
		seen, err := c.Survey(ctx, filter)
		list, notice := seen.List, strings.Join(seen.Notices, " ")
		switch {
		case ctx.Err() != nil:
			continue // Ctrl-C is how a watch ends, and the loop sees it.
		case err != nil && first:
			return err
		case err != nil:
			notice = err.Error() + "; trying again"
		}
		if redraw {
			_ = write(out, "", list, clearScreen+text.Status(list, time.Now(), filter.Name != "")+plaintext.Printable(notice))
		} else if notice != told && notice != "" {
			outputOf(command).Warn(notice)
		}
		// Ages alone are no reason for a new block in a log.
		if content := text.Status(list, time.Time{}, false); !redraw && err == nil && content != shown {
			if err := writeNext(out, output, list, text.Status(list, time.Now(), filter.Name != "")); err != nil {
				return err
			}
			shown = content
		}
		told = notice
		if err != nil || seen.NoAnswer != nil {
			c.AwaitChange(ctx, frameWithoutCoordinator)
		} else {
			c.AwaitChange(ctx, longestFrame)
		}
	}
	return nil
}

const clearScreen = "\x1b[H\x1b[J"

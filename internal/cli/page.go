package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/commands/view"
)

// pageCheck is how often the page's coordinator is looked for again.
const pageCheck = 2 * time.Second

func pageCommand(t *target) *cobra.Command {
	var noBrowser bool
	command := &cobra.Command{
		Use:   "page",
		Short: "Open the coordinator's page in a browser",
		Long: `Open the page of the coordinator that leads, and keep the way to it open until Ctrl-C.
To a coordinator in a pod that is a port-forward, so you need the right to create pods/portforward there.`,
		Example: "  handover page\n  handover page --no-browser --port 9847",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return showPages(command, t.view(), noBrowser) },
	}
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "Only print the address")
	command.Flags().Uint16Var(&t.localPort, "port", 0, "The local port of the port-forward, if not any free one")
	t.asksCoordinator(command).ValidArgsFunction = cobra.NoFileCompletions
	return command
}

// showPages follows the lead from pod to pod.
func showPages(command *cobra.Command, c *view.Cluster, noBrowser bool) error {
	var shown []remote.Page
	var told string
	for ctx := command.Context(); ctx.Err() == nil; {
		pages, err := c.Pages(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil && shown == nil:
			return err
		case err != nil && err.Error() != told:
			told = err.Error()
			outputOf(command).Warn(told + "; trying again")
		case err == nil && !slices.Equal(pages, shown):
			for _, page := range pages {
				outputOf(command).Say(fmt.Sprintf("The page of %s is at %s until you press Ctrl-C.", page.Of, page.URL))
				if shown == nil && !noBrowser {
					go openBrowser(command, page.URL)
				}
			}
			shown, told = pages, ""
		}
		select {
		case <-time.After(pageCheck):
		case <-ctx.Done():
		}
	}
	return nil
}

func openBrowser(command *cobra.Command, url string) {
	if err := browser.OpenURL(url); err != nil {
		outputOf(command).Warn("No browser was opened (" + err.Error() + "); open that address yourself.")
	}
}

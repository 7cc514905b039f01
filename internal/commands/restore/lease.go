package restore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/handover-dev/handover/internal/clients/election"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/output/logging"
)

// commandLease is how long a command that dies keeps a coordinator from leading.
const commandLease = 15 * time.Second

// holdingLease runs work while no copy of one coordinator can write. The Lease is NAMESPACE/NAME.
func holdingLease(ctx context.Context, c *view.Cluster, out commands.Output, lease string, work func(context.Context) error) error {
	namespace, name, _ := strings.Cut(lease, "/")
	if namespace == "" || name == "" {
		return fmt.Errorf("--lease takes NAMESPACE/NAME, such as handover/handover, not %q", lease)
	}
	client, err := c.Client()
	if err != nil {
		return err
	}
	// The elector's own lines would bury the command's.
	if _, err := logging.New(os.Stderr, "error", "auto"); err != nil {
		return err
	}
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	outcome := errors.New("stopped while waiting for the Lease " + lease)
	// With no address in the Lease, other commands do not take this for a coordinator.
	err = election.New(client.Typed, namespace, name, election.Self(""), commandLease).Run(ctx, election.Callbacks{
		Lead: func(term context.Context) {
			defer resign()
			outcome = work(term)
		},
		Standby: sync.OnceFunc(func() { out.Warn("Waiting for the Lease " + lease + " to be released or to run out.") }),
	})
	if err != nil {
		return fmt.Errorf("cannot use the Lease %s: %w", lease, errors.Unwrap(err))
	}
	return outcome
}

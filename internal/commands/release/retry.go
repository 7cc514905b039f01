package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/output/status"
)

// errUnseen may pass, as a change does.
var errUnseen = unseenError{}

type unseenError struct{}

func (unseenError) Error() string {
	return "the coordinator does not list its two Deployments; see whether it watches this namespace"
}

func (unseenError) Unwrap() error { return exclusive.ErrChanged }

// handOver lets act decide on a fresh look until its write holds, and then follows the handover that it names, if any.
func handOver(ctx context.Context, c *view.Cluster, out commands.Output, workload status.Filter, options await.Options, act func(context.Context, *pair) (await.Asked, error)) error {
	// The last try still has a whole RequestTimeout.
	deciding, cancel := context.WithTimeout(ctx, 2*commands.RequestTimeout)
	defer cancel()
	waiting := sync.OnceFunc(func() { out.Warn("Waiting for the coordinator to see both Deployments.") })
	var writes exclusive.Command
	var asked await.Asked
	var first string
	err := exclusive.Retry(deciding, func() error {
		p := &pair{cluster: c, out: out, options: options, writes: &writes}
		err := p.read(deciding, workload)
		if errors.Is(err, errUnseen) {
			waiting()
		}
		if err == nil {
			first = cmp.Or(first, p.From.Name)
			p.overtaken = p.From.Name != first
			asked, err = act(deciding, p)
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s/%s: %w", workload.Namespace, workload.Name, err)
	case asked.Deployment == "" || options.DryRun:
		return nil
	}
	return options.Follow(ctx, c, out, workload, asked)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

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
func (t *target) handOver(command *cobra.Command, f *following, args []string, act func(context.Context, *pair) (serving, error)) error {
	if f.timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	// The last try still has a whole requestTimeout.
	ctx, cancel := context.WithTimeout(command.Context(), 2*requestTimeout)
	defer cancel()
	key, waiting := t.key(args), sync.OnceFunc(func() { warn(command, "Waiting for the coordinator to see both Deployments.") })
	var writes exclusive.Command
	var asked serving
	var first string
	err := exclusive.Retry(ctx, func() error {
		p := &pair{command: command, flags: f, writes: &writes}
		err := t.readPair(ctx, status.Filter(key), p)
		if errors.Is(err, errUnseen) {
			waiting()
		}
		if err == nil {
			first = cmp.Or(first, p.From.Name)
			p.overtaken = p.From.Name != first
			asked, err = act(ctx, p)
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", key, err)
	case asked.slot == "" || f.dryRun:
		return nil
	}
	return t.follow(command, f, status.Filter(key), asked, false)
}

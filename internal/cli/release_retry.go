package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/output/status"
)

// After these nothing has been written, and another look may do better.
var (
	errChanged = errors.New("its Deployments keep changing, or the coordinator has not seen their last change")
	errUnseen  = errors.New("the coordinator does not list its two Deployments; see whether it watches this namespace")
)

// handOver lets act decide on a fresh look until its write holds, and then follows the replicas to the slot that it names, if any.
func (t *target) handOver(command *cobra.Command, f *following, args []string, act func(context.Context, *pair) (slot string, err error)) error {
	if f.timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	// The last try still has a whole requestTimeout.
	ctx, cancel := context.WithTimeout(command.Context(), 2*requestTimeout)
	defer cancel()
	key, began := t.key(args), time.Now()
	for first, warned := "", false; ; awaitChange(ctx, nil) {
		p, slot := &pair{command: command, flags: f}, ""
		err := t.readPair(ctx, status.Filter(key), p)
		if err == nil {
			first = cmp.Or(first, p.From.Name)
			p.overtaken = p.From.Name != first
			slot, err = act(ctx, p)
		}
		if errors.Is(err, errUnseen) && !warned {
			warn(command, "Waiting for the coordinator to see both Deployments.")
			warned = true
		}
		switch passing := errors.Is(err, errChanged) || errors.Is(err, errUnseen); {
		case passing && time.Since(began) < requestTimeout:
		case err != nil:
			return fmt.Errorf("%s: %w", key, err)
		case slot == "" || f.dryRun:
			return nil
		default:
			return t.follow(command, f, status.Filter(key), slot)
		}
	}
}

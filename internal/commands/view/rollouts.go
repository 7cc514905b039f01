package view

import (
	"context"
	"time"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/rollouts"
)

// rollouts reads those that are not complete. Lacking says what it had no right to read.
func (c *Cluster) rollouts(ctx context.Context, query rollouts.Query) (found []rollouts.Reading, lacking []string, err error) {
	client, err := c.Once().Client()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
	defer cancel()
	found, lacking, err = rollouts.Read(ctx, client, query)
	for i, note := range lacking {
		lacking[i] = "You have " + note + "."
	}
	return found, lacking, err
}

// Rollout reads that of one object, complete or not. The notes say what the caller has no right to read.
func (c *Cluster) Rollout(ctx context.Context, o Object, patience time.Duration) (rollouts.Reading, []string, error) {
	found, lacking, err := c.rollouts(ctx, rollouts.Query{Namespace: o.Namespace, Kind: string(o.Kind), Name: o.Name, Patience: patience})
	if err != nil {
		return rollouts.Reading{}, nil, err
	}
	return found[0], lacking, nil
}

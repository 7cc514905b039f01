package cli

import (
	"context"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/rollouts"
)

// listRollouts reads those that are not complete. Lacking says what it had no right to read.
func listRollouts(ctx context.Context, client *kube.Client, query rollouts.Query) (found []rollouts.Reading, lacking []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, lacking, err = rollouts.Read(ctx, client, query)
	for i, note := range lacking {
		lacking[i] = "You have " + note + "."
	}
	return found, lacking, err
}

// readRollout reads that of one Deployment or StatefulSet, complete or not.
func readRollout(ctx context.Context, client *kube.Client, o object, patience time.Duration) (rollouts.Reading, []string, error) {
	found, lacking, err := listRollouts(ctx, client, rollouts.Query{Namespace: o.namespace, Kind: string(o.kind), Name: o.name, Patience: patience})
	if err != nil {
		return rollouts.Reading{}, nil, err
	}
	return found[0], lacking, nil
}

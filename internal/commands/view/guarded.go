package view

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Guarded is an ordinary Deployment with steps or a rollback, read afresh for a command that writes to it.
type Guarded struct {
	kube.WholeDeployment
	// Record is the zero value while `handover restore` has it.
	Record record.Rollout
}

// Command quotes a verb for it, ready to paste.
func (g *Guarded) Command(verb string) string {
	return fmt.Sprintf("`handover %s deployment/%s -n %s`", verb, g.Name, g.Namespace)
}

// Guarded reads the Deployment that deployment/NAME or a workload's name stands for. It is nil if that is a pair's name instead.
func (c *Cluster) Guarded(ctx context.Context, filter status.Filter) (*Guarded, error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	namespace, name, named := filter.Namespace, filter.Name, false
	if objectKinds[strings.ToLower(namespace)] == KindDeployment && !c.hasWorkload(ctx, filter) {
		namespace, named = c.HomeNamespace(), true
	}
	d, err := client.ReadWholeDeployment(ctx, namespace, strings.TrimPrefix(name, "deployment."))
	switch {
	case err != nil && !named:
		return nil, nil
	case apierrors.IsNotFound(err):
		return nil, Deployment(namespace, name).NotFound()
	case err != nil:
		return nil, client.Explain(err)
	}
	g := &Guarded{WholeDeployment: d}
	g.Record, err = record.ParseRollout(d.Annotations[keys.Rollout])
	pair, restored := d.Labels[keys.Workload], strings.HasPrefix(d.Annotations[keys.Hold], record.HoldByRestore)
	switch {
	case !named && (pair != "" || err != nil && !restored && !guarded.Asks(d.Annotations) || name == d.Name && c.hasPair(ctx, filter)):
		return nil, nil
	case pair != "":
		return nil, fmt.Errorf("deployment/%s is half of the pair %s; name that instead", name, pair)
	case err == nil, restored:
		return g, nil
	case guarded.Asks(d.Annotations):
		return nil, fmt.Errorf("deployment/%s is not guarded yet; `handover explain deployment/%[1]s -n %s` says why", d.Name, namespace)
	}
	return nil, fmt.Errorf("deployment/%s is not guarded; to guard it, run `kubectl annotate deployment/%[1]s -n %s %s=rollback`", name, namespace, keys.OnStall)
}

func (c *Cluster) hasPair(ctx context.Context, filter status.Filter) bool {
	seen, _ := c.Look(ctx, filter) // what cannot be read counts as absent
	return slices.ContainsFunc(seen.Workloads, func(w status.Workload) bool { return w.Kind == "" && w.Name == filter.Name })
}

package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/output/status"
)

// Around is [Cluster.Survey] for what concerns one object, with no rollouts, and with the autoscalers of its namespace.
// For a Deployment, the number of requests does not grow with the namespace. What it says of other objects may be wrong.
func (c *Cluster) Around(ctx context.Context, o Object) (Snapshot, []*kube.HPA, error) {
	c = c.Once()
	filter := status.Filter{Namespace: o.Namespace}
	s, err := c.look(ctx, filter, func(ctx context.Context, namespace string) (*standalone.Cluster, error) {
		if o.Kind != KindDeployment {
			return c.Load(ctx, namespace, nil)
		}
		client, err := c.Client()
		cfg, cfgErr := c.Config()
		if err := cmp.Or(err, cfgErr); err != nil {
			return nil, err
		}
		return standalone.LoadAround(ctx, client, namespace, o.Name, cfg)
	})
	if err == nil && s.NoAnswer != nil {
		err = c.addFindings(ctx, &s, filter)
	}
	if err != nil {
		return s, nil, err
	}
	s.Notices = append(s.Notices, s.Gaps(o.Namespace)...)
	ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
	defer cancel()
	autoscalers, err := c.Autoscalers(ctx, o.Namespace)
	if err != nil {
		return s, nil, err
	}
	return s, slices.Concat(autoscalers.ScaledObjects.List(o.Namespace), autoscalers.HPAs.List(o.Namespace)), nil
}

// Autoscalers lists the HPAs and ScaledObjects of a namespace, and needs no other right.
func (c *Cluster) Autoscalers(ctx context.Context, namespace string) (*kubecache.Cache, error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	autoscalers := kubecache.New(client, []string{namespace})
	return autoscalers, autoscalers.LoadAutoscalers(ctx)
}

package standalone

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
)

// LoadAround is [Load] with only those Deployments that bear on one. What it says of other objects may be wrong.
func LoadAround(ctx context.Context, client *kube.Client, namespace, deployment string, cfg *config.Config) (*Cluster, error) {
	cache := kubecache.New(client, []string{namespace})
	if err := cache.LoadAutoscalers(ctx); err != nil {
		return nil, err
	}
	related, err := relatedTo(ctx, client, cache, namespace, deployment, cfg)
	if err != nil {
		return nil, client.Explain(err)
	}
	for _, d := range related {
		cache.Deployments.Put(d)
	}
	return complete(ctx, client, cache, namespace, cfg)
}

// relatedTo returns a Deployment and its twin. Where no selector can find the others that matter, it returns all of the namespace.
func relatedTo(ctx context.Context, client *kube.Client, cache *kubecache.Cache, namespace, name string, cfg *config.Config) ([]*kube.Deployment, error) {
	d, err := client.Deployment(ctx, namespace, name)
	if err != nil || d == nil {
		return nil, err
	}
	related := []*kube.Deployment{d}
	label := d.Labels.Get(keys.Workload)
	if label != "" {
		if related, err = client.Deployments().Labelled(labels.Set{keys.Workload: label}.String()).List(ctx, namespace); err != nil {
			return nil, err
		}
	}
	needsAll := func(d *kube.Deployment) bool {
		autoscalers := cache.HPAs.Find(namespace, d.Name)
		switch {
		case d.Controller != nil, workload.NamedByRule(cfg, d):
			return true
		case slices.ContainsFunc(autoscalers, func(h *kube.HPA) bool { return h.Activity.Failure.Reason == "AmbiguousSelector" }):
			// Another Deployment selects the same pods.
			return true
		case label != "" && len(related) > 1:
			return false
		}
		// It is half of a pair that only a record names, or may be the idle one of two behind a Service.
		return d.Annotations[keys.Undo] != "" || slices.ContainsFunc(cache.AutoscalersOf(namespace, d.Name), func(h *kube.HPA) bool { return d.Replicas == 0 || h.Annotations[keys.Undo] != "" })
	}
	if slices.ContainsFunc(related, needsAll) {
		return client.Deployments().List(ctx, namespace)
	}
	return related, nil
}

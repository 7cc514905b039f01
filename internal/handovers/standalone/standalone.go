// Package standalone works on workloads straight through the API server, with the
// caller's own rights. It needs no coordinator and no store.
package standalone

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Cluster is one look at a cluster.
type Cluster struct {
	client  *kube.Client
	cache   *kubecache.Cache
	catalog *workload.Catalog
}

// Load lists a namespace, or with "" all of them.
func Load(ctx context.Context, client *kube.Client, namespace string, cfg *config.Config) (*Cluster, error) {
	cache := kubecache.New(client, []string{namespace})
	if err := cache.Load(ctx); err != nil {
		return nil, err
	}
	return complete(ctx, client, cache, namespace, cfg)
}

// complete adds what else is needed to a cache that has its Deployments and autoscalers.
func complete(ctx context.Context, client *kube.Client, cache *kubecache.Cache, namespace string, cfg *config.Config) (*Cluster, error) {
	// They only say which slot has the traffic, so a caller may lack the right.
	if err := cache.LoadServices(ctx); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	c := &Cluster{client, cache, workload.NewCatalog(cache, cfg)}
	return c, c.loadStatefulSets(ctx, namespace)
}

// Parts returns what the look was made with, and its objects.
func (c *Cluster) Parts() (*kube.Client, *kubecache.Cache, *config.Config) {
	return c.client, c.cache, c.catalog.Config()
}

// Workload is one workload as it was listed.
type Workload struct {
	workload.Description
	// Key has the name that the workload's users know, also for an orphan.
	Key     workload.Key
	cluster *Cluster
	objects workload.Objects
	command *exclusive.Command
}

// Workloads lists those that a label, the config or a record names.
func (c *Cluster) Workloads(filter status.Filter) []Workload {
	var found []Workload
	seen := map[[2]string]bool{}
	keys := c.catalog.Keys()
	slices.SortFunc(keys, func(a, b workload.Key) int { return cmp.Compare(a.String(), b.String()) })
	for _, key := range keys {
		w := Workload{Key: key, cluster: c, objects: c.catalog.Gather(key, machine.State{})}
		w.Description = w.objects.Describe()
		if records := w.records(); key.IsOrphan() && len(records) > 0 {
			w.Key.Name = cmp.Or(plaintext.Clip(records[0].Workload), key.Name)
		}
		first := [2]string{key.Namespace, w.objects.Names[0] + "/" + w.objects.Names[1]}
		if filter.Matches(key.Namespace, w.Key.Name) && (!w.Released || w.Marked()) && (w.objects.Names[1] == "" || !seen[first]) {
			found, seen[first] = append(found, w), true
		}
	}
	return found
}

// records returns the undo records that parse, the slots' first.
func (w Workload) records() (records []record.Record) {
	texts := []string{w.Slots[0].Record, w.Slots[1].Record}
	for _, a := range w.Autoscalers {
		texts = append(texts, a.Record)
	}
	for _, text := range texts {
		if record, err := record.Parse(text); err == nil {
			records = append(records, record)
		}
	}
	return records
}

// LedByOther says that the records name another coordinator, and none names this one.
func (w Workload) LedByOther(coordinator string) bool {
	records := w.records()
	return len(records) > 0 && !slices.ContainsFunc(records, func(r record.Record) bool { return r.Coordinator == coordinator })
}

func latestPlan(records []record.Record) record.Plan {
	return slices.MaxFunc(records, func(a, b record.Record) int { return cmp.Compare(a.Revision, b.Revision) }).Plan
}

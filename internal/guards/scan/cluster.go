package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
)

// lookTimeout bounds one listing of everything.
const lookTimeout = 2 * time.Minute

// Cluster is a live cluster to check. It is only read.
type Cluster struct {
	Client *kube.Client
	// Namespace is empty for all.
	Namespace string
	Config    *config.Config
	// Loaded has the Deployments and autoscalers, if the caller has just read them.
	Loaded *kubecache.Cache
}

// Check looks once.
func (c Cluster) Check(ctx context.Context) (Report, error) {
	seen, err := c.look(ctx, nil)
	if err != nil {
		return Report{}, err
	}
	seen.dropYoung(time.Now(), c.Config.Guards.Wait())
	observe := "handover check --observe 5m"
	if c.Namespace != "" {
		observe += " -n " + c.Namespace
	}
	seen.notes = append(seen.notes, fmt.Sprintf("%s and %s show only over time; look for them with `%s`", guard.ReplicaFight, guard.AutoscalerChurn, observe))
	return seen.report(), nil
}

// Observe looks, watches for a while, and looks again. It reports what the watch
// has proven, and of the rest what was there both times.
func (c Cluster) Observe(ctx context.Context, period time.Duration) (Report, error) {
	first, err := c.look(ctx, nil)
	if err != nil {
		return Report{}, err
	}
	witness, err := c.watch(ctx, period)
	if err != nil {
		return Report{}, err
	}
	last, err := c.look(ctx, func(view *guard.View) {
		past := witness.Recall(view.Namespace, period+lookTimeout)
		view.Fights, view.Churns = past.Fights, past.Churns
	})
	if err != nil {
		return Report{}, err
	}
	key := func(f guard.Fault) [4]string { return [4]string{f.Namespace, f.Kind, f.Name, f.Finding.Finding} }
	before := map[[4]string]bool{}
	for _, f := range first.faults {
		before[key(f)] = true
	}
	last.faults = slices.DeleteFunc(last.faults, func(f guard.Fault) bool { return !f.Proven && !before[key(f)] })
	last.dropYoung(time.Now(), c.Config.Guards.Wait())
	return last.report(), nil
}

type sight struct {
	autoscalers int
	faults      []guard.Fault
	notes       []string
}

// dropYoung makes a note of each fault that says it has only just begun: every HPA is
// blind until its first pods have metrics.
func (s *sight) dropYoung(now time.Time, patience time.Duration) {
	s.faults = slices.DeleteFunc(s.faults, func(f guard.Fault) bool {
		young := f.Stale || !f.Began.IsZero() && now.Sub(f.Began) < f.Needs(patience)
		if young {
			s.notes = append(s.notes, fmt.Sprintf("%s/%s counts as %s if this lasts for %s: %s", f.Namespace, f.Name, f.Finding.Finding, f.Needs(patience), f.Message))
		}
		return young
	})
}

func (s sight) report() Report {
	report := newReport(s.autoscalers, s.faults)
	report.Notes = append(report.Notes, s.notes...)
	return report
}

func (c Cluster) look(ctx context.Context, complete func(*guard.View)) (seen sight, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	cache := c.Loaded
	if cache == nil {
		cache = kubecache.New(c.Client, []string{c.Namespace})
		if err := cache.Load(ctx); err != nil {
			return seen, err
		}
		for _, kind := range []string{kube.StatefulSetKind.Kind, kube.DaemonSetKind.Kind} {
			all, _ := c.Client.Rollables(kind).List(ctx, c.Namespace) // only their annotations are judged, and a caller may lack the right
			for _, o := range all {
				cache.Rollables[kind].Put(o)
			}
		}
	}
	if err := cache.LoadServices(ctx); err != nil {
		seen.notes = append(seen.notes, fmt.Sprintf("Services were not read (%s), so the idle one of two Deployments behind one Service may be reported as StuckAtZero", cause(err)))
	}
	source := Source{Cache: cache, ScaleInfoCache: cache.ScaleInfoCache(ctx, nil), Catalog: workload.NewCatalog(cache, c.Config)}
	source.Quota = func(o *guarded.Objects) string { return guarded.Cluster{Client: c.Client, Objects: o}.Quota(ctx) }
	for _, namespace := range source.Namespaces() {
		view := source.View(namespace)
		if complete != nil {
			complete(&view)
		}
		seen.autoscalers, seen.faults = seen.autoscalers+len(view.HPAs), append(seen.faults, guard.Inspect(view)...)
	}
	for kind, err := range source.ScaleInfoCache.Unread() {
		if !errors.Is(err, kube.ErrNotServed) || !standing.Has(kind) && !parkerKinds.Has(kind) {
			seen.notes = append(seen.notes, fmt.Sprintf("%s was not checked: %s", kind, cause(err)))
		}
	}
	slices.Sort(seen.notes)
	return seen, c.Client.Explain(ctx.Err())
}

func cause(err error) string {
	if apierrors.IsForbidden(err) {
		return "no permission to list them"
	}
	return err.Error()
}

func (c Cluster) watch(ctx context.Context, period time.Duration) (*Witness, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	cache := kubecache.New(c.Client, []string{c.Namespace})
	witness := NewWitness(cache)
	if err := cache.Observe(watching, witness.Deployment, witness.HPA); err != nil {
		return nil, err
	}
	scaleInfos := cache.ScaleInfoCache(watching, &kubecache.ScaleInfoHandlers{Object: witness.ScaleInfo, Kind: func(schema.GroupKind, error) {}})
	targets := sets.New[schema.GroupKind]()
	for _, h := range cache.HPAs.List("") {
		targets.Insert(h.Target().GroupKind())
	}
	scaleInfos.Need("", targets)
	select {
	case <-time.After(period):
		return witness, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

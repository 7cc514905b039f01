package scan

import (
	"context"

	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/guards/manifest"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
)

// Files checks manifests as if they were applied in order to an empty cluster.
func Files(set manifest.Set, cfg *config.Config) Report {
	cache := kubecache.New(nil, nil)
	scaleInfos := cache.ScaleInfoCache(context.Background(), nil)
	manifests := map[string][]guard.Manifest{}
	places := map[[3]string]guard.Place{}
	for _, o := range set.Objects {
		switch {
		case o.Deployment != nil:
			cache.Deployments.Put(o.Deployment)
		case o.HPA != nil && o.HPA.Target().Name != "":
			cache.HPAs.Put(o.HPA)
		case o.Service != nil:
			cache.Services.Put(o.Service)
		case o.Other != nil:
			scaleInfos.Put(o.Other)
		}
		manifests[o.Namespace] = append(manifests[o.Namespace], o.Manifest)
		places[[3]string{o.Namespace, o.Object.GroupKind().String(), o.Object.Name}] = o.Place
	}
	source := Source{Cache: cache, ScaleInfoCache: scaleInfos, Catalog: workload.NewCatalog(cache, cfg)}
	var faults []guard.Fault
	for namespace := range manifests {
		view := source.View(namespace)
		view.Manifests = manifests[namespace]
		for _, f := range guard.Inspect(view) {
			if f.Place.File == "" {
				f.Place = places[[3]string{namespace, f.Subject.GroupKind().String(), f.Name}]
			}
			faults = append(faults, f)
		}
	}
	report := newReport(len(cache.HPAs.List("")), faults)
	report.Notes = append(report.Notes, set.Notes...)
	for _, err := range set.Errors {
		report.Errors = append(report.Errors, err.Error())
	}
	return report
}

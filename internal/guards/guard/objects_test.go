package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/guards/manifest"
	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
)

// The tests write objects as YAML. Further fields of the metadata come last.

const (
	repair   = `annotations: {handover.dev/repair: "true"}`
	noRepair = `annotations: {handover.dev/repair: "false"}`
	inWeb    = `labels: {handover.dev/workload: web}`

	widget    = "example.com/v1 Widget"
	collector = "opentelemetry.io/v1beta1 OpenTelemetryCollector"
)

func object(typed, name, body string, meta ...string) string {
	version, kind, _ := strings.Cut(typed, " ")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, %s}", version, kind, name, strings.Join(meta, ", "), body)
}

func running(typed, name string, replicas int, meta ...string) string {
	return object(typed, name, fmt.Sprintf("spec: {replicas: %d, selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[2]s, shop: yes}}}}", replicas, name), meta...)
}

func deployment(name string, replicas int, meta ...string) string {
	return running("apps/v1 Deployment", name, replicas, meta...)
}

func hpaOn(typed, name, target string, lowest, count int, meta ...string) string {
	version, kind, _ := strings.Cut(typed, " ")
	return object("autoscaling/v2 HorizontalPodAutoscaler", name, fmt.Sprintf(
		"spec: {scaleTargetRef: {apiVersion: %s, kind: %s, name: %s}, minReplicas: %d, maxReplicas: 10}, status: {currentReplicas: %d}", version, kind, target, lowest, count), meta...)
}

// hpa allows 2 to 10.
func hpa(name, target string, meta ...string) string {
	return hpaOn("apps/v1 Deployment", name, target, 2, 0, meta...)
}

func ownedBy(typed, name string) string {
	version, kind, _ := strings.Cut(typed, " ")
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, controller: true}]", version, kind, name)
}

func parse(t testing.TB, objects []string) manifest.Set {
	t.Helper()
	set := manifest.Read([]string{"-"}, strings.NewReader(strings.Join(objects, "\n---\n")), "shop")
	if len(set.Errors) > 0 {
		t.Fatal(set.Errors)
	}
	return set
}

// live returns the view of a cluster with these objects.
func live(t testing.TB, objects ...string) guard.View {
	t.Helper()
	cache := kubecache.New(nil, nil)
	scaleInfos := cache.ScaleInfoCache(t.Context(), nil)
	for _, o := range parse(t, objects).Objects {
		switch {
		case o.Deployment != nil:
			cache.Deployments.Put(o.Deployment)
		case o.HPA != nil:
			cache.HPAs.Put(o.HPA)
		case o.Service != nil:
			cache.Services.Put(o.Service)
		default:
			scaleInfos.Put(o.Other)
		}
	}
	return scan.Source{Cache: cache, ScaleInfoCache: scaleInfos, Catalog: workload.NewCatalog(cache, &config.Config{})}.View("shop")
}

// verdict has "Finding name" for each finding, and after > the edits of each repair.
func verdict(view guard.View) string {
	var lines []string
	for _, f := range guard.Inspect(view) {
		var words []string
		if f.Step == "" {
			words = append(words, f.Finding.Finding, f.Name)
		}
		if f.Repair != nil {
			words = append(words, ">", f.Repair.Meta.Name)
			for _, edit := range f.Repair.Edits {
				words = append(words, edit.Path+"="+strings.ReplaceAll(string(edit.Value), `\"`, ""))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

// cases map a name to the verdict, followed by the objects.
type cases map[string][]string

func (all cases) run(t *testing.T, adjust ...func(*guard.View)) {
	t.Helper()
	for name, c := range all {
		view := live(t, c[1:]...)
		for _, change := range adjust {
			change(&view)
		}
		if got := verdict(view); got != c[0] {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c[0])
		}
	}
}

//go:build e2e

package install

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/handover-dev/handover/internal/input/config"
)

func TestAFeatureHasRightsOnlyWhenItIsOn(t *testing.T) {
	t.Parallel()
	const owner = "config: {workloads: [{name: a, owner: {resource: gateways.example.com, active: {field: spec.color}"
	for values, want := range map[string]string{
		"{}": "",
		"config: {workloads: [{name: a, service: shop}]}": "[] [services] [shop] [get patch]",
		owner + "}}]}":                      "[example.com] [gateways] [] [get list watch]",
		owner + ", rolling: {label: a}}}]}": "[example.com] [gateways] [] [get list watch patch]",
	} {
		var got []string
		for _, rule := range find[rbacv1.ClusterRole](t, render(t, values), "ClusterRole").Rules {
			if slices.Contains(rule.Resources, "gateways") || len(rule.ResourceNames) > 0 && !slices.Contains(rule.Resources, "leases") {
				got = append(got, fmt.Sprint(rule.APIGroups, rule.Resources, rule.ResourceNames, rule.Verbs))
			}
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("%s gives %q, want %q", values, got, want)
		}
	}
}

func TestARightThatIsOnByDefaultCanBeLeftOut(t *testing.T) {
	t.Parallel()
	for values, group := range map[string]string{"rbac: {keda: false}": "keda.sh", "rbac: {customMetrics: false}": "external.metrics.k8s.io"} {
		has := func(values string) bool {
			return slices.ContainsFunc(find[rbacv1.ClusterRole](t, render(t, values), "ClusterRole").Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.APIGroups, group) })
		}
		if !has("{}") || has(values) {
			t.Errorf("want a right to %s by default, and none with %s", group, values)
		}
	}
}

func TestTheDocumentedSecretReachesTheFileThatTheConfigNames(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/canary.md")
	must(t, err)
	_, values, _ := strings.Cut(string(page), "```yaml\nconfig:")
	values, _, _ = strings.Cut(values, "```")
	documents := render(t, "config:"+values)
	cfg, err := config.Parse("handover.yaml", []byte(find[corev1.ConfigMap](t, documents, "ConfigMap").Data["handover.yaml"]))
	must(t, err)

	pod := find[appsv1.Deployment](t, documents, "Deployment").Spec.Template.Spec
	for _, mount := range pod.Containers[0].VolumeMounts {
		isSecret := func(v corev1.Volume) bool { return v.Name == mount.Name && v.Secret != nil }
		if mount.MountPath == path.Dir(cfg.Prometheus.BearerTokenFile) && slices.ContainsFunc(pod.Volumes, isSecret) {
			return
		}
	}
	t.Errorf("no Secret is mounted for %s", cfg.Prometheus.BearerTokenFile)
}

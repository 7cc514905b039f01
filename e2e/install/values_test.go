//go:build e2e

package install

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/e2e/internal/tools"
	"github.com/handover-dev/handover/internal/input/config"
)

// writes lists each right of the coordinator's ClusterRole that is not a read.
func writes(t *testing.T, values string) sets.Set[string] {
	t.Helper()
	rights := sets.New[string]()
	for _, rule := range find[rbacv1.ClusterRole](t, render(t, values), "ClusterRole").Rules {
		for _, resource := range rule.Resources {
			// Each metric is a resource of its own.
			onlyMetrics := !slices.ContainsFunc(rule.APIGroups, func(group string) bool { return !strings.HasSuffix(group, ".metrics.k8s.io") })
			if resource == "secrets" || resource == "*" && !onlyMetrics {
				t.Errorf("with %s the role covers %s", values, resource)
			}
			for _, verb := range rule.Verbs {
				if !slices.Contains([]string{"get", "list", "watch"}, verb) {
					rights.Insert(strings.Join(append([]string{verb, resource}, rule.ResourceNames...), " "))
				}
			}
		}
	}
	return rights
}

func TestRightsFollowTheValues(t *testing.T) {
	t.Parallel()
	least := writes(t, "{}")
	want := []string{"create events", "patch deployments", "patch deployments/scale", "patch events", "patch horizontalpodautoscalers", "patch horizontalpodautoscalers/status", "patch replicasets/scale", "patch scaledobjects"}
	if diff := cmp.Diff(want, sets.List(least)); diff != "" {
		t.Errorf("by default:\n%s", diff)
	}
	const declared = "create horizontalpodautoscalers, delete horizontalpodautoscalers"
	for values, want := range map[string]string{
		"config: {profiles: [milvus]}": "patch milvuses",
		"config: {profiles: [milvus], milvus: {components: {proxy: {autoscaler: {maxReplicas: 2}}}}}":   declared + ", patch milvuses",
		"config: {workloads: [{name: a, autoscaler: {maxReplicas: 2}}]}":                                declared,
		"config: {workloads: [{name: a, service: shop}, {name: b, owner: {resource: as.example.com}}]}": "patch services shop",
		"config: {workloads: [{name: a, owner: {resource: as.example.com, rolling: {label: busy}}}]}":   "patch as",
		"rbac: {extraRules: [{apiGroups: [x], resources: [ys], verbs: [update]}]}":                      "update ys",
		"rbac: {repairs: true}": "patch autoscalingpolicies, patch autoscalingpolicybindings, patch opentelemetrycollectors, " +
			"patch opentelemetrycollectors/scale, patch statefulsets/scale",
	} {
		if got := strings.Join(sets.List(writes(t, values).Difference(least)), ", "); got != want {
			t.Errorf("%s adds %q, want %q", values, got, want)
		}
	}
}

func TestOnlyWhatIsAskedForIsRendered(t *testing.T) {
	t.Parallel()
	for values, unwanted := range map[string][]string{
		"namespaces: [a, b]":           {"ClusterRole", "ClusterRoleBinding"},
		"existingServiceAccount: mine": {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "ServiceAccount"},
		"restoreOnUninstall: false":    {"Job"},
	} {
		for _, d := range render(t, values) {
			if slices.Contains(unwanted, d.Kind) {
				t.Errorf("%s renders %s %s", values, d.Kind, d.Metadata.Name)
			}
		}
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	t.Parallel()
	for values, names := range map[string]string{
		"replicaCount: 2":                 "replicaCount",
		"rbac: {repair: true}":            "repair",
		"config: {profile: [milvus]}":     "profile",
		"namespaces: shop":                "namespaces",
		"leaseDuration: 1s":               "leaseDuration",
		"image: {tag: 1.10}":              "tag",
		"networkPolicy: {enabled: maybe}": "enabled",
	} {
		out, err := command(t, "", tools.Helm, "template", chart, valuesFile(t, values)).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "schema") || !strings.Contains(string(out), names) {
			t.Errorf("%s: %v\n%.400s", values, err, out)
		}
	}
}

func TestSchemaKnowsEveryConfigKey(t *testing.T) {
	t.Parallel()
	values := "config:\n"
	for field := range reflect.TypeFor[config.Config]().Fields() {
		switch key := field.Tag.Get("json"); {
		case key == "", key == "-":
		case field.Type.Kind() == reflect.Slice:
			values += "  " + key + ": []\n"
		case field.Type == reflect.TypeFor[*config.Count]():
			values += "  " + key + ": 1\n"
		default:
			values += "  " + key + ": {}\n"
		}
	}
	var want, got struct {
		Config map[string]json.RawMessage `json:"config"`
	}
	must(t, yaml.Unmarshal([]byte(values), &want))
	must(t, yaml.Unmarshal([]byte(find[corev1.ConfigMap](t, render(t, values), "ConfigMap").Data["handover.yaml"]), &got.Config))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestServiceMonitorFindsTheService(t *testing.T) {
	t.Parallel()
	type serviceMonitor struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Selector  metav1.LabelSelector
			Endpoints []struct {
				Port        string
				HonorLabels bool
			}
		}
	}
	rendered := render(t, "serviceMonitor: {enabled: true, labels: {release: monitoring}}")
	monitor, service := find[serviceMonitor](t, rendered, "ServiceMonitor"), find[corev1.Service](t, rendered, "Service")
	endpoint := monitor.Spec.Endpoints[0]
	if !labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)) ||
		endpoint.Port != service.Spec.Ports[0].Name || !endpoint.HonorLabels || monitor.Metadata.Labels["release"] != "monitoring" {
		t.Errorf("%+v does not fit %+v", monitor, service)
	}
}

func TestNetworkPolicyAdmitsOnlyWhoIsNamed(t *testing.T) {
	t.Parallel()
	ingress := func(values string) []networkingv1.NetworkPolicyIngressRule {
		return find[networkingv1.NetworkPolicy](t, render(t, values), "NetworkPolicy").Spec.Ingress
	}
	if rules := ingress("networkPolicy: {enabled: true}"); len(rules) > 0 {
		t.Errorf("with no peers: %+v", rules)
	}
	rules := ingress("{port: 9000, networkPolicy: {enabled: true, from: [{podSelector: {}}], apiServerCIDRs: [192.0.2.0/28]}}")
	if len(rules) != 1 || len(rules[0].From) != 2 || rules[0].From[1].IPBlock.CIDR != "192.0.2.0/28" || rules[0].Ports[0].Port.IntVal != 9000 {
		t.Errorf("with two peers: %+v", rules)
	}
}

//go:build e2e

package rollouts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// tenant may read one namespace, on a cluster where no coordinator runs.
type tenant struct {
	*scenario.Scenario
	env []string
	// config has a patience of one second.
	config string
}

func newTenant(t *testing.T) *tenant {
	t.Helper()
	u := newTenantWithoutRights(t)
	u.mayRead("apps", "deployments", "replicasets", "statefulsets", "daemonsets")
	u.mayRead("batch", "jobs")
	u.mayRead("autoscaling", "horizontalpodautoscalers")
	return u
}

func newTenantWithoutRights(t *testing.T) *tenant {
	t.Helper()
	t.Parallel()
	s := scenario.New(t)
	s.User = plane.Unprivileged(s.Namespace)
	u := &tenant{Scenario: s, env: []string{"KUBECONFIG=" + s.Kubeconfig(s.User, "")}, config: filepath.Join(t.TempDir(), "config.yaml")}
	s.Must(os.WriteFile(u.config, []byte("guards: {patience: 1s}"), 0o600))
	return u
}

func (u *tenant) mayRead(group string, resources ...string) {
	u.Helper()
	u.Grant(rbacv1.PolicyRule{Verbs: []string{"get", "list"}, APIGroups: []string{group}, Resources: resources})
}

func (u *tenant) run(args ...string) scenario.Result {
	u.Helper()
	return u.Exec(u.env, append(args, "--config", u.config)...)
}

// kubectl runs as an administrator.
func (u *tenant) kubectl(args string) string {
	u.Helper()
	return u.Paste("kubectl -n " + u.Namespace + " " + args)
}

func (u *tenant) apply(manifests ...string) {
	u.Helper()
	file := filepath.Join(u.TempDir(), "objects.yaml")
	u.Must(os.WriteFile(file, []byte(strings.Join(manifests, "\n---\n")), 0o600))
	u.kubectl("apply -f " + file)
}

// twoPods is a manifest.
func twoPods(kind, name, image string) string {
	service := ""
	if kind == "StatefulSet" {
		service = "serviceName: " + name + ", "
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec: {%[4]sreplicas: 2, selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: %[3]q, readinessProbe: {tcpSocket: {port: 80}}, resources: {requests: {cpu: 100m}}}]}}}`, kind, name, image, service)
}

func TestExplainTellsTheStory(t *testing.T) {
	u := newTenant(t)
	u.Metrics.SetSteady(u.Namespace, 80)
	u.apply(twoPods("Deployment", "api", "shop:1"), `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: scaler}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, minReplicas: 2, maxReplicas: 5}`)
	scenario.MustExit(t, u.run("wait", "deploy/api"), 0)
	scenario.MustExit(t, u.run("explain", "deploy/api"), 0, "/api: complete", "Runs shop:1")

	u.kubectl("set image deployment/api app=shop:imagepull")
	// The HPA is blind until it has seen its first metrics.
	u.Await("explain to say what it cannot see", func() bool {
		return containsAll(u.run("explain").Stdout, "no permission to list pods", "Found nothing wrong in what could be seen")
	})

	u.mayRead("", "pods", "events")
	scenario.MustExit(t, u.run("wait", "deploy/api"), 1)
	for _, object := range []string{"deployment/api", "hpa/scaler"} {
		scenario.MustExit(t, u.run("explain", object), 0, "/api: stuck (ImagePull)", "Rolling from shop:1 to shop:imagepull", "not found", "Next: kubectl",
			"HorizontalPodAutoscaler scaler (2 to 5, on api)")
	}
	scenario.MustExit(t, u.run("explain"), 0, "/api: stuck (ImagePull)", "Only namespace "+u.Namespace)
	scenario.MustExit(t, u.run("status"), 0, "deployment/api  stuck (ImagePull)", "Next: kubectl")

	for object, says := range map[string]string{"api": "write deployment/api", "sts/api": "not found", "hpa/api": `no HorizontalPodAutoscaler "api"`, "deploy/": "names nothing"} {
		scenario.MustExit(t, u.run("explain", object), 1, says)
	}
	if writes := u.AllWrites(); len(writes) > 0 {
		t.Errorf("the commands wrote: %v", writes)
	}
}

func TestANamespaceNamedLikeAKindKeepsItsWorkloads(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	named := *s
	// No other test names this kind in the plural.
	named.Namespace = "statefulsets"
	if err := s.Plane.CreateNamespace(s.Ctx, named.Namespace); !apierrors.IsAlreadyExists(err) {
		s.Must(err)
	}
	named.Pair(scenario.PairOptions{Name: s.Namespace, Replicas: 1, Layout: scenario.NoHPA})
	scenario.MustExit(t, s.Ask("wait", "statefulsets/"+s.Namespace), 0, "is on "+s.Namespace+"-blue")
	scenario.MustExit(t, s.Ask("wait", "statefulsets/other"), 2, "statefulset other is not found in namespace "+s.Namespace)
}

//go:build e2e

package rollouts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// throughProxy is a namespace with no coordinator, and the flag that sends a command's requests through a proxy.
func throughProxy(t *testing.T) (w watched, between *proxy.Proxy, flag string) {
	t.Helper()
	t.Parallel()
	w.Scenario = scenario.New(t)
	between = w.Proxy()
	return w, between, "--kubeconfig=" + w.Kubeconfig(plane.Privileged("person"), between.URL)
}

func listsOf(resource string) proxy.Match {
	return proxy.And(proxy.Verb("list"), proxy.Resource(resource))
}

func (w watched) scale(name string, replicas int) {
	w.Helper()
	w.patch("deployments", name, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

func TestCommandsThatKeepLookingDoNotKeepListing(t *testing.T) {
	for name, c := range map[string]struct {
		args  []string
		shows string
	}{
		"wait":   {[]string{"wait", "deployment/api", "--patience=1h"}, "%d of %[1]d pods updated"},
		"status": {[]string{"status", "--watch"}, "%d/%[1]d"},
	} {
		t.Run(name, func(t *testing.T) {
			w, between, flag := throughProxy(t)
			w.deploy("api", "shop:probe")
			pods := between.Count(listsOf("pods"))
			command := w.Begin(append(c.args, flag)...)
			for replicas := 3; replicas <= 6; replicas++ {
				w.scale("api", replicas)
				command.AwaitLine(fmt.Sprintf(c.shows, replicas))
			}
			if pods.Hits() > 2 {
				t.Errorf("it has listed the pods %d times", pods.Hits())
			}
			if between.ExpireWatches(proxy.All) == 0 {
				t.Fatal("it has no watch")
			}
			w.scale("api", 1)
			command.AwaitLine(fmt.Sprintf(c.shows, 1))
		})
	}
}

func TestAWatchThatIsBehindEndsNoWait(t *testing.T) {
	w, between, flag := throughProxy(t)
	w.deploy("api", "shop:1")
	w.awaitTwoAvailable("deployments", "api")
	between.HoldWatches(proxy.Resource("pods"))
	watching := between.Count(proxy.And(proxy.Verb("watch"), proxy.Resource("pods")))
	command := w.Begin("wait", "deployment/api", "--image=shop:2", "--patience=1h", flag)
	w.Await("it to watch the pods", func() bool { return watching.Hits() > 0 })

	// Only the new pods show that their being ready proves nothing.
	w.patch("deployments", "api", `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"shop:2","readinessProbe":null}]}}}}`)
	command.AwaitLine("has no readiness probe")
}

func TestOneDeploymentCostsTheSameAmongMany(t *testing.T) {
	w, between, flag := throughProxy(t)
	w.deploy("api", "shop:1")
	w.awaitTwoAvailable("deployments", "api")
	count := func(match proxy.Match, args ...string) int {
		requests := between.Count(match)
		scenario.MustExit(t, w.Ask(append(args, flag)...), 0)
		return requests.Hits()
	}
	// Discovery and custom kinds are left out, since other tests install CRDs meanwhile.
	own := func(r proxy.Request) bool {
		return slices.Contains([]string{"deployments", "replicasets", "pods", "events", "services", "horizontalpodautoscalers"}, r.Resource)
	}
	alone := count(own, "explain", "deployment/api")
	for i := range 101 {
		// Paused, they cost the controllers nothing.
		w.deploy(fmt.Sprint("other-", i), "shop:1", func(d *appsv1.Deployment) { d.Spec.Replicas, d.Spec.Paused = new(int32(0)), true })
	}
	if among := count(own, "explain", "deployment/api"); among != alone {
		t.Errorf("explain makes %d requests alone, and %d among many", alone, among)
	}
	ofAll := proxy.And(listsOf("deployments"), func(r proxy.Request) bool { return r.Namespace == w.Namespace })
	if lists := count(ofAll, "explain", "deployment/api"); lists != 0 {
		t.Errorf("explain lists the Deployments %d times", lists)
	}
	// One more asks for a single Deployment, to tell an empty namespace from one in which all is well.
	if lists := count(ofAll, "status"); lists > 2 {
		t.Errorf("status lists the Deployments %d times", lists)
	}
}

func TestExplainKnowsTheNeighboursThatMatter(t *testing.T) {
	u := newTenant(t)
	u.mayRead("", "services")
	behindOneService := func(name string, replicas int) string {
		return strings.NewReplacer("replicas: 2", fmt.Sprint("replicas: ", replicas), "labels: {app", "labels: {tier: web, app").Replace(twoPods("Deployment", name, "shop:1"))
	}
	u.apply(behindOneService("blue", 2), behindOneService("green", 0), `apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {tier: web}, ports: [{port: 80}]}`, `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: green}, minReplicas: 2, maxReplicas: 5}`)
	// Seen alone, green would be stuck at zero.
	u.Await("explain to name the twin", func() bool {
		return containsAll(u.run("explain", "deployment/green").Stdout, "StrandedAutoscaler", "blue")
	})
}

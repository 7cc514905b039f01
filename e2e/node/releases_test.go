//go:build e2e && node

package node

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// appScript serves, unless a variable makes it fail at once, fail late, or have no page to answer with.
const appScript = `[ -z "$BROKEN" ] || { echo cannot read its settings; exit 1; }; [ -z "$ERRORS" ] || rm /www/*; ` +
	`[ -z "$LATE" ] || { ` + serves + ` & sleep 45; echo lost the database; exit 1; }; ` + serves

// app is a Deployment of two pods that serve, with an HPA. No metrics are served, so that leaves the count alone.
func app(annotations string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {%s}}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: app, image: 'app:v1', %s, %s}]}}}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 4}}`,
		annotations, shell(appScript), probe)
}

func (p person) protectARollout() {
	p.apply(app("handover.dev/protect: 'true', handover.dev/settle: 5s"))
	p.sh("kubectl rollout status deployment/web")
	hpa := func() string { return p.sh("kubectl get hpa web -o jsonpath={.spec}{.metadata.annotations}") }
	written, handover := hpa(), p.Run(scenario.RunOptions{})
	p.Await("it to be protected", func() bool { return len(handover.Status().Workloads) == 1 })

	p.sh("kubectl set image deployment/web app=app:v2")
	p.Await("the HPA to be held", func() bool { return strings.Contains(hpa(), "Disabled") })
	scenario.MustExit(p, handover.CLI("wait", "deployment/web"), 0)
	p.Await("the HPA to be as it was written", func() bool { return hpa() == written })
}

func (p person) releaseAndRollBack() {
	p.apply(app("handover.dev/settle: 5s, handover.dev/warm-up: 5s"))
	p.sh("kubectl rollout status deployment/web")
	handover := p.Run(scenario.RunOptions{})
	mustServe := func(image string) {
		p.Helper()
		p.Await("only pods of "+image, func() bool {
			return p.sh("kubectl get pods -o 'jsonpath={range .items[*]}{.spec.containers[0].image} {.status.containerStatuses[0].ready},{end}'") == strings.Repeat(image+" true,", 2)
		})
	}
	handover.Do("init", "web")
	handover.Do("release", "web", "--image", "app:v2")
	mustServe("app:v2")
	handover.Do("rollback", "web")
	mustServe("app:v1")

	scenario.MustExit(p, handover.CLI("release", "web", "--image", "app:v3", "--env", "BROKEN=yes"), 1, "CrashLoop", "cannot read its settings")
	handover.Do("rollback", "web")
	mustServe("app:v1")
}

func (p person) guardApp(annotations, config string) (*scenario.Pair, *scenario.Coordinator) {
	web := p.Follow("web", [2]string{"web", "none"}, labels.Set{"app": "web"})
	p.apply(app("handover.dev/on-stall: rollback" + annotations))
	p.sh("kubectl rollout status deployment/web")
	handover := p.Run(scenario.RunOptions{Config: config})
	handover.AwaitGuarded(web)
	return web, handover
}

func (p person) releaseWith(variable string) {
	p.sh(fmt.Sprintf(`kubectl patch deployment/web -p '{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"app:v2","env":[{"name":%q,"value":"yes"}]}]}}}}'`, variable))
}

// The test asks the new pod for its page, and tells a real Prometheus how that went.
func (p person) stopAVersionThatAnswersWithErrors() {
	web, handover := p.guardApp(", handover.dev/steps: '[{percent: 10, soak: 5m, check: errors}, {percent: 50, approval: true}]'",
		fmt.Sprintf(`{prometheus: {address: %q}, checks: {errors: {query: 'error_ratio{namespace="${namespace}", slot="${new}"}', max: 0.01}}}`, p.Prometheus()))
	mark := web.Mark()
	p.releaseWith("ERRORS")
	handover.AwaitGate(web, 1)
	for image, want := range map[string]float64{"app:v1": 0, "app:v2": 1} {
		pod, ratio := p.PodsOf(image)[0], 1.0
		if strings.Contains(p.sh("kubectl exec "+pod.Name+" -- wget -S -O /dev/null http://127.0.0.1:8080/ 2>&1 || true"), "200 OK") {
			ratio = 0
		}
		if p.SetErrorRatio(pod.OwnerReferences[0].Name, ratio); ratio != want {
			p.Fatalf("the error ratio of %s is %v", image, ratio)
		}
	}
	scenario.MustExit(p, handover.CLI("wait", "deployment/web"), 1, "was turned back", "CheckFailed")
	web.AwaitVersions(scenario.Versions{"app:v1": 2})
	p.Must(errors.Join(checks.Share(web.Since(mark), "app:v2", 1), checks.Serves(web.Since(mark), "app:v1", 2)))
}

func (p person) turnALateCrashBack() {
	web, handover := p.guardApp("", "")
	p.releaseWith("LATE")
	p.sh("kubectl rollout status deployment/web")
	result := handover.CLI("wait", "deployment/web")
	p.Log(result.Stdout, result.Stderr)
	scenario.MustExit(p, result, 1, "was turned back", "CrashLoop", "lost the database")
	web.AwaitVersions(scenario.Versions{"app:v1": 2})
}

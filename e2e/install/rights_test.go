//go:build e2e

package install

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// withFeature installs the chart with more values, given as the inside of a YAML mapping. The pod
// is not started, so that its first lists can have all that the test creates.
func (s site) withFeature(values string) *container {
	s.Helper()
	// A long lease, so that a busy machine does not end the lead.
	s.install("{namespaces: [%s], leaseDuration: 60s, %s}", s.Namespace, values)
	pod := s.prepare(s.pods(1)[0])
	// A pair records the writes of the user at its creation.
	s.User = pod.user
	return pod
}

func TestTheChartsRightsCoverKeda(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	pod := s.withFeature("config: {defaults: {settle: 1s}}")
	web := s.Pair(scenario.PairOptions{Layout: scenario.NoHPA})
	web.AddScaledObject(s.Keda(), "web", scenario.Blue, "", "minReplicaCount: 2")
	handover := pod.start()

	s.handOver(handover, web)
	object := s.Object(actors.ScaledObjectResource, "web")
	if target, marks := scenario.Field(object, "spec", "scaleTargetRef", "name"), scenario.Marks(object); target != "green" || len(marks) > 0 {
		t.Errorf("the ScaledObject ends on %s, with the marks %v", target, marks)
	}
	s.neverRefused(handover)
}

func TestTheChartsRightsCoverTheMetricsOfAProtectedHPA(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	pod := s.withFeature("logLevel: info")
	web := s.App(scenario.AppOptions{Metric: scenario.OnQueue, Annotations: scenario.Protect(time.Hour)})
	pod.start().AwaitPhase(web.Pair, machine.Steady)
	s.Node.SetDelays(s.Namespace, time.Hour, 0)
	web.Release("shop:2")
	s.Await("the freeze, and the surge", func() bool { return web.Frozen() && web.Now().Pods() == 8 })
	s.AwaitSyncs(2)
	// The HPA's status spreads the queue over the surge too, so only the metric itself shows all twelve.
	web.LoadFor(12)
	s.AwaitEvent("LoadFollowed", "minimum of 12")
	if !s.may(pod.user, s.Namespace, "get custom.metrics.k8s.io/pods") {
		t.Error("the account may not read a metric of pods")
	}
}

func TestTheChartsRightsCoverAServiceSwitch(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	pod := s.withFeature("config: {workloads: [{name: web, deployments: [blue, green], service: web, serviceDelay: 0s}]}")
	web := s.Pair(scenario.PairOptions{Replicas: 3})
	web.AddService()
	handover := pod.start()
	handover.AwaitSeen(web)

	mark := web.Mark()
	web.Release(scenario.Green, "shop:2")
	handover.AwaitEnd(web, mark, scenario.Green)
	handover.Holds(web, mark, scenario.Expect{On: scenario.Green, Floor: 3, Ceiling: 6, Releases: []string{"shop:2"}})
	if slot, marks := web.Selected(), scenario.Marks(s.Object(scenario.ServiceResource, "web")); slot != "green" || len(marks) > 0 {
		t.Errorf("the Service ends on %s, with the marks %v", slot, marks)
	}
	s.neverRefused(handover)
}

func TestTheChartsRightsCoverAnOwnerRule(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	config, err := yaml.YAMLToJSON([]byte(s.GuideRule("gateways.example.com")))
	s.Must(err)
	pod := s.withFeature("config: " + string(config))
	gateway := s.Gateway()
	handover := pod.start()
	handover.AwaitSeen(gateway.Pair)

	mark := gateway.Pair.Mark()
	gateway.Upgrade("shop:2")
	// The operator gets there only if Handover wakes it.
	gateway.AwaitReady("green")
	handover.AwaitEnd(gateway.Pair, mark, scenario.Green)
	handover.Holds(gateway.Pair, mark, scenario.Expect{On: scenario.Green, Floor: 6, Ceiling: 8, Releases: []string{"shop:2"}})
	s.neverRefused(handover)
}

func TestStepsAndScaleUpOnlyNeedNoRightsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	pod := s.withFeature("config: {defaults: {autoscaling: scale-up-only, steps: [{percent: 50, approval: true}]}}")
	web := s.Pair(scenario.PairOptions{})
	handover := pod.start()
	handover.AwaitSeen(web)

	mark := web.Mark()
	web.Release(scenario.Green, "shop:2")
	handover.AwaitPhase(web, machine.Waiting)
	handover.Do("continue", "web")
	handover.AwaitEnd(web, mark, scenario.Green)
	handover.Holds(web, mark, scenario.Expect{On: scenario.Green, Floor: 6, Ceiling: 8, Releases: []string{"shop:2"}})
	s.neverRefused(handover)
}

//go:build e2e

package releasing

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

const manifest = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "shop:1", readinessProbe: {tcpSocket: {port: 80}}, resources: {requests: {cpu: 100m}}}
`

func TestEachKindOfChangeIsARelease(t *testing.T) {
	s := newSite(t)
	s.web.Patch(green, `{"spec": {"template": {"metadata": {"labels": {"stale": "yes"}}, "spec": {"nodeSelector": {"pool": "gone"}}}}}`)
	s.Await("the stale ReplicaSet", func() bool { return s.web.Deployment(green).Annotations["deployment.kubernetes.io/revision"] == "2" })
	s.web.AddService()
	s.run("workloads: [{name: web, deployments: [blue, green], service: web, serviceDelay: 1s}]")

	s.says(0, release("--image", "shop:2", "--reason", "ticket 42"), "containers[app].image: shop:1 -> shop:2", "web is on green")
	s.serves(green, "shop:2")
	if template := s.web.Deployment(green).Spec.Template; template.Spec.NodeSelector != nil || len(template.Labels) != 2 || s.web.Selected() != "green" {
		t.Fatalf("green has kept more or less than its own labels: %+v", template)
	}
	s.AwaitEvent("Requested", "release "+s.ByPerson()+" (ticket 42)")
	s.says(0, release("--image", "shop:2"), "has just been made: release "+s.ByPerson())

	s.says(0, release("-f", s.file(strings.Replace(manifest, `"shop:1"`, `"shop:2", env: [{name: MODE, value: fast}]`, 1))), "env[MODE]")
	s.serves(blue, "shop:2 MODE=fast")
	s.says(0, release("--restart"), "restartedAt")
	s.serves(green, "shop:2 MODE=fast")
	s.holds(green, 8, "shop:2", "shop:2", "shop:2")
}

func TestOneOfTwoCallersWinsAndAKilledOneGoesOn(t *testing.T) {
	s := newSite(t)
	s.run("")
	s.says(0, release("--image", "shop:2"))
	// A change of config while the last release settles has to pass the steps too.
	s.web.Annotate(blue, steps, "[{percent: 50, approval: true}]")
	change := release("--env", "MODE=fast", "--restart")

	loser := s.delayed("bob", release("--image", "shop:3"))
	winner := s.handover.Background(append(change, "web", "--reason", "ticket 7")...)
	s.Await("the progress line to show the step", func() bool { return strings.Contains(winner.Tail(1), "handover continue web") })
	scenario.MustExit(t, loser(), 2, "a handover to blue (shop:2) is under way: release "+s.ByPerson()+" (ticket 7)")
	winner.Kill()

	s.says(3, append(change, "--timeout", "1ns"), "this release is under way", "timed out")
	again := s.handover.Background(append(change, "web")...)
	s.Await("the same release to be followed", func() bool { return strings.Contains(again.Tail(1), "handover continue web") })
	s.handover.Do("continue", "web")
	s.Await("the release to end", func() bool { return strings.Contains(again.Tail(1), "web is on blue") })
	s.Must(again.Wait())
	s.serves(blue, "shop:2 MODE=fast")

	s.web.Patch(blue, `{"metadata": {"annotations": {"`+steps+`": null}}}`)
	alone := s.delayed("alice", release("--image", "shop:4"))
	_, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).Patch(s.Ctx, "green", types.MergePatchType, []byte(`{"status": {"collisionCount": 1}}`), metav1.PatchOptions{}, "status")
	s.Must(err)
	scenario.MustExit(t, alone(), 0, "web is on green")
	s.holds(green, 5, "shop:2", "shop:2", "shop:4")
}

func TestPlansAndRefusalsWriteNothing(t *testing.T) {
	s := newSite(t)
	s.run("defaults: {maxSurge: 2, maxUnavailable: 1, steps: [{percent: 50, soak: 1m, approval: true}]}")
	quota, err := s.Plane.Client.CoreV1().ResourceQuotas(s.Namespace).Create(s.Ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "team"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"requests.cpu": resource.MustParse("500m")}},
	}, metav1.CreateOptions{})
	s.Must(err)
	_, err = s.Plane.Client.CoreV1().ResourceQuotas(s.Namespace).Patch(s.Ctx, quota.Name, types.MergePatchType, []byte(`{"status": {"used": {"requests.cpu": "400m"}}}`), metav1.PatchOptions{}, "status")
	s.Must(err)
	plan := s.writesNothing(0, release("--image", "app=shop:2", "--env", "TOKEN=hunter2", "--dry-run"),
		"Move 4 replicas from blue to green", "env[TOKEN]", "shop:1 -> shop:2", "at most 6, and at least 3 available", "50%, a soak of 1m0s, approval",
		"HPA web is paused until green is full", "team has no room: requests.cpu needs 200m more, and 100m is free")
	if strings.Contains(plan.Stdout+plan.Stderr, "hunter2") {
		t.Errorf("the plan shows a variable's value: %+v", plan)
	}

	edited := func(old, now string) []string { return release("-f", s.file(strings.Replace(manifest, old, now, 1))) }
	for want, args := range map[string][]string{
		"say what to release":                                   release(),
		`no container "api", only app`:                          release("--image", "api=shop:2"),
		"blue already has this template":                        release("--image", "shop:1"),
		"there is nothing to release":                           release("-f", s.file(manifest)),
		"the file is not for this workload":                     edited("{name: web}", "{name: api}"),
		"and has elsewhere/web":                                 edited("{name: web}", "{name: web, namespace: elsewhere}"),
		`unknown field "spec.template.spec.containers[0].imag"`: edited("image:", "imag:"),
		"containers[0].name: Invalid value":                     edited("name: app", "name: App"),
		"no earlier version is known":                           rollback(),
	} {
		s.writesNothing(2, args, want)
	}

	next := release("--image", "shop:2")
	s.handover.Do("hold", "web", "--reason", "incident")
	s.writesNothing(2, next, "on hold (incident)")
	s.web.Patch(blue, `{"metadata": {"annotations": {"handover.dev/hold": null, "handover.dev/active": "blue"}}}`)
	s.writesNothing(2, next, "give green the template and set the annotation to green")
	s.writesNothing(2, rollback(), "handover.dev/active declares blue active")
	s.web.Patch(blue, `{"metadata": {"annotations": {"handover.dev/active": null}}}`)
	s.web.Patch(green, `{"spec": {"paused": true}}`)
	s.Paste(s.writesNothing(2, next, "green is paused").Stderr)
	s.web.Scale(green, 1)
	s.Paste(s.writesNothing(2, next, "green has 1 replica").Stderr)
	s.handover.AwaitPhase(s.web, machine.Steady)
	s.handover.Stop()
	scenario.MustExit(t, s.Ask("release", "web", "--image", "shop:2"), 2, "nothing would move the replicas")
	scenario.MustExit(t, s.Ask("release", "web", "--image", "shop:2", "--dry-run"), 0, "built-in settings", "at most 5")
	if image := s.web.Deployment(green).Spec.Template.Spec.Containers[0].Image; image != scenario.FirstImage {
		t.Errorf("green has got the image %s", image)
	}
}

func TestAnOwnerIsNamedInsteadOfOverruled(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	edge := s.Gateway()
	handover := s.Run(scenario.RunOptions{Config: s.GuideRule("gateways")})
	handover.AwaitSeen(edge.Pair)
	scenario.MustExit(t, handover.CLI("release", "edge", "--image", "shop:2"), 2, "its owner edge names the active slot")
	scenario.MustExit(t, handover.CLI("rollback", "edge"), 2, "make the change there")
}

func TestAReleaseRightAfterInitWaitsForTheCoordinator(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.App(scenario.AppOptions{})
	link := s.Proxy()
	handover := s.Run(scenario.RunOptions{Proxy: link})
	catchUp := link.HoldWatches(proxy.Resource("deployments"))
	handover.Do("init", "web")
	command := handover.Background("release", "web", "--image", "shop:2")
	s.Await("the command to wait", func() bool { return strings.Contains(command.Tail(1), "Waiting for the coordinator") })
	catchUp()
	s.Await("the release to end", func() bool { return strings.Contains(command.Tail(1), "web is on web-b") })
	s.Must(command.Wait())
	scenario.MustExit(t, handover.CLI("rollback", "web"), 0, "shop:2 -> shop:1", "web is on web:")
}

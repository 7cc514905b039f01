//go:build e2e

package rollouts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func TestABadImageStallsAHandoverAfterOnePatience(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	web := w.Pair(scenario.PairOptions{Replicas: 2})
	w.handover.AwaitSeen(web)

	// The deadline is ten minutes, and this test waits for one.
	mark := web.Mark()
	web.Release(scenario.Green, "shop:imagepull")
	stall := w.handover.AwaitStall(web, machine.PodsNotReady)
	if stall.Cause != "ImagePull" {
		t.Errorf("the stall is %+v", stall)
	}
	w.AwaitEvent("HandoverStalled", "ImagePull")
	w.Await("the cause in the log", func() bool {
		return slices.ContainsFunc(w.handover.Log(), func(l scenario.LogLine) bool {
			return l.Reason == "HandoverStalled" && containsAll(l.Message, "ImagePull")
		})
	})
	w.handover.AwaitMetric(1, "handover_workload_stalled", `reason="PodsNotReady"`, `cause="ImagePull"`)
	if r := w.awaitState("green", status.Stuck, "ImagePull"); r.Workload != "web" {
		t.Errorf("the slot's rollout is %+v", r)
	}
	web.AwaitHPAOn(scenario.Blue)

	w.handover.Do("abort", "web")
	w.handover.AwaitEnd(web, mark, scenario.Blue)
	w.awaitState("green", "", "")
	w.handover.Stop()
	w.handover.LoseStore()
	w.handover.Start()
	w.Await("the cause in the history", func() bool {
		_, history := w.handover.Get("/api/v1/workloads/" + w.Namespace + "/web/history")
		return containsAll(history, `"handovers"`, `"ImagePull"`)
	})
}

func TestARestartKeepsTheClockAndShardsShareNothing(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	shard := func(name, selector string) watched {
		return watched{s, s.Run(scenario.RunOptions{Config: twoSecondsOfPatience, Flags: []string{"--name", name, "-l", selector}})}
	}
	east, rest := shard("east", "shard=east"), shard("rest", "shard!=east")
	inEast := map[string]string{"shard": "east"}
	east.deploy("shop", "shop:imagepull", func(d *appsv1.Deployment) { d.Labels, d.Spec.Replicas = inEast, new(int32(1)) })
	east.deploySet("db", "shop:imagepull", func(set *appsv1.StatefulSet) { set.Labels = inEast })
	// So many get one watch of all pods.
	const many = 18
	for i := range many {
		rest.deploy(fmt.Sprint("other-", i), "shop:imagepull", func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) })
	}
	rest.handover.AwaitMetric(many, "handover_rollout_stuck")
	east.awaitState("db", status.Stuck, "ImagePull")
	before := east.awaitState("shop", status.Stuck, "ImagePull")
	if ours, theirs := east.handover.Status().Rollouts, rest.handover.Status().Rollouts; len(ours) != 2 || len(theirs) != many {
		t.Errorf("the shards have %+v and %+v", ours, theirs)
	}

	east.handover.Restart()
	var after status.Rollout
	s.Await("the first word on shop", func() bool {
		after = east.shown("shop")
		return after.State != ""
	})
	if after.State != status.Stuck || !after.Problems[0].Since.Equal(before.Problems[0].Since) {
		t.Errorf("before the restart %+v, and after it %+v", before, after)
	}
}

func TestMissingRightsAreSaidOnceAndTheRestIsDone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.User = plane.Unprivileged(s.Namespace)
	reading := func(group string, resources ...string) rbacv1.PolicyRule {
		return rule(group, "list watch", resources...)
	}
	s.Grant(reading("apps", "deployments", "replicasets"), reading("autoscaling", "horizontalpodautoscalers"), reading("", "pods", "services"))
	w := watched{s, s.Run(scenario.RunOptions{Config: twoSecondsOfPatience})}
	w.deploy("pull", "shop:imagepull")
	w.deploy("mount", "shop:volume")
	w.deploySet("db", "shop:crashloop")
	w.awaitState("pull", status.Stuck, "ImagePull")

	s.Grant(reading("", "events"), reading("apps", "statefulsets"))
	w.awaitState("mount", status.Stuck, "VolumeMount")
	w.awaitState("db", status.Stuck, "CrashLoop")
	w.saidOnce("events")
	w.saidOnce("statefulsets")
}

func TestWithoutTheRightToPodsAHandoverStallsAndTheRestIsDone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.User = plane.Unprivileged(s.Namespace)
	s.Grant(
		rule("apps", "get list watch patch", "deployments", "deployments/scale", "replicasets", "statefulsets"),
		rule("autoscaling", "get list watch patch", "horizontalpodautoscalers", "horizontalpodautoscalers/status"), rule("", "list watch create patch", "services", "events"),
	)
	web := s.Pair(scenario.PairOptions{Replicas: 2})
	w := watched{s, s.Run(scenario.RunOptions{Config: twoSecondsOfPatience})}
	w.handover.AwaitLog("no permission to list and watch pods")
	w.handover.AwaitSeen(web)

	mark := web.Mark()
	web.Release(scenario.Green, "shop:2")
	scenario.MustContain(t, w.handover.AwaitStall(web, machine.ReadFailed).Message, "pods is forbidden")
	w.deploy("pull", "shop:imagepull", func(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = new(int32(1)) })
	w.awaitState("pull", status.Stuck, "Unknown")
	s.Paste("kubectl autoscale deployment pull --min 2 --max 2 -n " + s.Namespace)
	s.Paste("kubectl autoscale deployment pull --min 2 --max 2 --name again -n " + s.Namespace)
	w.handover.AwaitFinding("DuplicateAutoscalers")
	if writes, _ := w.handover.Metric("handover_writes_total"); writes > 0 {
		t.Errorf("it made %v writes without seeing the pods", writes)
	}

	s.Grant(rule("", "list watch", "pods"))
	w.awaitState("pull", status.Stuck, "ImagePull")
	w.handover.AwaitEnd(web, mark, scenario.Green)
	w.saidOnce("pods")
}

func rule(group, verbs string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: strings.Fields(verbs)}
}

func (w watched) saidOnce(resource string) {
	w.Helper()
	said := slices.DeleteFunc(w.handover.Log(), func(l scenario.LogLine) bool {
		return !containsAll(l.Message, "no permission to list and watch "+resource)
	})
	if len(said) != 1 {
		w.Errorf("the missing right to %s was said %d times", resource, len(said))
	}
}

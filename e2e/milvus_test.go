//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

var (
	milvusProfile = scenario.RunOptions{Config: "profiles: [milvus]"}
	behaviours    = map[string]actors.Behaviour{"stalls": actors.Stalls, "moves replicas": actors.MovesReplicas}
)

// autoscaledQueryNode is a Milvus that leaves its query node's count to an HPA.
func autoscaledQueryNode() actors.MilvusComponents {
	return actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: -1}}
}

// fourOn is what the Milvus profile promises for four replicas.
func fourOn(slot scenario.Slot, releases ...string) scenario.Expect {
	return scenario.Expect{On: slot, Floor: 4, Ceiling: 8, Releases: releases}
}

// upgradeInSight keeps the new pods unready until each handover has begun. An operator that moves
// replicas could otherwise be done before Handover looks, and leave it nothing to do.
func upgradeInSight(s *scenario.Scenario, milvus *scenario.Milvus, handover *scenario.Coordinator, pairs ...*scenario.Pair) {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("milvus:2"))
	defer s.Node.SetNeverReady(s.Namespace, nil)
	milvus.Upgrade("milvus:2")
	for _, p := range pairs {
		handover.AwaitStatus(p, "to begin its handover", func(w status.Workload) bool { return w.Handover != nil })
	}
}

func TestMilvusUpgrades(t *testing.T) {
	t.Parallel()
	for name, behaviour := range behaviours {
		for _, layout := range []scenario.Layout{scenario.LoneHPA, scenario.HPAPerSlot} {
			t.Run(name+", "+string(layout), func(t *testing.T) {
				t.Parallel()
				s := scenario.New(t)
				milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{Behaviour: behaviour})
				query := milvus.Autoscaled("querynode", "", layout, 4)
				s.Node.SetDelays(s.Namespace, 0, 300*time.Millisecond)
				handover := s.Run(milvusProfile)
				handover.AwaitSeen(query)

				mark := query.Mark()
				upgradeInSight(s, milvus, handover, query)
				handover.AwaitEnd(query, mark, green)
				h := handover.Holds(query, mark, fourOn(green, "milvus:2"))
				// The other operator empties the old slot by itself.
				if n := scenario.Most(h, func(m checks.Moment) int { return m.Slots[blue].Terminating }); n > 1 && behaviour == actors.Stalls {
					t.Errorf("%d query nodes were terminating at once", n)
				}

				query.LoadFor(6)
				query.AwaitCounts(0, 6)
			})
		}
	}
}

func TestMilvusIsStuckUntilHandoverFirstStarts(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{Resync: 200 * time.Millisecond})
	query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 4)
	milvus.Upgrade("milvus:2")
	query.AwaitCounts(4, 1)

	mark := query.Mark()
	milvus.AwaitPasses(10)
	s.AwaitSyncs(3)
	if h := query.Since(mark); len(h.Moments()) > 1 || !query.Rolling() {
		t.Fatal("the upgrade moved on without Handover")
	}

	handover := s.Run(milvusProfile)
	handover.AwaitEnd(query, mark, green)
	// Both slots carried load, so N is their sum.
	query.AwaitCounts(0, 5)
	handover.Holds(query, mark, scenario.Expect{On: green, Floor: 5, Ceiling: 10})
}

func TestMilvusHPAIsStrandedUntilHandoverFirstStarts(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{Behaviour: actors.MovesReplicas})
	query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 4)
	milvus.Upgrade("milvus:2")
	query.AwaitCounts(0, 4)
	if target := query.HPA(0).Spec.ScaleTargetRef.Name; target != query.Slots[blue] {
		t.Fatalf("the HPA is not stranded: it is on %s", target)
	}

	mark := query.Mark()
	handover := s.Run(milvusProfile)
	handover.AwaitEnd(query, mark, green)
	handover.Holds(query, mark, scenario.Expect{On: green, Floor: 4, Ceiling: 4})
	query.LoadFor(6)
	query.AwaitCounts(0, 6)
}

func TestMilvusRollsBackInMidRollout(t *testing.T) {
	t.Parallel()
	for name, behaviour := range behaviours {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenario.New(t)
			milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{Behaviour: behaviour})
			query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 4)
			handover := s.Run(milvusProfile)
			handover.AwaitSeen(query)

			mark := query.Mark()
			milvus.Upgrade("milvus:broken")
			handover.AwaitStatus(query, "to wait for the new pods", func(w status.Workload) bool {
				return w.Phase == machine.Transferring && w.Slots[green].Desired == 4
			})
			milvus.Upgrade("milvus:1")
			handover.AwaitEnd(query, mark, blue)
			query.AwaitCounts(4, 0)
			handover.Holds(query, mark, fourOn(blue, "milvus:broken"))
		})
	}
}

func TestMilvusRollingModeThreeMovesEveryComponent(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	components := autoscaledQueryNode()
	components.RollingMode, components.DataNode, components.Proxy = 3, &actors.MilvusComponent{Replicas: -1}, &actors.MilvusComponent{Replicas: -1}
	milvus := s.Milvus(components, actors.OperatorOptions{})
	ceilings := map[*scenario.Pair]int{
		milvus.Autoscaled("querynode", "", scenario.LoneHPA, 3):   6,
		milvus.Autoscaled("datanode", "", scenario.HPAPerSlot, 3): 6,
		milvus.Autoscaled("proxy", "", scenario.NoHPA, 3):         4,
	}
	handover := s.Run(scenario.RunOptions{Config: "profiles: [milvus]\nmilvus: {components: {proxy: {maxSurge: 1}}}"})
	var mark checks.Mark
	for p := range ceilings {
		handover.AwaitSeen(p)
		mark = p.Mark()
	}

	milvus.Upgrade("milvus:2")
	for p := range ceilings {
		handover.AwaitEnd(p, mark, green)
		s.Await("the rollout of "+p.Name+" to end", func() bool { return !p.Rolling() })
		handover.AwaitNewPass(p)
	}
	for p, ceiling := range ceilings {
		handover.Holds(p, mark, scenario.Expect{On: green, Floor: 3, Ceiling: ceiling, Releases: []string{"milvus:2"}})
	}
}

func TestMilvusDeploymentGroupsAreWorkloadsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	groups := []actors.MilvusGroup{{Name: "east", Replicas: -1}, {Name: "west", Replicas: -1}, {Name: "fixed", Replicas: 1}}
	milvus := s.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Groups: groups}},
		actors.OperatorOptions{Behaviour: actors.MovesReplicas})
	east, west := milvus.Autoscaled("querynode", "east", scenario.LoneHPA, 4), milvus.Autoscaled("querynode", "west", scenario.HPAPerSlot, 4)
	fixed := milvus.Component("querynode", "fixed", 1)
	handover := s.Run(milvusProfile)
	handover.AwaitSeen(east)
	handover.AwaitSeen(west)

	mark := east.Mark()
	upgradeInSight(s, milvus, handover, east, west)
	for _, p := range []*scenario.Pair{east, west} {
		handover.AwaitEnd(p, mark, green)
		s.Await("the rollout of "+p.Name+" to end", func() bool { return !p.Rolling() })
		handover.AwaitNewPass(p)
	}
	fixed.AwaitCounts(0, 1)
	handover.Holds(east, mark, fourOn(green, "milvus:2"))
	for _, write := range handover.Holds(west, mark, fourOn(green, "milvus:2")).Writes {
		if write.Name == fixed.Slots[blue] || write.Name == fixed.Slots[green] {
			t.Errorf("the operator scales this group, and Handover wrote %s", write)
		}
	}
}

func TestMilvusWithFixedReplicasIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	milvus := s.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: 2}}, actors.OperatorOptions{})
	query := milvus.Component("querynode", "", 2)
	handover := s.Run(milvusProfile)

	mark := query.Mark()
	milvus.Upgrade("milvus:2")
	query.AwaitCounts(0, 2)
	s.Must(checks.Quiet(query.Since(mark)))
	if listed := handover.Status().Workloads; len(listed) > 0 {
		t.Errorf("it lists %+v", listed)
	}
}

func TestMilvusThatItsUserControlsIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"paused":           `{"spec":{"components":{"paused":%t}}}`,
		"component paused": `{"spec":{"components":{"queryNode":{"paused":%t}}}}`,
		"manual mode":      `{"spec":{"components":{"enableManualMode":%t}}}`,
		"reconcile paused": `{"metadata":{"annotations":{"milvus.io/pause-reconcile":"%t"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenario.New(t)
			milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{})
			query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 3)
			milvus.Upgrade("milvus:2")
			query.AwaitCounts(3, 1)
			s.Must(milvus.Patch(s.Ctx, fmt.Sprintf(patch, true)))

			mark := query.Mark()
			handover := s.Run(milvusProfile)
			s.AwaitSyncs(3)
			s.Must(checks.Quiet(query.Since(mark)))

			s.Must(milvus.Patch(s.Ctx, fmt.Sprintf(patch, false)))
			handover.AwaitEnd(query, mark, green)
			handover.Holds(query, mark, fourOn(green))
		})
	}
}

func TestMilvusOperatorIsWokenAtTheEnd(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{NoPolling: true})
	query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 4)
	handover := s.Run(milvusProfile)
	handover.AwaitSeen(query)

	mark := query.Mark()
	milvus.Upgrade("milvus:2")
	handover.AwaitEnd(query, mark, green)
	s.Await("the operator to notice the end", func() bool { return !query.Rolling() })
	handover.Holds(query, mark, fourOn(green, "milvus:2"))
}

func TestMilvusCRDArrivesLater(t *testing.T) {
	t.Parallel()
	s := scenario.Alone(t, plane.Options{})
	web := s.Pair(scenario.PairOptions{Replicas: 2})
	handover := s.Run(scenario.RunOptions{Config: milvusProfile.Config, Elect: true})
	handover.AwaitSeen(web)
	// Only on a plane of its own can a command look for the Lease everywhere, as it does by default.
	if found := s.CLI("status", "web"); found.Code != 0 || found.Stderr != "" {
		t.Errorf("status did not reach the coordinator: %+v", found)
	}

	s.Must(actors.InstallMilvusCRD(s.Ctx, s.Plane))
	milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{})
	query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 4)
	handover.AwaitSeen(query)

	mark := query.Mark()
	milvus.Upgrade("milvus:2")
	handover.AwaitEnd(query, mark, green)
	handover.Holds(query, mark, fourOn(green, "milvus:2"))
}

func TestMilvusThatMayNotBeReadIsAStallUntilItMay(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.User = plane.Unprivileged(s.Namespace)
	grant := func(groups ...string) {
		t.Helper()
		s.Grant(rbacv1.PolicyRule{APIGroups: groups, Resources: []string{"*"}, Verbs: []string{"*"}})
	}
	grant("", "apps", "autoscaling")
	milvus := s.Milvus(autoscaledQueryNode(), actors.OperatorOptions{})
	query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 3)
	milvus.Upgrade("milvus:2")
	query.AwaitCounts(3, 1)

	mark := query.Mark()
	handover := s.Run(milvusProfile)
	mustContain(t, handover.AwaitStall(query, "OwnerUnreadable").Next, "milvuses.milvus.io")
	s.AwaitEvent("HandoverStalled", "OwnerUnreadable")
	query.Untouched(mark)

	grant("milvus.io")
	handover.AwaitEnd(query, mark, green)
	handover.Holds(query, mark, fourOn(green))
}

//go:build e2e

package features

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

type gatewaySite struct {
	*site
	gateway *scenario.Gateway
}

// withGateway has the Gateway edge, with six replicas under a lone HPA.
func withGateway(t *testing.T) *gatewaySite {
	t.Helper()
	s := &gatewaySite{site: &site{Scenario: scenario.New(t)}}
	s.gateway = s.Gateway()
	s.web = s.gateway.Pair
	s.run(s.GuideRule("gateways.example.com"))
	return s
}

func (s *site) awaitKeptOut() {
	s.Helper()
	s.Await("the workload to be let go", func() bool { return len(s.handover.Status().Workloads) == 0 })
	s.handover.AwaitNoMetric("handover_workload_phase")
}

func TestTheGuidesRuleFinishesAnUpgradeAndWakesTheOperator(t *testing.T) {
	t.Parallel()
	s := withGateway(t)
	s.statusSays("Its owner edge names edge-blue")
	if refused := s.handover.CLI("switch", "edge", "--to", "edge-green"); refused.Code == 0 {
		t.Errorf("a switch against the owner's word was taken: %+v", refused)
	}

	s.gateway.Upgrade(newImage)
	s.gateway.AwaitReady("green")
	s.ends(green, record.Completed, 6, 8)
	s.statusSays("Its owner edge names edge-green")
	s.handover.AwaitMetric(1, "handover_workload_named", `slot="edge-green"`, `owner="edge"`)
}

func TestAStalledUpgradeGoesBackWithItsOwner(t *testing.T) {
	t.Parallel()
	s := withGateway(t)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(newImage))
	s.gateway.Upgrade(newImage)
	s.awaitUnready(2)
	s.runOutOfTime(machine.PodsNotReady)
	s.web.AwaitHPAOn(blue)

	s.gateway.Upgrade(scenario.FirstImage)
	s.gateway.AwaitReady("blue")
	s.ends(blue, record.Reversed, 6, 8)
}

func TestAnOwnersUpgradeOutlastsALostStore(t *testing.T) {
	t.Parallel()
	s := withGateway(t)
	s.holdHalfway()
	s.gateway.Upgrade(newImage)
	s.awaitHalfway()
	s.crash()
	s.letGo()
	s.gateway.AwaitReady("green")
	s.ends(green, record.Completed, 6, 8)
}

func TestHandoverKeepsOutWhileTheOperatorScales(t *testing.T) {
	t.Parallel()
	s := withGateway(t)
	s.gateway.Edit(`{"spec":{"scaling":"internal"}}`)
	s.awaitKeptOut()
	s.gateway.Upgrade(newImage)
	s.gateway.AwaitReady("green")
	s.web.AwaitCounts(0, 6)
	s.web.Untouched(s.mark)

	s.mark = s.web.Mark()
	s.gateway.Edit(`{"spec":{"scaling":"external"}}`)
	s.ends(green, record.Completed, 6, 6)
}

func TestAKeepOutInMidHandoverGivesTheHPABack(t *testing.T) {
	t.Parallel()
	s := withGateway(t)
	s.holdHalfway()
	s.gateway.Upgrade(newImage)
	s.awaitHalfway()
	s.gateway.Edit(`{"metadata":{"annotations":{"example.com/maintenance":"yes"}}}`)
	s.awaitKeptOut()
	moved := s.web.HPAs[0].DeepCopy()
	moved.Spec.ScaleTargetRef.Name = s.web.Slots[green]
	s.Must(checks.AutoscalingComesBack(s.web.Since(s.mark), moved))

	out := s.web.Mark()
	s.letGo()
	s.web.AwaitCounts(4, 2)
	s.web.Untouched(out)

	s.gateway.Edit(`{"metadata":{"annotations":null}}`)
	s.gateway.AwaitReady("green")
	s.ends(green, record.Completed, 6, 8)
}

func TestTheGuidesRuleForMilvusNeedsNoProfile(t *testing.T) {
	t.Parallel()
	s := &site{Scenario: scenario.New(t)}
	milvus := s.Milvus(actors.MilvusComponents{Image: scenario.FirstImage, QueryNode: &actors.MilvusComponent{Replicas: -1}}, actors.OperatorOptions{})
	s.web = milvus.Autoscaled("querynode", "", scenario.LoneHPA, 3)
	s.web.Name = "querynode-demo"
	s.run(s.GuideRule("milvuses.milvus.io"))
	milvus.Upgrade(newImage)
	s.ends(green, record.Completed, 3, 6)
}

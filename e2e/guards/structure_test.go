//go:build e2e

package guards

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestStructuralFaults(t *testing.T) {
	s := begin(t)
	s.autoscaled("healthy", 1, 1, 3)
	s.autoscaled("twice", 1, 1, 3)
	s.hpa("second", "twice", 1, 3)
	s.hpa("typo", "wbe", 1, 3)
	s.autoscaled("wide", 1, 1, 3)
	s.add(deployments, "canary", strings.ReplaceAll(pods("wide", 1), "{app: wide}", "{app: wide, track: canary}"))
	s.hpa("canary", "canary", 1, 3)
	s.setRepair(deployments, "twice", true)
	s.run(impatient)

	s.found("DuplicateAutoscalers", "HorizontalPodAutoscaler", "twice", "twice and second")
	s.found("StrandedAutoscaler", "HorizontalPodAutoscaler", "typo", "Deployment wbe, which does not exist")
	s.found("OverlappingSelectors", "HorizontalPodAutoscaler", "wide", "pods of Deployment canary")
	s.only("DuplicateAutoscalers twice", "DuplicateAutoscalers second", "StrandedAutoscaler typo", "OverlappingSelectors wide", "OverlappingSelectors canary")
	s.wroteNothing()

	for _, name := range []string{"second", "typo", "canary"} {
		s.remove(hpas, name)
	}
	s.only()
}

// With the profile off, a newer Milvus operator moves the replicas and leaves the HPA behind.
func TestMilvusStrandsItsAutoscaler(t *testing.T) {
	s := begin(t)
	milvus := s.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: -1}}, actors.OperatorOptions{Behaviour: actors.MovesReplicas})
	pair := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 2)
	hpa := pair.HPAs[0].Name
	s.run(impatient)
	s.outwait()
	s.only()

	milvus.Upgrade("milvus:2")
	s.found("StrandedAutoscaler", "HorizontalPodAutoscaler", hpa, pair.Slots[scenario.Green]+", the other Deployment of the pair, runs with no autoscaler")
	s.only("StrandedAutoscaler " + hpa)
	s.wroteNothing()

	s.setRepair(hpas, hpa, true)
	pair.AwaitHPAOn(scenario.Green)
	s.only()
}

func TestAHandoverIsNoFault(t *testing.T) {
	s := begin(t)
	web := s.Pair(scenario.PairOptions{Replicas: 2, Annotations: map[string]string{"handover.dev/repair": "true"}})
	s.run(impatient)
	s.handover.AwaitSeen(web)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	mark := web.Mark()
	web.Release(scenario.Green, "shop:2")
	s.Await("the pause", func() bool { return web.Paused(0) })
	s.outwait()
	s.only()

	s.Node.SetNeverReady(s.Namespace, nil)
	s.handover.AwaitEnd(web, mark, scenario.Green)
	s.outwait()
	s.only()
	if count := s.events("StrandedAutoscaler", "web") + s.events("StuckAtZero", "blue") + s.events("StuckAtZero", "green"); count > 0 {
		t.Errorf("%d false alarms", count)
	}
}

//go:build e2e

package guards

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestAFailedPodKeepsAMilvusRolloutOpen(t *testing.T) {
	s := begin(t)
	milvus := s.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: -1}}, actors.OperatorOptions{})
	query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 2)
	api := s.Plane.Client.CoreV1().Pods(s.Namespace)
	list, err := api.List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	failed := list.Items[0].Name
	_, err = api.Patch(s.Ctx, failed, types.MergePatchType, []byte(`{"status":{"phase":"Failed","reason":"Terminated"}}`), metav1.PatchOptions{}, "status")
	s.Must(err)
	s.run(impatient + "\nprofiles: [milvus]")
	s.handover.AwaitSeen(query)
	s.outwait()
	s.only()

	milvus.Upgrade("milvus:2")
	query.AwaitHPAOn(scenario.Green)
	finding := s.found("RolloutNotEnded", "Deployment", query.Slots[scenario.Blue], failed+" (Failed, Terminated)", "kubectl delete pod -n "+s.Namespace+" "+failed)
	if !query.Rolling() {
		t.Error("the operator has ended the rollout")
	}

	s.says(s.handover.Paste(finding.Cure), "deleted", "annotated")
	s.Await("the rollout to end", func() bool { return !query.Rolling() })
	s.only()
}

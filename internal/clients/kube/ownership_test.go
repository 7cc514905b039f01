package kube

import (
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
)

func TestWritersAreNamedByFieldWithinOneSecond(t *testing.T) {
	now := metav1.NewTime(time.Unix(1, 0))
	entry := func(manager, spec string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Time: &now, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{` + spec + `}}`)}
	}
	creator := entry("creator", `"f:maxReplicas":{},"f:metrics":{},"f:scaleTargetRef":{"f:apiVersion":{},"f:kind":{}}`)
	editor := entry("editor", `"f:minReplicas":{}`)
	for _, target := range []string{`{}`, `{"f:name":{}}`, `{".":{},"f:kind":{},"f:name":{}}`} {
		reverter := entry("reverter", `"f:scaleTargetRef":`+target)
		for _, entries := range [][]metav1.ManagedFieldsEntry{{creator, editor, reverter}, {reverter, editor, creator}} {
			h := TrimHPA(&autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{ManagedFields: entries}})
			if want := (autoscaler.Writers{Target: "reverter", Min: "editor", Max: "creator"}); h.Writers != want || h.Writer != "reverter" {
				t.Errorf("with %s first and the target as %s: %+v, and %q as the last", entries[0].Manager, target, h.Writers, h.Writer)
			}
		}
	}
}

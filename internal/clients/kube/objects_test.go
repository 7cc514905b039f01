package kube

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

func TestATargetIsASlotOnlyWhereTheHPAControllerFindsIt(t *testing.T) {
	for apiVersion, want := range map[string]string{"apps/v1": "blue", "apps/v1beta2": "blue", "": "", "v1": "", "extensions/v1beta1": ""} {
		h := HPA{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: apiVersion, Kind: "Deployment", Name: "blue"},
		}}
		if got := h.Slot(); got != want {
			t.Errorf("with the apiVersion %q the slot is %q", apiVersion, got)
		}
	}
}

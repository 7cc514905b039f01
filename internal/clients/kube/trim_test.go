package kube

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func managed(manager, subresource, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource, FieldsV1: metav1.NewFieldsV1(fields)}
}

func TestALabelNamedReplicasIsNotTheCount(t *testing.T) {
	d := TrimDeployment(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
		managed("scaler", "scale", `{"f:spec":{"f:replicas":{}}}`),
		managed("labeller", "", `{"f:metadata":{"f:labels":{"f:replicas":{}}}}`),
	}}})
	if d.Writer != "scaler" {
		t.Errorf("the count is put down to %q", d.Writer)
	}
}

// BenchmarkTrimWorkload is what each workload costs when the caches fill: two Deployments and an HPA.
func BenchmarkTrimWorkload(b *testing.B) {
	var variables string
	for i := range 40 {
		variables += fmt.Sprintf(`,"k:{\"name\":\"VARIABLE_%02d\"}":{".":{},"f:name":{},"f:value":{}}`, i)
	}
	var (
		metadata  = `"f:metadata":{"f:annotations":{".":{},"f:meta.helm.sh/release-name":{}},"f:labels":{".":{},"f:app":{},"f:handover.dev/workload":{}}}`
		container = `"k:{\"name\":\"app\"}":{".":{},"f:env":{".":{}` + variables + `},` +
			`"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:ports":{".":{},"k:{\"containerPort\":80,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{},"f:protocol":{}}},` +
			`"f:resources":{".":{},"f:requests":{".":{},"f:cpu":{},"f:memory":{}}},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}`
		template = `"f:template":{"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{` + container + `},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{}}}`
	)
	status := managed("kube-controller-manager", "status", `{"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:replicas":{}}}`)
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
		managed("helm", "", `{`+metadata+`,"f:spec":{"f:progressDeadlineSeconds":{},"f:revisionHistoryLimit":{},"f:selector":{},"f:strategy":{"f:type":{}},`+template+`}}`),
		managed("kube-controller-manager", "scale", `{"f:spec":{"f:replicas":{}}}`), status,
	}}}
	hpa := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
		managed("helm", "", `{`+metadata+`,"f:spec":{"f:maxReplicas":{},"f:metrics":{},"f:minReplicas":{},"f:scaleTargetRef":{"f:apiVersion":{},"f:kind":{},"f:name":{}}}}`), status,
	}}}
	b.ReportAllocs()
	for b.Loop() {
		TrimDeployment(deployment)
		TrimDeployment(deployment)
		TrimHPA(hpa)
	}
}

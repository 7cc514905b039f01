package scenario

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/actors"
)

// AppOptions describe one workload and its HPA. The zero value is the Deployment web with 6 pods,
// and an HPA of that name with no behavior that allows 2 to 40 and aims at 80m of CPU for each.
// Their methods need no test, so that a program can make the same objects.
type AppOptions struct {
	Name        string
	StatefulSet bool
	// Labels and Annotations go on the workload.
	Labels, Annotations, HPAAnnotations map[string]string
	// Metric is what the HPA goes by; the default is OnCPU.
	Metric   Metric
	Behavior *autoscalingv2.HorizontalPodAutoscalerBehavior
	// NoHPA leaves the HPA out, for KEDA to make.
	NoHPA bool
}

// Metric is what an App's HPA goes by.
type Metric string

// The metrics. Each pod uses SteadyMemory, which is on target for any number of pods.
const (
	OnCPU    Metric = "cpu"
	OnMemory Metric = "memory"
	// OnQueue is an External metric of that name, with a target of 80 for each pod.
	OnQueue Metric = "queue"
)

// What an App has at first.
const (
	AppReplicas  = 6
	SteadyMemory = 78 << 20
)

// Protect returns the annotations of a protected workload, whose settle outlasts the plane's scale-down window.
func Protect(warmUp time.Duration) map[string]string {
	return map[string]string{"handover.dev/protect": "true", "handover.dev/warm-up": warmUp.String(), "handover.dev/settle": "5s"}
}

func (o AppOptions) name() string { return cmp.Or(o.Name, "web") }

// Pods returns the labels of the pods.
func (o AppOptions) Pods() labels.Set { return labels.Set{"app": o.name()} }

// Deployment returns the workload as a Deployment.
func (o AppOptions) Deployment() *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: o.name(), Labels: o.Labels, Annotations: o.Annotations},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(AppReplicas)), Selector: &metav1.LabelSelector{MatchLabels: o.Pods()},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: o.Pods()},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "app", Image: FirstImage, ReadinessProbe: actors.Probe(),
					Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
						corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("100Mi"),
					}},
				}}},
			},
		},
	}
}

func (o AppOptions) statefulSet() *appsv1.StatefulSet {
	d := o.Deployment()
	return &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template, PodManagementPolicy: appsv1.ParallelPodManagement,
	}}
}

// HPA returns the HPA.
func (o AppOptions) HPA() *autoscalingv2.HorizontalPodAutoscaler {
	kind := "Deployment"
	if o.StatefulSet {
		kind = "StatefulSet"
	}
	metric := autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name:   corev1.ResourceName(cmp.Or(o.Metric, OnCPU)),
		Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))},
	}}
	if o.Metric == OnQueue {
		metric = autoscalingv2.MetricSpec{Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricSource{
			Metric: autoscalingv2.MetricIdentifier{Name: string(OnQueue)},
			Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: new(resource.MustParse("80"))},
		}}
	}
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: o.name(), Annotations: o.HPAAnnotations},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: kind, Name: o.name()},
			MinReplicas:    new(int32(2)), MaxReplicas: 40, Metrics: []autoscalingv2.MetricSpec{metric}, Behavior: o.Behavior,
		},
	}
}

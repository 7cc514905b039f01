package kube

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource names a kind of custom resource.
type Resource = schema.GroupVersionResource

// The resources of the built-in kinds that Handover writes to.
var (
	DeploymentResource = appsv1.SchemeGroupVersion.WithResource("deployments")
	ReplicaSetResource = appsv1.SchemeGroupVersion.WithResource("replicasets")
	ServiceResource    = corev1.SchemeGroupVersion.WithResource("services")
	HPAResource        = autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")
)

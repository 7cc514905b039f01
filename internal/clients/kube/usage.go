package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta2"
	resourcemetrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/handover-dev/handover/internal/fsm/load"
	"github.com/handover-dev/handover/internal/keys"
)

// Usage reads the pods before their metrics, so that none counts as ready that was not yet when it was measured.
// The selectors may overlap.
func (c *Client) Usage(ctx context.Context, autoscaler *HPA, selectors ...string) (u load.Usage, err error) {
	if u.HPA, err = c.wholeHPA(ctx, autoscaler); err != nil {
		return u, err
	}
	for _, selector := range selectors {
		pods, err := c.Typed.CoreV1().Pods(autoscaler.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector, FieldSelector: notEnded, ResourceVersion: "0"})
		if err != nil {
			return u, err
		}
		u.Pods = append(u.Pods, pods.Items...)
	}
	u.Pods, u.Custom, u.External = distinct(u.Pods, (*corev1.Pod).GetName), map[int][]custommetrics.MetricValue{}, map[int]float64{}
	for _, selector := range selectors {
		c.metrics.addOfPods(ctx, &u, selector)
	}
	u.Resources = distinct(u.Resources, (*resourcemetrics.PodMetrics).GetName)
	for i, metric := range u.HPA.Spec.Metrics {
		// The right to read these is optional, since the HPA's status tells nearly as much.
		if metric.External != nil {
			if total, read := c.metrics.externalTotal(ctx, autoscaler.Namespace, metric.External.Metric); read {
				u.External[i] = total
			}
		}
	}
	return u, nil
}

// wholeHPA reads an HPA, or the one that KEDA keeps for a ScaledObject. KEDA deletes that for a pause, and goes on serving its metrics.
func (c *Client) wholeHPA(ctx context.Context, autoscaler *HPA) (*autoscalingv2.HorizontalPodAutoscaler, error) {
	saved := autoscaler.Annotations[keys.Metrics]
	if autoscaler.Keda == nil || saved == "" {
		return c.Typed.AutoscalingV2().HorizontalPodAutoscalers(autoscaler.Namespace).Get(ctx, autoscaler.HPAName(), metav1.GetOptions{})
	}
	h := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: autoscaler.Namespace}, Spec: autoscaler.Spec}
	err := json.Unmarshal([]byte(saved), &h.Spec.Metrics)
	// No API server has checked them.
	if err != nil || len(h.Spec.Metrics) == 0 || slices.ContainsFunc(h.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return !load.HasTarget(&m) }) {
		return nil, fmt.Errorf("the annotation %s is damaged", keys.Metrics)
	}
	return h, nil
}

// distinct keeps the first item of each name.
func distinct[T corev1.Pod | resourcemetrics.PodMetrics](items []T, name func(*T) string) (kept []T) {
	seen := sets.New[string]()
	for i := range items {
		if !seen.Has(name(&items[i])) {
			seen.Insert(name(&items[i]))
			kept = append(kept, items[i])
		}
	}
	return kept
}

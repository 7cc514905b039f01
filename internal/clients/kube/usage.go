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
	"k8s.io/client-go/rest"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta1"
	externalmetrics "k8s.io/metrics/pkg/apis/external_metrics/v1beta1"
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
		pods, err := c.Typed.CoreV1().Pods(autoscaler.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
		if err != nil {
			return u, err
		}
		u.Pods = append(u.Pods, pods.Items...)
	}
	u.Pods, u.Custom, u.External = distinct(u.Pods, (*corev1.Pod).GetName), map[int][]custommetrics.MetricValue{}, map[int]float64{}
	for _, selector := range selectors {
		c.addMetrics(ctx, &u, selector)
	}
	u.Resources = distinct(u.Resources, (*resourcemetrics.PodMetrics).GetName)
	for i, metric := range u.HPA.Spec.Metrics {
		// The right to read these is optional, since the HPA's status tells nearly as much.
		if metric.External != nil {
			if total, read := c.externalTotal(ctx, autoscaler.Namespace, metric.External.Metric); read {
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

func (c *Client) addMetrics(ctx context.Context, u *load.Usage, selector string) {
	namespace := u.HPA.Namespace
	get := func(path ...string) *rest.Request {
		return c.Typed.Discovery().RESTClient().Get().AbsPath(path...).Param("labelSelector", selector).SetHeader("Accept", "application/json")
	}
	var resourcesRead bool
	for i, metric := range u.HPA.Spec.Metrics {
		switch {
		case metric.Pods != nil:
			request := get("/apis", custommetrics.SchemeGroupVersion.String(), "namespaces", namespace, "pods/*", metric.Pods.Metric.Name)
			if labels := metric.Pods.Metric.Selector; labels != nil && labels.Size() > 0 {
				request.Param("metricLabelSelector", metav1.FormatLabelSelector(labels))
			}
			list, err := readMetrics[custommetrics.MetricValueList](ctx, request)
			if u.Custom[i] = append(u.Custom[i], list.Items...); err != nil {
				u.Unread = fmt.Errorf("the metric %s: %w", metric.Pods.Metric.Name, err)
			}
		case (metric.Resource != nil || metric.ContainerResource != nil) && !resourcesRead:
			list, err := readMetrics[resourcemetrics.PodMetricsList](ctx, get("/apis", resourcemetrics.SchemeGroupVersion.String(), "namespaces", namespace, "pods"))
			if u.Resources, resourcesRead = append(u.Resources, list.Items...), true; err != nil {
				u.Unread = fmt.Errorf("the metrics of pods: %w", err)
			}
		}
	}
}

func (c *Client) externalTotal(ctx context.Context, namespace string, metric autoscalingv2.MetricIdentifier) (total float64, read bool) {
	request := c.Typed.Discovery().RESTClient().Get().SetHeader("Accept", "application/json").
		AbsPath("/apis", externalmetrics.SchemeGroupVersion.String(), "namespaces", namespace, metric.Name)
	if labels := metric.Selector; labels != nil && labels.Size() > 0 {
		request.Param("labelSelector", metav1.FormatLabelSelector(labels))
	}
	list, err := readMetrics[externalmetrics.ExternalMetricValueList](ctx, request)
	for _, item := range list.Items {
		total += item.Value.AsApproximateFloat64()
	}
	return total, err == nil && len(list.Items) > 0
}

func readMetrics[T custommetrics.MetricValueList | externalmetrics.ExternalMetricValueList | resourcemetrics.PodMetricsList](ctx context.Context, request *rest.Request) (list T, err error) {
	result := request.Do(ctx)
	body, err := result.Raw()
	if err != nil {
		// Only this has the server's own words.
		return list, result.Error()
	}
	err = json.Unmarshal(body, &list)
	return list, err
}

package kube

import (
	"context"
	"encoding/json"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta1"
	resourcemetrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Usage is what an HPA goes by, at one moment.
type Usage struct {
	HPA  *autoscalingv2.HorizontalPodAutoscaler
	Pods []corev1.Pod
	// Resources is empty unless the HPA has a metric of a resource.
	Resources []resourcemetrics.PodMetrics
	// Custom has each metric of the type Pods, by its place in the HPA's spec.
	Custom map[int][]custommetrics.MetricValue
	// Unread is why some metric is missing.
	Unread error
}

// Usage reads the pods before their metrics, so that none counts as ready that was not yet when it was measured.
func (c *Client) Usage(ctx context.Context, namespace, hpa, selector string) (u Usage, err error) {
	if u.HPA, err = c.Typed.AutoscalingV2().HorizontalPodAutoscalers(namespace).Get(ctx, hpa, metav1.GetOptions{}); err != nil {
		return u, err
	}
	pods, err := c.Typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
	if err != nil {
		return u, err
	}
	u.Pods, u.Custom = pods.Items, map[int][]custommetrics.MetricValue{}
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
			if u.Custom[i] = list.Items; err != nil {
				u.Unread = fmt.Errorf("the metric %s: %w", metric.Pods.Metric.Name, err)
			}
		case (metric.Resource != nil || metric.ContainerResource != nil) && !resourcesRead:
			list, err := readMetrics[resourcemetrics.PodMetricsList](ctx, get("/apis", resourcemetrics.SchemeGroupVersion.String(), "namespaces", namespace, "pods"))
			if u.Resources, resourcesRead = list.Items, true; err != nil {
				u.Unread = fmt.Errorf("the metrics of pods: %w", err)
			}
		}
	}
	return u, nil
}

func readMetrics[T custommetrics.MetricValueList | resourcemetrics.PodMetricsList](ctx context.Context, request *rest.Request) (list T, err error) {
	body, err := request.Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	return list, err
}

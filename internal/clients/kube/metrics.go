package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta1"
	resourceclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	customclient "k8s.io/metrics/pkg/client/custom_metrics"
	externalclient "k8s.io/metrics/pkg/client/external_metrics"

	"github.com/handover-dev/handover/internal/fsm/load"
)

// metricsTimeout bounds each request, since the clients of custom and external metrics take no context.
const metricsTimeout = 15 * time.Second

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

// metricsAPIs are the three that an HPA reads.
type metricsAPIs struct {
	resource resourceclient.PodMetricsesGetter
	custom   customclient.CustomMetricsClient
	external externalclient.ExternalMetricsClient
}

func newMetricsAPIs(base *rest.Config) (m metricsAPIs, _ error) {
	config := rest.CopyConfig(base)
	config.Timeout = metricsTimeout
	onlyPods := meta.NewDefaultRESTMapper([]schema.GroupVersion{corev1.SchemeGroupVersion})
	onlyPods.Add(podKind, meta.RESTScopeNamespace)
	var errs [3]error
	m.resource, errs[0] = resourceclient.NewForConfig(config)
	m.custom, errs[1] = customclient.NewForVersionForConfig(config, onlyPods, custommetrics.SchemeGroupVersion)
	m.external, errs[2] = externalclient.NewForConfig(config)
	return m, errors.Join(errs[:]...)
}

// addOfPods adds what the HPA's metrics read on the pods of one selector.
func (m metricsAPIs) addOfPods(ctx context.Context, u *load.Usage, selector string) {
	var resourcesRead bool
	for i, metric := range u.HPA.Spec.Metrics {
		switch {
		case metric.Pods != nil:
			if err := m.addCustom(ctx, u, i, selector); err != nil {
				u.Unread = fmt.Errorf("the metric %s: %w", metric.Pods.Metric.Name, err)
			}
		case (metric.Resource != nil || metric.ContainerResource != nil) && !resourcesRead:
			resourcesRead = true
			if list, err := m.resource.PodMetricses(u.HPA.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector}); err != nil {
				u.Unread = fmt.Errorf("the metrics of pods: %w", err)
			} else {
				u.Resources = append(u.Resources, list.Items...)
			}
		}
	}
}

func (m metricsAPIs) addCustom(ctx context.Context, u *load.Usage, i int, selector string) error {
	metric := u.HPA.Spec.Metrics[i].Pods.Metric
	pods, podsErr := labels.Parse(selector)
	series, seriesErr := metav1.LabelSelectorAsSelector(metric.Selector)
	if err := errors.Join(podsErr, seriesErr, ctx.Err()); err != nil {
		return err
	}
	list, err := m.custom.NamespacedMetrics(u.HPA.Namespace).GetForObjects(podKind.GroupKind(), pods, metric.Name, series)
	if err == nil {
		u.Custom[i] = append(u.Custom[i], list.Items...)
	}
	return err
}

func (m metricsAPIs) externalTotal(ctx context.Context, namespace string, metric autoscalingv2.MetricIdentifier) (total float64, read bool) {
	series, err := metav1.LabelSelectorAsSelector(metric.Selector)
	if err != nil || ctx.Err() != nil {
		return 0, false
	}
	list, err := m.external.NamespacedMetrics(namespace).List(metric.Name, series)
	if err != nil {
		return 0, false
	}
	for _, item := range list.Items {
		total += item.Value.AsApproximateFloat64()
	}
	return total, len(list.Items) > 0
}

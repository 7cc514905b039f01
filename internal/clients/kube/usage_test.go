package kube

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestUsageReadsAllThreeMetricsAPIs(t *testing.T) {
	h := &HPA{Meta: Meta{Namespace: "shop", Name: "web"}}
	u, err := serving(t, map[string]string{
		"/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers/web": `{"metadata":{"namespace":"shop"},"spec":{"metrics":[
			{"resource":{"name":"cpu"}},{"pods":{"metric":{"name":"requests"}}},{"external":{"metric":{"name":"Queue"}}},{"pods":{"metric":{"name":"down"}}}]}}`,
		"/api/v1/namespaces/shop/pods":                      `{"items":[{"metadata":{"name":"a"}}]}`,
		"/apis/metrics.k8s.io/v1beta1/namespaces/shop/pods": `{"items":[{"metadata":{"name":"a"}}]}`,
		"/apis/custom.metrics.k8s.io/v1beta1/namespaces/shop/pods/*/requests": `{"apiVersion":"custom.metrics.k8s.io/v1beta1","kind":"MetricValueList",
			"items":[{"describedObject":{"name":"a"},"value":"7","window":30}]}`,
		"/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/queue": `{"items":[{"value":"2"},{"value":"3"}]}`,
	}).Usage(t.Context(), h, "app=web")
	if err != nil || len(u.Resources) != 1 || len(u.Custom[1]) != 1 || u.External[2] != 5 || !apierrors.IsNotFound(u.Unread) {
		t.Fatalf("got %+v, %v", u, err)
	}
	if got := u.Custom[1][0]; got.DescribedObject.Name != "a" || got.Value.Value() != 7 || *got.WindowSeconds != 30 {
		t.Errorf("the custom metric is %+v", got)
	}
}

package kube

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAListOfPodsIsTakenWholeOrNotAtAll(t *testing.T) {
	const (
		meta  = `"labels":{"pod-template-hash":"a"},"ownerReferences":[{"kind":"ReplicaSet","name":"web-a","controller":true}]`
		gone  = `,"deletionTimestamp":"2026-01-01T00:00:00Z"`
		whole = `{"kind":"PodList","metadata":{"resourceVersion":"7"},"items":[` +
			`{"metadata":{"name":"runs",` + meta + `}},{"metadata":{"name":"goes",` + meta + gone + `}},` +
			`{"metadata":{"name":"evicted",` + meta + `},"status":{"phase":"Failed"}},{"metadata":{"name":"held",` + meta + gone + `},"status":{"phase":"Failed"}}]}`
	)
	answers := map[string]string{}
	list := serving(t, answers).PodReportsFromServerCache("app=web").ListWithVersion
	read := func(text string) ([]*PodReport, string, error) {
		answers["/api/v1/namespaces/shop/pods"] = text
		return list(t.Context(), "shop")
	}
	pods, version, err := read(whole)
	if err != nil || version != "7" || len(pods) != 4 {
		t.Fatalf("got %d pods at %q, %v", len(pods), version, err)
	}
	if got := *CountPods(TrimDeployment(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}}), pods); got != (PodCount{All: 2, Terminating: 1}) {
		t.Errorf("counted %+v", got)
	}
	if !pods[2].Leftover() || pods[3].Leftover() {
		t.Error("a pod that has ended is a leftover unless it is being deleted")
	}
	if pods, _, err := read(`{"items":null}`); err != nil || len(pods) > 0 {
		t.Errorf("an empty list gives %d pods, %v", len(pods), err)
	}
	for length := 1; length < len(whole); length++ {
		if _, _, err := read(whole[:length]); err == nil {
			t.Fatalf("took a list that ends after %s", whole[:length])
		}
	}
}

package kube

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

// serving returns a client of a server with fixed answers by path. An empty one is a 503.
func serving(t *testing.T, answers map[string]string) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if answer, found := answers[r.URL.Path]; !found {
			w.WriteHeader(http.StatusNotFound)
		} else if answer == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			_, _ = io.WriteString(w, answer)
		}
	}))
	t.Cleanup(server.Close)
	client, err := NewClient(&rest.Config{Host: server.URL, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestResolveTellsAMissingKindFromAGroupThatFails(t *testing.T) {
	const (
		shop   = `{"name":"shop.example","versions":[{"groupVersion":"shop.example/v2","version":"v2"},{"groupVersion":"shop.example/v1","version":"v1"}]}`
		broken = `{"name":"broken.example","versions":[{"groupVersion":"broken.example/v1","version":"v1"}]}`
		cart   = `{"name":"carts/scale","kind":"Scale","namespaced":true},{"name":"carts","kind":"Cart","namespaced":true}`
	)
	client := serving(t, map[string]string{
		"/apis": `{"groups":[` + shop + `,` + broken + `]}`, "/apis/shop.example": shop, "/apis/broken.example": broken, "/apis/broken.example/v1": "",
		"/apis/shop.example/v2": `{"resources":[` + cart + `,{"name":"malls","kind":"Mall"}]}`,
		"/apis/shop.example/v1": `{"resources":[` + cart + `,{"name":"tills","kind":"Till","namespaced":true}]}`,
		"/api/v1":               `{"resources":[{"name":"replicationcontrollers","kind":"ReplicationController","namespaced":true}]}`,
	})
	for kind, want := range map[string]Resource{
		"Cart.shop.example": {Group: "shop.example", Version: "v2", Resource: "carts"}, "Till.shop.example": {Group: "shop.example", Version: "v1", Resource: "tills"},
		"ReplicationController": {Version: "v1", Resource: "replicationcontrollers"},
		"Mall.shop.example":     {}, "Scale.shop.example": {}, "cart.shop.example": {}, "Cart.absent.example": {}, "Cart.x/../shop.example": {},
	} {
		if got, err := client.Resolve(t.Context(), schema.ParseGroupKind(kind)); got != want || errors.Is(err, ErrNotServed) != want.Empty() {
			t.Errorf("%s: got %v, %v", kind, got, err)
		}
	}

	unknown := schema.ParseGroupKind("Cart.broken.example")
	if _, err := client.Resolve(t.Context(), unknown); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("a group that fails gives %v", err)
	}
	all, err := restmapper.GetAPIGroupResources(client.Typed.Discovery())
	if _, mapErr := restmapper.NewDiscoveryRESTMapper(all).RESTMapping(unknown); err != nil || !meta.IsNoMatchError(mapErr) {
		t.Errorf("client-go now tells of a group that fails (%v, %v), so it can replace discoverGroup", err, mapErr)
	}
}

package coordinator

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestEachOptionHasADefault(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	given := &rest.Config{}
	o, err := Options{Cluster: given, Namespaces: []string{"shop", ""}}.complete()
	if err != nil || o.Name != "handover" || o.Listen != ":9847" || o.LeaseDuration != 15*time.Second || o.StateDir != filepath.Join(state, "handover") ||
		!o.Selector.Empty() || o.Namespaces != nil || o.Cluster.QPS != 500 || o.Cluster.Burst != 1000 {
		t.Errorf("got %+v, %v", o, err)
	}
	if given.QPS != 0 {
		t.Error("the caller's config was changed")
	}
}

func TestGivenOptionsStay(t *testing.T) {
	namespaces := []string{"shop", "search", "shop"}
	o, err := Options{Cluster: &rest.Config{QPS: 7}, Name: "east", Listen: "127.0.0.1:0", StateDir: "state", LeaseDuration: time.Minute, Namespaces: namespaces}.complete()
	if err != nil || o.Name != "east" || o.Listen != "127.0.0.1:0" || o.LeaseDuration != time.Minute || o.StateDir != "state" ||
		!slices.Equal(o.Namespaces, []string{"search", "shop"}) || o.Cluster.QPS != 7 || o.Cluster.Burst != 14 || namespaces[0] != "shop" {
		t.Errorf("got %+v, %v", o, err)
	}
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	for field, options := range map[string]Options{
		"Cluster":       {},
		"LeaseDuration": {Cluster: &rest.Config{}, LeaseNamespace: "shop", LeaseDuration: 15},
	} {
		if _, err := options.complete(); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("with a bad %s: %v", field, err)
		}
	}
}

package workload

import (
	"testing"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func TestSelectorFor(t *testing.T) {
	slot := func(selector string, pods kube.Labels) *kube.Deployment {
		return &kube.Deployment{Selector: selector, PodLabels: pods}
	}
	blue, green := slot("app=web,slot=blue", "app=web,slot=blue,v=1"), slot("app=web,slot=green", "app=web,slot=green,v=2")
	for name, c := range map[string]struct {
		current, want kube.Labels
		to, twin      *kube.Deployment
	}{
		"a value changes":             {"app=web,slot=blue", "app=web,slot=green", green, blue},
		"it is there already":         {"slot=green", "slot=green", green, blue},
		"by a label of the pods only": {"app=web,v=1", "app=web,v=2", green, blue},
		"it selected both":            {"app=web", "app=web,slot=green", green, blue},
		"it had no selector":          {"", "app=web,slot=green", green, blue},
		"the new pods lack a key":     {"legacy=yes,v=1", "app=web,slot=green,v=2", green, blue},
		"the twin is gone":            {"app=web,slot=blue", "app=web,slot=green", green, nil},
		"nothing tells them apart":    {"app=web", "", slot("app=web", "app=web"), blue},
		"only an expression does":     {"app=web", "", slot("slot in (green)", "app=web,slot=green"), blue},
		"a key would be lost":         {"app=web,v=1", "", slot("slot in (green)", "slot=green,v=2"), blue},
	} {
		if got := selectorFor(c.current, c.to, c.twin); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

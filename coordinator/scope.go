package coordinator

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/output/status"
)

// losses says what goes without each right that Handover can run without.
var losses = map[string]string{
	"statefulsets": "their rollouts are not reported",
	"daemonsets":   "their rollouts are not reported",
	"jobs":         "those that fail are not reported",
	"pods":         "handovers stall, and most causes of a stuck rollout cannot be named",
	"events":       "causes that only an Event gives, such as a failed mount or probe, cannot be named",
}

// scope keeps the status's word on what this copy looks at, and what it cannot.
type scope struct {
	mu sync.Mutex
	// filled says that the caches have had their first lists.
	filled     bool
	unreadable map[string]bool
	shown      status.Scope
}

// denied hears of each read that fails for want of a right, and shows that until the right is there.
func (c *coordinator) denied(ctx context.Context, resource string) {
	c.changeScope(func(s *scope) {
		if s.unreadable[resource] {
			return
		}
		s.unreadable[resource] = true
		c.Log.Warn().Str("resource", resource).Msgf("no permission to list and watch %s, so %s; grant it, or apply the chart or manifests of this version", resource, unreadable(resource).Loss)
		go func() {
			c.cache.AwaitRight(ctx, resource)
			c.changeScope(func(s *scope) { delete(s.unreadable, resource) })
		}()
	})
}

func unreadable(resource string) status.Unreadable {
	return status.Unreadable{Resource: resource, Loss: cmp.Or(losses[resource], "all that it shows is old"), Vital: losses[resource] == ""}
}

// objectsCameOrWent looks again for namespaces that are empty.
func (c *coordinator) objectsCameOrWent() {
	if len(c.Namespaces) > 0 {
		c.changeScope(func(*scope) {})
	}
}

func (c *coordinator) changeScope(change func(*scope)) {
	s := &c.scope
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
	now := status.Scope{Namespaces: c.Namespaces, Selector: c.Selector.String()}
	if s.filled && len(c.Namespaces) > 0 {
		used := sets.New(c.cache.RollingNamespaces()...)
		now.Empty = slices.DeleteFunc(slices.Clone(c.Namespaces), used.Has)
	}
	for _, resource := range slices.Sorted(maps.Keys(s.unreadable)) {
		now.Unreadable = append(now.Unreadable, unreadable(resource))
	}
	if !reflect.DeepEqual(now, s.shown) {
		s.shown = now
		c.latest.SetScope(now)
	}
}

package workload

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/input/config"
)

// Catalog knows which Deployments make up which workloads.
type Catalog struct {
	cache *kubecache.Cache
	shard labels.Selector

	mu      sync.RWMutex
	rules   *rules
	claims  map[Key]Key      // by Deployment
	members map[Key][]string // by workload, sorted
	// pins keep a handover's slots with it after their label or rule is gone.
	pins map[Key]Key // by Deployment
}

// NewCatalog returns a catalog of what is in the cache now.
func NewCatalog(cache *kubecache.Cache, c *config.Config) *Catalog {
	return NewShard(cache, c, labels.Everything())
}

// NewShard is NewCatalog for only the Deployments that a selector matches.
func NewShard(cache *kubecache.Cache, c *config.Config, shard labels.Selector) *Catalog {
	catalog := &Catalog{cache: cache, shard: shard, claims: map[Key]Key{}, members: map[Key][]string{}, pins: map[Key]Key{}}
	catalog.Configure(c)
	return catalog
}

// Configure classifies every Deployment anew.
func (c *Catalog) Configure(cfg *config.Config) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules = indexRules(cfg, c.shard)
	for _, d := range c.cache.Deployments.List("") {
		c.classify(d.Namespace, d.Name)
	}
}

// Config returns the config in force.
func (c *Catalog) Config() *config.Config {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.rules.config
}

// Classify files a Deployment as the cache has it now, and returns the
// workloads that it concerned before and concerns now.
func (c *Catalog) Classify(namespace, name string) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.keysOf(namespace, name)
	c.classify(namespace, name)
	return append(before, c.keysOf(namespace, name)...)
}

func (c *Catalog) classify(namespace, name string) {
	id := Key{namespace, name}
	if key, ok := c.claims[id]; ok {
		delete(c.claims, id)
		c.members[key] = slices.DeleteFunc(slices.Clone(c.members[key]), func(member string) bool { return member == name })
		if len(c.members[key]) == 0 {
			delete(c.members, key)
		}
	}
	if d := c.cache.Deployments.Get(namespace, name); d != nil {
		if claim, ok := c.rules.classify(d); ok {
			c.claims[id] = claim.key
			c.members[claim.key] = slices.Sorted(slices.Values(append(slices.Clone(c.members[claim.key]), name)))
		}
	}
}

// KeysOf returns the workloads that a Deployment concerns.
func (c *Catalog) KeysOf(namespace, deployment string) []Key {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.keysOf(namespace, deployment)
}

func (c *Catalog) keysOf(namespace, deployment string) []Key {
	var keys []Key
	for _, index := range []map[Key]Key{c.claims, c.pins} {
		if key, ok := index[Key{namespace, deployment}]; ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// Pin ties slots to a workload while it is in flight, or unties them.
func (c *Catalog) Pin(key Key, slots [2]string, inFlight bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, slot := range slots {
		if id := (Key{key.Namespace, slot}); inFlight {
			c.pins[id] = key
		} else if c.pins[id] == key {
			delete(c.pins, id)
		}
	}
}

// Keys lists the workloads, and the orphans.
func (c *Catalog) Keys() []Key {
	c.mu.RLock()
	keys := slices.Collect(maps.Keys(c.members))
	c.mu.RUnlock()
	for _, h := range append(c.cache.HPAs.List(""), c.cache.ScaledObjects.List("")...) {
		if key, ok := c.OrphanHPA(h); ok {
			keys = append(keys, key)
		}
	}
	for _, d := range c.cache.Deployments.List("") {
		if key, ok := c.OrphanDeployment(d); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// Has says that some Deployment belongs to the workload.
func (c *Catalog) Has(key Key) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.members[key]) > 0
}

// InShard says whether a Deployment is this coordinator's. What is no Deployment
// counts as having no labels.
func (c *Catalog) InShard(namespace, deployment string) bool {
	var set kube.Labels
	if d := c.cache.Deployments.Get(namespace, deployment); d != nil {
		set = d.Labels
	}
	return c.shard.Matches(set)
}

// InFlight lists a namespace's workloads that are pinned.
func (c *Catalog) InFlight(namespace string) []Key {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var keys []Key
	for _, key := range c.pins {
		if key.Namespace == namespace {
			keys = append(keys, key)
		}
	}
	return keys
}

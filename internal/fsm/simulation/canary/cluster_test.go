package canary

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// A model of a Deployment, its controller and its pods. It has the rules that the machine rests on, and the scenarios hold it to the real ones.

// quality is how the pods of a version behave.
type quality int

const (
	healthy quality = iota
	neverReady
	// crashesLate is ready for lateCrash, and then never again.
	crashesLate
	answersErrors
)

const (
	startTime = 3 * time.Second
	lateCrash = 20 * time.Second
)

// template is a version, and how often it has been restarted.
type template struct {
	version, restarts int
	quality           quality
}

func (t template) revision() record.Revision {
	return record.Revision{Template: fmt.Sprint("v", t.version, "r", t.restarts), Version: fmt.Sprint("v", t.version), Images: fmt.Sprint("shop:", t.version)}
}

type replicaSet struct {
	template
	name           string
	created        time.Time
	reused         bool
	spec, minReady int32
	// desired and most are the count, and that with the surge, as of the controller's last scaling of it.
	desired, most int32
	annotations   map[string]string
	// pods has when each was made.
	pods []time.Time
}

type cluster struct {
	now                  time.Time
	generation, observed int64
	template             template
	replicas             int32
	levers               record.Levers
	writer               string
	annotations          map[string]string
	// sets are oldest first.
	sets []*replicaSet
}

func (c *cluster) isReady(s *replicaSet, made time.Time, lasting time.Duration) bool {
	age := c.now.Sub(made)
	return s.quality != neverReady && age >= startTime+lasting && (s.quality != crashesLate || age < startTime+lateCrash)
}

func (c *cluster) count(s *replicaSet, lasting time.Duration) (pods int32) {
	for _, made := range s.pods {
		if c.isReady(s, made, lasting) {
			pods++
		}
	}
	return pods
}

func (c *cluster) ready(s *replicaSet) int32 { return c.count(s, 0) }
func (c *cluster) available(s *replicaSet) int32 {
	return c.count(s, time.Duration(s.minReady)*time.Second)
}

func (c *cluster) setOf(t template) *replicaSet {
	if at := slices.IndexFunc(c.sets, func(s *replicaSet) bool { return s.template == t }); at >= 0 {
		return c.sets[at]
	}
	return nil
}

func (c *cluster) active() (sets []*replicaSet, total int32) {
	for _, s := range c.sets {
		if s.spec > 0 {
			sets, total = append(sets, s), total+s.spec
		}
	}
	return sets, total
}

func (c *cluster) most() int32 { return c.replicas + canary.Surge(c.levers, c.replicas) }

func (c *cluster) scale(s *replicaSet, to int32) {
	s.desired, s.most = c.replicas, c.most()
	c.resize(s, to)
}

// resize makes and deletes pods at once. Those that are not ready go first, and then the youngest.
func (c *cluster) resize(s *replicaSet, to int32) {
	for s.spec = to; len(s.pods) < int(to); {
		s.pods = append(s.pods, c.now)
	}
	slices.SortStableFunc(s.pods, func(a, b time.Time) int {
		if aReady := c.isReady(s, a, 0); aReady != c.isReady(s, b, 0) {
			if aReady {
				return -1
			}
			return 1
		}
		return a.Compare(b)
	})
	s.pods = s.pods[:to]
}

// sync is one turn of the Deployment's controller.
func (c *cluster) sync() {
	changed := c.observed != c.generation
	c.observed = c.generation
	active, total := c.active()
	scaling := c.levers.Paused || slices.ContainsFunc(active, func(s *replicaSet) bool { return s.desired != c.replicas })
	newest := c.setOf(c.template)
	if newest == nil && !scaling {
		newest = &replicaSet{template: c.template, name: c.template.revision().Template, created: c.now, annotations: map[string]string{}}
		c.sets = append(c.sets, newest)
	}
	if newest != nil {
		newest.minReady, newest.reused = c.levers.MinReady, newest.reused || newest != c.sets[len(c.sets)-1]
		if changed || len(newest.annotations) == 0 {
			maps.Copy(newest.annotations, c.annotations)
		}
	}
	switch {
	case scaling:
		c.spread(newest, active, total)
	case newest.spec > c.replicas:
		c.scale(newest, c.replicas)
	case newest.spec < c.replicas && total < c.most():
		c.scale(newest, min(c.replicas, newest.spec+c.most()-total))
	default:
		c.shrinkOld(newest, total)
	}
}

func (c *cluster) spread(newest *replicaSet, active []*replicaSet, total int32) {
	switch {
	case len(active) == 0:
		c.scale(cmp.Or(newest, c.sets[len(c.sets)-1]), c.replicas)
		return
	case len(active) == 1:
		c.scale(active[0], c.replicas)
		return
	case newest != nil && newest.spec == c.replicas && newest.desired == c.replicas && c.available(newest) == c.replicas:
		for _, s := range active {
			if s != newest {
				c.scale(s, 0)
			}
		}
		return
	}
	left := c.most() - total
	if c.replicas == 0 {
		left = -total
	}
	if left > 0 {
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b *replicaSet) int { return cmp.Compare(b.spec, a.spec) })
	sizes, grows := make([]int32, len(active)), left > 0
	for i, s := range active {
		change := int32(math.Round(float64(s.spec*c.most())/float64(max(1, cmp.Or(s.most, total))))) - s.spec
		switch {
		case left == 0:
			change = 0
		case grows:
			change = min(change, left)
		default:
			change = max(change, left)
		}
		sizes[i], left = s.spec+change, left-change
	}
	sizes[0] = max(0, sizes[0]+left)
	for i, s := range active {
		c.scale(s, sizes[i])
	}
}

func (c *cluster) shrinkOld(newest *replicaSet, total int32) {
	least := c.replicas - canary.Unavailable(c.levers, c.replicas)
	budget, available := total-least-(newest.spec-c.available(newest)), int32(0)
	if budget <= 0 {
		return
	}
	for _, s := range c.sets {
		if gone := min(budget, s.spec-c.available(s)); s != newest && gone > 0 {
			c.scale(s, s.spec-gone)
			budget -= gone
		}
		available += c.available(s)
	}
	for _, s := range c.sets {
		if gone := min(available-least, s.spec); s != newest && gone > 0 {
			c.scale(s, s.spec-gone)
			available -= gone
		}
	}
}

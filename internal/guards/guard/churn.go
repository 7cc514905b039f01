package guard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/handover-dev/handover/internal/clients/kube"
)

const (
	churnRewrites = 5
	churnWindow   = 5 * time.Minute
)

// Churn is an HPA that is written again and again to no effect.
type Churn struct {
	HPA, Writer string
	Recreated   bool
}

type churn struct {
	rewrites          []time.Time
	writer            string
	proven, recreated bool
	// deleted is the HPA while it is gone, to compare with the one that may follow.
	deleted *kube.HPA
	touched time.Time
}

func (c *churn) end(patience time.Duration) time.Time {
	if c.proven {
		return lingersUntil(c.rewrites, patience)
	}
	return c.touched.Add(churnWindow)
}

// Rewritten hears of a change to an HPA. Old or now is nil if it is new or deleted.
func (h *History) Rewritten(old, now *kube.HPA, at time.Time) {
	name := cmp.Or(now, old).Name
	c := h.churns[name]
	if c == nil {
		c = &churn{}
	}
	if old == nil {
		old = c.deleted
	}
	switch c.deleted = nil; {
	case now == nil:
		c.deleted = old
	case old == nil, old.UID == now.UID && old.Activity.Stamp == now.Activity.Stamp, kube.IsOurs(now.Activity.Editor), !sameMeaning(old.Spec, now.Spec):
		return
	default:
		c.rewrites, c.writer, c.recreated = remember(c.rewrites, at, churnRewrites), now.Activity.Editor, old.UID != now.UID
		c.proven = c.proven || len(c.rewrites) == churnRewrites && at.Sub(c.rewrites[0]) <= churnWindow
	}
	if h.churns == nil {
		h.churns = map[string]*churn{}
	}
	c.touched, h.churns[name] = at, c
}

// sameMeaning compares stored specs: quantities as numbers, and metrics in any order.
func sameMeaning(a, b autoscalingv2.HorizontalPodAutoscalerSpec) bool {
	within := func(these, those []autoscalingv2.MetricSpec) bool {
		return !slices.ContainsFunc(these, func(this autoscalingv2.MetricSpec) bool {
			return !slices.ContainsFunc(those, func(that autoscalingv2.MetricSpec) bool { return equality.Semantic.DeepEqual(this, that) })
		})
	}
	same := within(a.Metrics, b.Metrics) && within(b.Metrics, a.Metrics)
	a.Metrics, b.Metrics = nil, nil
	return same && equality.Semantic.DeepEqual(a, b)
}

// autoscalerChurn reports what the history has proven.
func autoscalerChurn(s *indexedView) []Fault {
	churns := map[string]Churn{}
	for _, c := range s.Churns {
		churns[c.HPA] = c
	}
	var faults []Fault
	for _, h := range s.live {
		c, churning := churns[h.Name]
		if !churning {
			continue
		}
		writer, does := cmp.Or(c.Writer, "someone"), "rewriting"
		if c.Recreated {
			does = "deleting and creating"
		}
		f := s.faultOfHPA(AutoscalerChurn, h,
			fmt.Sprintf("%s keeps %s HPA %s with no change of meaning, at least %d times in %.0f minutes", writer, does, h.Name, churnRewrites, churnWindow.Minutes()),
			fmt.Sprintf("give %s the spec as the server stores it, with 1k for 1000 and the defaults filled in; `handover check -f FILE` on its manifest prints the spellings", writer))
		f.Writer, f.Proven = c.Writer, true
		faults = append(faults, f)
	}
	return faults
}

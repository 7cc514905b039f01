package controller

import (
	"sync"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// Troubles passes rollouts to the handovers and protections, also those that their users have silenced.
type Troubles struct {
	// Changed hears of a [kube.Rollable.Key] whose first problem is another than before.
	Changed func(namespace, target string)

	mu    sync.Mutex
	slots map[[2]string]slotTrouble
}

type slotTrouble struct {
	template string
	first    status.Problem
}

// Put records the problems of an object's template, or that it has none.
func (t *Troubles) Put(namespace, target, template string, problems []status.Problem) {
	key, now := [2]string{namespace, target}, slotTrouble{}
	t.mu.Lock()
	old := t.slots[key]
	if delete(t.slots, key); len(problems) > 0 {
		if t.slots == nil {
			t.slots = map[[2]string]slotTrouble{}
		}
		now = slotTrouble{template, problems[0]}
		t.slots[key] = now
	}
	t.mu.Unlock()
	if now != old {
		t.Changed(namespace, target)
	}
}

// Of returns a rollout with only its first problem, or nil. What was wrong with an earlier template does not count.
func (t *Troubles) Of(r *kube.Rollable) *status.Rollout {
	t.mu.Lock()
	defer t.mu.Unlock()
	if found, ok := t.slots[[2]string{r.Namespace, r.Key()}]; ok && found.template == r.Template {
		return &status.Rollout{Problems: []status.Problem{found.first}}
	}
	return nil
}

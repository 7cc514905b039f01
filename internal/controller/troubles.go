package controller

import (
	"sync"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// Troubles passes what is wrong with pods to the handovers and protections, also where their users have silenced that.
type Troubles struct {
	// Changed hears of a [kube.Rollable.Key] of which something else is known than before.
	Changed func(namespace, target string)
	// Asked hears of a namespace in which Follow has changed anything.
	Asked func(namespace string)

	mu       sync.Mutex
	known    map[[2]string]PodNews
	followed map[[2]string]bool
}

// PodNews is what is known of the pods of one template. The zero value is that they are not being looked at.
type PodNews struct {
	Template string
	// First is their first problem, and has no cause if they have none.
	First   status.Problem
	Restart machine.Restart
}

// Put records the news of an object, in place of that before.
func (t *Troubles) Put(namespace, target string, news PodNews) {
	key := [2]string{namespace, target}
	t.mu.Lock()
	old := t.known[key]
	if delete(t.known, key); news.First.Cause != "" || t.followed[key] && news.Template != "" {
		if t.known == nil {
			t.known = map[[2]string]PodNews{}
		}
		t.known[key] = news
	}
	changed := t.known[key] != old
	t.mu.Unlock()
	if changed {
		t.Changed(namespace, target)
	}
}

// Of returns the news of an object. What was wrong with an earlier template does not count.
func (t *Troubles) Of(r *kube.Rollable) PodNews {
	t.mu.Lock()
	defer t.mu.Unlock()
	if news := t.known[[2]string{r.Namespace, r.Key()}]; news.Template == r.Template {
		return news
	}
	return PodNews{}
}

// Follow asks for news of a Deployment's pods even while it has them all, or no longer. A quick restart shows in no count.
func (t *Troubles) Follow(namespace, deployment string, follow bool) {
	key := [2]string{namespace, deployment}
	t.mu.Lock()
	if delete(t.followed, key); follow {
		if t.followed == nil {
			t.followed = map[[2]string]bool{}
		}
		t.followed[key] = true
	}
	t.mu.Unlock()
	t.Asked(namespace)
}

// Follows says whether Follow has asked for an object.
func (t *Troubles) Follows(r *kube.Rollable) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.followed[[2]string{r.Namespace, r.Key()}]
}

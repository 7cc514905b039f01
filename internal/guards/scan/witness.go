package scan

import (
	"cmp"
	"sync"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/guards/guard"
)

// Witness feeds watch events to a history for each namespace.
type Witness struct {
	cache *kubecache.Cache

	mu        sync.Mutex
	histories map[string]*guard.History
}

// NewWitness returns a witness that has seen nothing.
func NewWitness(cache *kubecache.Cache) *Witness {
	return &Witness{cache: cache, histories: map[string]*guard.History{}}
}

func (w *Witness) note(namespace string, add func(*guard.History)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.histories[namespace] == nil {
		w.histories[namespace] = &guard.History{}
	}
	add(w.histories[namespace])
}

// Deployment hears of a change to a Deployment.
func (w *Witness) Deployment(old, now *kube.Deployment) {
	if old != nil && now != nil && old.Replicas != now.Replicas && len(w.cache.HPAs.Find(now.Namespace, now.Name)) > 0 {
		w.ScaleInfo(old.ScaleInfo(), now.ScaleInfo())
	}
}

// ScaleInfo hears of a change to an object of another kind.
func (w *Witness) ScaleInfo(old, now *kube.ScaleInfo) {
	if guard.IsTurn(old, now) {
		w.note(now.Namespace, func(h *guard.History) { h.Scaled(old, now, time.Now()) })
	}
}

// HPA hears of a change to an HPA.
func (w *Witness) HPA(old, now *kube.HPA) {
	if old == nil || now == nil || old.UID != now.UID || old.Activity.Stamp != now.Activity.Stamp {
		w.note(cmp.Or(now, old).Namespace, func(h *guard.History) { h.Rewritten(old, now, time.Now()) })
	}
}

// Recall returns what is known of a namespace now.
func (w *Witness) Recall(namespace string, patience time.Duration) (past guard.RecentWrites) {
	w.note(namespace, func(h *guard.History) {
		if past = h.Recall(time.Now(), patience); past.Wake.IsZero() {
			delete(w.histories, namespace)
		}
	})
	return past
}

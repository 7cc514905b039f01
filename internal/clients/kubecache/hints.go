package kubecache

import (
	"context"
	"sync"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

const (
	// hintLasts covers an installation whose CRD comes after its Deployment.
	hintLasts = time.Minute
	// unhintedGap is for an operator that leaves no trace in the watched namespaces.
	// Watches are renewed about as often.
	unhintedGap = 10 * time.Minute
)

// hints say when a kind that nothing leads to is worth another look. No watch can tell
// of a new kind without a right on the whole cluster, nor of a new right at all. But an
// operator that is installed or put to use makes or changes Deployments, HPAs or Services.
type hints struct {
	mu   sync.Mutex
	last time.Time
	// next closes at the next hint. It is nil until someone waits.
	next chan struct{}
}

func (h *hints) give() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last = time.Now(); h.next != nil {
		close(h.next)
		h.next = nil
	}
}

// await returns at once while the last hint lasts.
func (h *hints) await(ctx context.Context) {
	h.mu.Lock()
	if h.next == nil {
		h.next = make(chan struct{})
	}
	next, lasts := h.next, time.Since(h.last) < hintLasts
	h.mu.Unlock()
	if lasts {
		return
	}
	select {
	case <-next:
	case <-time.After(unhintedGap):
	case <-ctx.Done():
	}
}

// keepWatching is the function of that name for a kind that may never come. Lost says
// whether the next try can wait for a hint.
func (h *hints) keepWatching(ctx context.Context, watch func() error, lost func(error) (canWait bool)) {
	var canWait bool
	keepWatching(ctx, func() error {
		if canWait {
			h.await(ctx)
		}
		return watch()
	}, func(err error) { canWait = lost(err) })
}

// listen adds the giving of hints to some handlers. What the first lists bring is no news.
func (h *hints) listen(on Handlers, filled <-chan struct{}) Handlers {
	giveIf := func(news bool) {
		select {
		case <-filled:
			if news {
				h.give()
			}
		default:
		}
	}
	both := on
	both.Deployment = func(old, now *kube.Deployment) {
		giveIf(now != nil && (old == nil || old.Generation != now.Generation))
		on.Deployment(old, now)
	}
	both.HPA = func(old, now *kube.HPA) {
		// KEDA's count in the first list too, which may come after the first try for ScaledObjects.
		if now != nil && now.OfKeda() && (old == nil || !old.OfKeda()) {
			h.give()
		}
		giveIf(old == nil)
		on.HPA(old, now)
	}
	both.Service = func(old, now *kube.Service) {
		giveIf(old == nil)
		on.Service(old, now)
	}
	return both
}

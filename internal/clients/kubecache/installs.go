package kubecache

import (
	"context"
	"sync"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

const (
	// signLasts covers an installation whose CRD comes after its Deployment.
	signLasts = time.Minute
	// longestWaitForSign is for an operator that leaves no trace in the watched namespaces.
	// Watches are renewed about as often.
	longestWaitForSign = 10 * time.Minute
)

// installSigns say when a kind that nothing leads to is worth another look. No watch can tell
// of a new kind without a right on the whole cluster, nor of a new right at all. But an
// operator that is installed or put to use makes or changes Deployments, HPAs or Services.
type installSigns struct {
	mu   sync.Mutex
	last time.Time
	// next closes at the next sign. It is nil until someone waits.
	next chan struct{}
}

func (s *installSigns) note() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last = time.Now(); s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// await returns at once while the last sign lasts.
func (s *installSigns) await(ctx context.Context) {
	s.mu.Lock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	next, lasts := s.next, time.Since(s.last) < signLasts
	s.mu.Unlock()
	if lasts {
		return
	}
	select {
	case <-next:
	case <-time.After(longestWaitForSign):
	case <-ctx.Done():
	}
}

// listen makes some handlers note signs too. What the first lists bring is no news.
func (s *installSigns) listen(on Handlers, filled <-chan struct{}) Handlers {
	noteIf := func(news bool) {
		select {
		case <-filled:
			if news {
				s.note()
			}
		default:
		}
	}
	both := on
	both.Deployment = func(old, now *kube.Deployment) {
		noteIf(now != nil && (old == nil || old.Generation != now.Generation))
		on.Deployment(old, now)
	}
	both.HPA = func(old, now *kube.HPA) {
		// KEDA's count in the first list too, which may come after the first try for ScaledObjects.
		if now != nil && now.OfKeda() && (old == nil || !old.OfKeda()) {
			s.note()
		}
		noteIf(old == nil)
		on.HPA(old, now)
	}
	both.Service = func(old, now *kube.Service) {
		noteIf(old == nil)
		on.Service(old, now)
	}
	return both
}

package controller

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"k8s.io/client-go/util/workqueue"
)

const (
	// shortestRest gathers the changes that one cause brings into one round.
	shortestRest = 200 * time.Millisecond
	// restFactor keeps a huge namespace that never holds still to a tenth of a core.
	restFactor = 10
)

// RestAfter is how long to wait before repeating a round that took so long.
func RestAfter(took time.Duration) time.Duration { return max(shortestRest, restFactor*took) }

// Queue hands out the namespaces that are due for a round, each to one worker at a time.
type Queue struct {
	name string
	log  zerolog.Logger
	due  workqueue.TypedDelayingInterface[string]

	mu sync.Mutex
	// rests has an entry only for a namespace that needs more than the shortest.
	rests map[string]time.Duration
}

// NewQueue returns a queue that lives until ctx ends. The name completes "a bug stops".
func NewQueue(ctx context.Context, name string, log zerolog.Logger) *Queue {
	q := &Queue{name: name, log: log, due: workqueue.NewTypedDelayingQueue[string](), rests: map[string]time.Duration{}}
	context.AfterFunc(ctx, q.due.ShutDown)
	return q
}

// Wake asks for a round after the namespace's rest.
func (q *Queue) Wake(namespace string) { q.WakeAt(namespace, time.Time{}) }

// WakeAt asks for a round at a time, or after the namespace's rest if that is later.
func (q *Queue) WakeAt(namespace string, at time.Time) {
	q.mu.Lock()
	rest := max(shortestRest, q.rests[namespace])
	q.mu.Unlock()
	q.due.AddAfter(namespace, max(rest, time.Until(at)))
}

// Took sets a namespace's rest by the time that a round spent computing.
func (q *Queue) Took(namespace string, took time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if rest := RestAfter(took); rest > shortestRest {
		q.rests[namespace] = rest
	} else {
		delete(q.rests, namespace)
	}
}

// Run makes the rounds until the queue's life ends. A panic ends only its own round.
func (q *Queue) Run(workers int, round func(namespace string)) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for q.next(round) {
			}
		})
	}
	running.Wait()
}

func (q *Queue) next(round func(namespace string)) (more bool) {
	namespace, over := q.due.Get()
	if !over {
		q.contain(namespace, round)
		q.due.Done(namespace)
	}
	return !over
}

func (q *Queue) contain(namespace string, round func(namespace string)) {
	defer func() {
		if cause := recover(); cause != nil {
			q.log.Error().Str("namespace", namespace).Bytes("stack", debug.Stack()).Msgf("a bug stops %s in this namespace; all else goes on: %v", q.name, cause)
		}
	}()
	round(namespace)
}

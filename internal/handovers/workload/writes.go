package workload

import (
	"context"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// writeTimeout bounds each write.
const writeTimeout = 15 * time.Second

// Writer makes one workload's writes, and remembers how they were answered.
// The zero value is ready for use.
type Writer struct {
	// unanswered has the writes that got no definite answer, the latest last.
	unanswered []string
	// denials has why the last write to an autoscaler was turned down, by its UID.
	denials map[string]string
}

// Attempt is one write, and its answer.
type Attempt struct {
	Action fsm.Action
	Err    error
}

// Annotate adds to an observation what only the answers have shown.
func (w *Writer) Annotate(obs *fsm.Observation) {
	for i := range obs.Autoscalers {
		obs.Autoscalers[i].Denial = w.denials[obs.Autoscalers[i].UID]
	}
}

// Write tries the actions until one is accepted, or the observation may no longer hold.
//
// A write that fails must not hold up the others, since one of them may resume an HPA.
// After a denial the next is tried at once. After any other answer the caller has to
// read again, and if the same write is still wanted then, it goes last.
func (w *Writer) Write(ctx context.Context, client *kube.Client, o Objects, actions []fsm.Action) (attempts []Attempt) {
	actions = slices.Clone(actions)
	slices.SortStableFunc(actions, func(a, b fsm.Action) int {
		return slices.Index(w.unanswered, a.String()) - slices.Index(w.unanswered, b.String())
	})
	w.unanswered = slices.DeleteFunc(w.unanswered, func(text string) bool {
		return !slices.ContainsFunc(actions, func(a fsm.Action) bool { return a.String() == text })
	})
	for _, action := range actions {
		limited, cancel := context.WithTimeout(ctx, writeTimeout)
		err := client.Apply(limited, o.Target(action.Object), action)
		cancel()
		attempts = append(attempts, Attempt{action, err})
		w.note(action, err)
		if !kube.Denied(err) {
			break
		}
	}
	return attempts
}

func (w *Writer) note(action fsm.Action, err error) {
	w.unanswered = slices.DeleteFunc(w.unanswered, func(text string) bool { return text == action.String() })
	switch {
	case err == nil:
		delete(w.denials, action.Object.UID)
	case kube.Denied(err) && action.Aim != nil:
		if w.denials == nil {
			w.denials = map[string]string{}
		}
		w.denials[action.Object.UID] = status.Clip(err.Error())
	case !kube.Denied(err) && !kube.Outdated(err):
		w.unanswered = append(w.unanswered, action.String())
	}
}

// After returns the state as it is after the attempt.
func (a Attempt) After(state fsm.State, now time.Time) fsm.State {
	switch {
	case a.Err == nil:
		return state.Did(a.Action, now)
	case kube.Denied(a.Err), kube.Outdated(a.Err):
		return state
	}
	return state.MayHaveDone(a.Action)
}

// Rescue returns the autoscalers of two slots, fresh from the API server, and the writes
// that give them back. It shares as little as it can with a pass, which may be at fault.
func Rescue(ctx context.Context, client *kube.Client, cache *kube.Cache, key Key, slots [2]string) (Objects, []fsm.Action, error) {
	o := Objects{Key: key}
	var autoscalers []fsm.Autoscaler
	for _, cached := range cache.AutoscalersOf(key.Namespace, slots[:]...) {
		h, err := client.Autoscaler(ctx, cached)
		if err != nil {
			return o, nil, err
		}
		if h != nil {
			o.HPAs, autoscalers = append(o.HPAs, h), append(autoscalers, autoscaler(h))
		}
	}
	var fuller string
	var most int32
	for _, name := range slots {
		if d := cache.Deployments.Get(key.Namespace, name); d != nil && min(d.Available, d.Replicas) > most {
			fuller, most = name, min(d.Available, d.Replicas)
		}
	}
	return o, fsm.Rescue(autoscalers, fuller), nil
}

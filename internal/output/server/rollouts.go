package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/output/status"
)

// rolloutList is the answer of /api/v1/rollouts. Its fields mean what they do in a status.List.
type rolloutList struct {
	Coordinator      string           `json:"coordinator"`
	Leader           bool             `json:"leader"`
	Revision         uint64           `json:"revision"`
	CatchingUp       bool             `json:"catchingUp,omitempty"`
	UnreachableSince time.Time        `json:"unreachableSince,omitzero"`
	Watches          []status.Scope   `json:"watches"`
	Rollouts         []status.Rollout `json:"rollouts"`
}

func (s Sources) rollouts(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	state := status.RolloutState(query.Get("state"))
	switch state {
	case "", status.Rolling, status.RolloutPaused, status.Stuck, status.Short:
	default:
		http.Error(w, "state must be rolling, paused, stuck or short", http.StatusBadRequest)
		return
	}
	if !s.awaitChange(w, r, longestWait) {
		return
	}
	list := s.Latest.List(status.Filter{Namespace: query.Get("namespace")})
	answer := rolloutList{list.Coordinator, list.Leader, list.Revision, list.CatchingUp, list.UnreachableSince, list.Watches, []status.Rollout{}}
	name, kind := query.Get("name"), query.Get("kind")
	for _, rollout := range list.Rollouts {
		if (name == "" || name == rollout.Name) && (kind == "" || strings.EqualFold(kind, rollout.Kind)) && (state == "" || state == rollout.State) {
			answer.Rollouts = append(answer.Rollouts, rollout)
		}
	}
	reply(w, answer)
}

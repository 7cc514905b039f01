// Package status is what Handover shows of itself: the types of the HTTP API,
// and the status from which the API and the metrics are served.
package status

import (
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// List is the answer of /api/v1/workloads.
type List struct {
	Coordinator string `json:"coordinator"`
	// Leader is false on a standby, which lists nothing.
	Leader bool `json:"leader"`
	// Revision changes whenever the list may have.
	Revision  uint64     `json:"revision"`
	Workloads []Workload `json:"workloads"`
	Findings  []Finding  `json:"findings"`
	// Rollouts are those that are not complete.
	Rollouts []Rollout `json:"rollouts,omitempty"`
	// StoreErrors has a line for each coordinator that cannot save now.
	StoreErrors []string `json:"storeErrors,omitempty"`
	// CatchingUp says that the leader has only just begun to look, so that what is not listed may still be wrong.
	CatchingUp bool `json:"catchingUp,omitempty"`
	// UnreachableSince is set while the API server does not answer, or with Unauthorized refuses the credentials.
	UnreachableSince time.Time `json:"unreachableSince,omitzero"`
	Unauthorized     bool      `json:"unauthorized,omitempty"`
	// Watches has one entry for each coordinator.
	Watches []Scope `json:"watches,omitempty"`
	// StandsBack says why a copy that could lead does not.
	StandsBack string `json:"standsBack,omitempty"`
}

// SourceProtection is the source of an autoscaler that is protected or paused by hand. Its target is its one slot.
const SourceProtection = "protection"

// SourceGuarded is the source of an ordinary Deployment that has steps or a rollback. It is its own one slot, and its Handover is from one ReplicaSet to another.
const SourceGuarded = "guarded"

// Workload is one workload.
type Workload struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Source    string        `json:"source"`
	Phase     machine.Phase `json:"phase"`
	Since     time.Time     `json:"since,omitzero"`
	Active    string        `json:"active,omitempty"`
	// Named is the slot that is declared active, or that the owner names.
	Named string `json:"named,omitempty"`
	// Rejected is the slot whose release was rolled back or aborted, and is not tried again unasked.
	Rejected string `json:"rejected,omitempty"`
	// RejectedVersion has the images of a guarded Deployment's template, while that is turned back.
	RejectedVersion string `json:"rejectedVersion,omitempty"`
	// Guard says in a sentence what is done for such a Deployment.
	Guard string `json:"guard,omitempty"`
	// Reviewing says that this slot has just got another template, which may be a new release.
	Reviewing bool `json:"reviewing,omitempty"`
	// Owner names the active slot.
	Owner string `json:"owner,omitempty"`
	// OwnerScales says that its operator would refill the new slot after an abort.
	OwnerScales bool `json:"ownerScales,omitempty"`
	// RollsBack says that a release which fails is turned back unasked.
	RollsBack bool `json:"rollsBack,omitempty"`
	// Service is switched between the slots.
	Service     string       `json:"service,omitempty"`
	Slots       []Slot       `json:"slots"`
	Autoscalers []Autoscaler `json:"autoscalers,omitempty"`
	Handover    *Handover    `json:"handover,omitempty"`
	Stall       *Stall       `json:"stall,omitempty"`
	Hold        string       `json:"hold,omitempty"`
	// Drift names the fields in which the slots' templates differ. A coordinator gives it only during a handover.
	Drift []string `json:"drift,omitempty"`
	// Forecast is of a handover to the idle slot. There is none while replicas move.
	Forecast *handover.Forecast `json:"forecast,omitempty"`
	// Queued is the slot that gets the replicas once another handover has made room.
	Queued string `json:"queued,omitempty"`
	// Protection says in a sentence what a protection, or a pause by hand, is doing.
	Protection string `json:"protection,omitempty"`
	// Kind is that of a protection's target, or of a guarded Deployment.
	Kind  string `json:"kind,omitempty"`
	Pause *Pause `json:"pause,omitempty"`
	// Error is why the last read or write failed. It is being tried again.
	Error string `json:"error,omitempty"`
	// Would lists what a dry run would do next.
	Would        []string       `json:"would,omitempty"`
	LastProgress time.Time      `json:"lastProgress,omitzero"`
	PausedSince  time.Time      `json:"pausedSince,omitzero"`
	Last         *record.Ending `json:"last,omitempty"`
	// Pair names the workload in whose row a protection is shown, if its target is a slot.
	Pair string `json:"-"`
	// Handovers and Statements are served as part of its History.
	Handovers  []record.Ending    `json:"-"`
	Statements []record.Statement `json:"-"`
	// Findings are listed once, in List.
	Findings []Finding `json:"-"`
	// dated are the findings with their ages.
	dated []Finding
}

// Moved says that a handover has nothing left to move. It only settles, or its new pods have failed since.
func (w *Workload) Moved() bool {
	if w.Handover == nil || w.Stall == nil {
		return w.Handover != nil && w.Phase == machine.Settling
	}
	emptied := func(s Slot) bool { return s.Name == w.Handover.From && s.Desired == 0 }
	return w.Stall.Reason == machine.PodsNotReady && !w.Handover.Back && slices.ContainsFunc(w.Slots, emptied)
}

// Slot is one of a workload's Deployments.
type Slot struct {
	Name        string   `json:"name"`
	Missing     bool     `json:"missing,omitempty"`
	Desired     int32    `json:"desired"`
	Ready       int32    `json:"ready"`
	Available   int32    `json:"available"`
	Terminating int32    `json:"terminating"`
	Images      []string `json:"images,omitempty"`
	// Traffic says that the switched Service selects the slot.
	Traffic bool `json:"traffic,omitempty"`
	// Generation is that of the Deployment as the coordinator last saw it.
	Generation int64 `json:"generation,omitempty"`
}

// Autoscaler is one of a workload's HPAs.
type Autoscaler struct {
	Kind string `json:"kind"`
	// ScaleUpOnly says that it is paused, and that the handover follows a rise in load in its place.
	ScaleUpOnly bool   `json:"scaleUpOnly,omitempty"`
	Name        string `json:"name"`
	Target      string `json:"target"`
	Paused      bool   `json:"paused"`
	MinReplicas int32  `json:"minReplicas"`
	MaxReplicas int32  `json:"maxReplicas"`
	// Protection is the phase of its protection or its pause by hand, if it has one.
	Protection machine.Phase `json:"protection,omitempty"`
}

// Mode is paused, scale-up-only or live.
func (a Autoscaler) Mode() string {
	switch {
	case a.ScaleUpOnly:
		return "scale-up-only"
	case a.Paused:
		return "paused"
	}
	return "live"
}

// Handover is a handover in flight.
type Handover struct {
	From    string    `json:"from"`
	To      string    `json:"to"`
	N       int32     `json:"n"`
	Started time.Time `json:"started"`
	// Back says that the replicas are returning to where they came from.
	Back bool `json:"back,omitempty"`
	// Outcome is how it ends if it goes on as it is.
	Outcome record.Outcome `json:"outcome,omitempty"`
	// Held says why it keeps the autoscaler paused, and until when.
	Held string `json:"held,omitempty"`
	// Cause is that of its last stall, and Detail the message.
	Cause  string `json:"cause,omitempty"`
	Detail string `json:"detail,omitempty"`
	// MinAvailable is how many available pods the slots should have between them now.
	MinAvailable int32 `json:"minAvailable"`
	// Retrying says that it stalled, and a new try has got no further yet.
	Retrying bool `json:"retrying,omitempty"`
	// WarmUpEnds is set while the new slot is full, and its autoscaler waits for the pods to warm up.
	WarmUpEnds time.Time `json:"warmUpEnds,omitzero"`
	// SettleEnds is set while all replicas have moved, and the autoscaler keeps a minimum of N.
	SettleEnds time.Time `json:"settleEnds,omitzero"`
	// StepNumber counts from 1, and Step says what that step waits for. Next is
	// the command that approves it.
	StepNumber int32  `json:"stepNumber,omitempty"`
	Step       string `json:"step,omitempty"`
	Next       string `json:"next,omitempty"`
}

// Stall is why a handover does not go on.
type Stall struct {
	Reason machine.Reason `json:"reason"`
	// Cause is what is wrong with the pods, as for a rollout.
	Cause   string    `json:"cause,omitempty"`
	Message string    `json:"message"`
	Next    string    `json:"next"`
	Since   time.Time `json:"since,omitzero"`
}

// Finding is a fault of one object.
type Finding struct {
	Finding   string `json:"finding"`
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Workload  string `json:"workload,omitempty"`
	Message   string `json:"message"`
	Writer    string `json:"writer,omitempty"`
	Cure      string `json:"cure"`
	// Since is when this leader first saw it.
	Since time.Time `json:"since,omitzero"`
}

// History is the answer of /api/v1/workloads/NAMESPACE/NAME/history, oldest first.
type History struct {
	// Handovers are the last few that ended. They are kept in the cluster.
	Handovers []record.Ending `json:"handovers,omitempty"`
	// Statements say who asked for what, in the callers' own words. They are kept in the cluster too.
	Statements  []record.Statement   `json:"statements,omitempty"`
	Transitions []machine.Transition `json:"transitions"`
}

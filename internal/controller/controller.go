// Package controller is the seam between the coordinator and the controllers
// that run beside its handovers, such as the one of the guards.
//
// A new controller is a package with a function of the type [New], and one line
// in coordinator/controllers.go.
package controller

import (
	"context"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/metrics"
	"github.com/handover-dev/handover/internal/output/status"
)

// New makes a controller that lives until ctx ends. The caches are still empty.
type New func(ctx context.Context, host Host) Controller

// Controller has its own queue and workers, so that no handover waits for it.
type Controller interface {
	// Handlers hear of changes in the caches, on a standby too. They must not
	// block, and those that are not needed are nil.
	Handlers() kubecache.Handlers
	// Run is called once, when the caches are filled. It returns when the controller's life ends.
	Run()
	// WakeAll says that anything may have changed: the leader, the config or a served kind.
	WakeAll()
}

// Host is what the coordinator lends to a controller.
type Host struct {
	// Client refuses writes on a standby and in a dry run.
	Client  *kube.Client
	Cache   *kubecache.Cache
	Catalog *workload.Catalog
	// Shard matches the labels of the objects that are this coordinator's.
	Shard    labels.Selector
	Troubles *Troubles
	// Latest is emptied at each change of leader. Status, the page and the gauges are served from it.
	Latest  *status.Latest
	Metrics *metrics.Metrics
	Log     zerolog.Logger
	DryRun  bool
	// Event leaves a Kubernetes Event on an object, in the background.
	Event func(*corev1.ObjectReference, machine.Note)
	// Denied hears of each read that fails for want of a right.
	Denied func(resource string)
	// WhileLeading calls work unless this copy is a standby. Each term of leadership has
	// one context, which ends with it. The Lease is not given up before work returns.
	WhileLeading func(work func(term context.Context))
}

// LogAbout begins a line of the log about an object.
func (h Host) LogAbout(level zerolog.Level, object *corev1.ObjectReference) *zerolog.Event {
	return h.Log.WithLevel(level).Str("namespace", object.Namespace).Str("kind", object.Kind).Str("name", object.Name)
}

// Tell logs a note and, unless this is a dry run, leaves it on the object as an Event.
func (h Host) Tell(object *corev1.ObjectReference, note machine.Note) {
	h.LogAbout(LevelOf(note), object).Str("reason", note.Reason).Msg(note.Message)
	if !h.DryRun {
		h.Event(object, note)
	}
}

// LevelOf is the level at which a note is logged.
func LevelOf(note machine.Note) zerolog.Level {
	if note.Warning {
		return zerolog.WarnLevel
	}
	return zerolog.InfoLevel
}

package coordinator

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// events sends Kubernetes Events in the background.
type events struct {
	broadcaster record.EventBroadcaster
	recorder    record.EventRecorder
}

func newEvents(client *kube.Client, component string) *events {
	// The stock filter allows an object one Event in five minutes after a burst,
	// whatever it says. Counting by reason keeps chatter from hiding a stall.
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
		QPS:         1.0 / 60,
		SpamKeyFunc: func(event *corev1.Event) string { return string(event.InvolvedObject.UID) + event.Reason },
	}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.Typed.CoreV1().Events("")})
	return &events{broadcaster, broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: component})}
}

func (e *events) onSlot(slot *kube.Deployment, note machine.Note) {
	e.on(&corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: slot.Namespace, Name: slot.Name, UID: types.UID(slot.UID)}, note)
}

func (e *events) on(object *corev1.ObjectReference, note machine.Note) {
	kind := corev1.EventTypeNormal
	if note.Warning {
		kind = corev1.EventTypeWarning
	}
	e.recorder.Event(object, kind, note.Reason, plaintext.Printable(note.Message))
}

func (e *events) stop() { e.broadcaster.Shutdown() }

package kube

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The reasons of the Events that say what no status does.
const (
	// The kubelet's, and for attaching the controller manager's.
	EventPulling      = "Pulling"
	EventFailed       = "Failed"
	EventFailedMount  = "FailedMount"
	EventFailedAttach = "FailedAttachVolume"
	EventFailedMap    = "FailedMapVolume"
	EventUnhealthy    = "Unhealthy"
	// EventFailedCreate is on a StatefulSet, which has no condition for it.
	EventFailedCreate = "FailedCreate"
	// The cluster autoscaler's.
	EventScaleUp   = "TriggeredScaleUp"
	EventNoScaleUp = "NotTriggerScaleUp"
	// EventNominated is Karpenter's.
	EventNominated = "Nominated"
)

var usefulEvents = []string{
	EventPulling, EventFailed, EventFailedMount, EventFailedAttach, EventFailedMap, EventUnhealthy, EventFailedCreate, EventScaleUp, EventNoScaleUp, EventNominated,
}

// notRoutine spares us most Events. A field selector cannot list the ones to send.
const notRoutine = "reason!=Scheduled,reason!=Pulled,reason!=Created,reason!=Started,reason!=Killing," +
	"reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=ScalingReplicaSet"

// Event is what Handover keeps of one.
type Event struct {
	Meta
	// About is the UID of its object, and Container the part of a pod that it names, if any.
	About, Container string
	Failure
	First, Last time.Time
}

func trimEvent(e *corev1.Event) *Event {
	if kind := e.InvolvedObject.Kind; kind != "Pod" && kind != StatefulSetKind.Kind || !slices.Contains(usefulEvents, e.Reason) {
		return nil
	}
	trimmed := &Event{Meta: metaOf(e), About: string(e.InvolvedObject.UID), Failure: said(e.Reason, e.Message), First: e.FirstTimestamp.Time, Last: e.LastTimestamp.Time}
	if _, name, found := strings.Cut(e.InvolvedObject.FieldPath, "{"); found {
		trimmed.Container = intern(strings.TrimSuffix(name, "}"))
	}
	// The newer Events API has other fields for the times.
	if trimmed.First.IsZero() {
		trimmed.First, trimmed.Last = e.EventTime.Time, e.EventTime.Time
	}
	if e.Series != nil {
		trimmed.Last = e.Series.LastObservedTime.Time
	}
	return trimmed
}

// Events is the source of the Events that may explain a rollout.
func (c *Client) Events() Source[*Event] {
	return sourceOf(c, "events", c.Typed.CoreV1().Events, trimEvent, func(options *metav1.ListOptions) { options.FieldSelector = notRoutine })
}

// LastScaleUp is when the cluster autoscaler last said that it adds a node, or zero.
func LastScaleUp(events []*Event) (last time.Time) {
	for _, e := range events {
		if e.Reason == EventScaleUp && e.Last.After(last) {
			last = e.Last
		}
	}
	return last
}

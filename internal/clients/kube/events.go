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
	EventBackOff      = "BackOff"
	EventKilling      = "Killing"
	EventPostStart    = "FailedPostStartHook"
	EventSandbox      = "FailedCreatePodSandBox"
	EventNetwork      = "NetworkNotReady"
	EventDevices      = "FailedPrepareDynamicResources"
	EventPodContainer = "FailedCreatePodContainer"
	// These are on the owner of a pod. Only a Deployment has a condition for the first, and keeps the failed pods that the others tell of.
	EventFailedCreate        = "FailedCreate"
	EventFailedDaemonPod     = "FailedDaemonPod"
	EventRecreatingFailedPod = "RecreatingFailedPod"
	// The cluster autoscaler's.
	EventScaleUp   = "TriggeredScaleUp"
	EventNoScaleUp = "NotTriggerScaleUp"
	// EventNominated is Karpenter's.
	EventNominated = "Nominated"
)

// isUseful keeps all warnings about a pod, since the last may be all that explains it.
func isUseful(e *corev1.Event) bool {
	if e.InvolvedObject.Kind != "Pod" {
		return e.InvolvedObject.Kind != "ReplicaSet" && slices.Contains([]string{EventFailedCreate, EventFailedDaemonPod, EventRecreatingFailedPod}, e.Reason)
	}
	if e.Reason == EventKilling {
		return !strings.HasPrefix(e.Message, "Stopping container")
	}
	return e.Type == corev1.EventTypeWarning || slices.Contains([]string{EventPulling, EventScaleUp, EventNoScaleUp, EventNominated}, e.Reason)
}

// notRoutine spares us most Events. A field selector cannot list the ones to send.
const notRoutine = "reason!=Scheduled,reason!=Pulled,reason!=Created,reason!=Started," +
	"reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=ScalingReplicaSet"

// Event is what Handover keeps of one.
type Event struct {
	Meta
	// About is the UID of its object, and Container the part of a pod that it names, if any.
	About, Container string
	// Subject is the name of its object, which may be gone.
	Subject string
	Failure
	Warning     bool
	Count       int32
	First, Last time.Time
}

func trimEvent(e *corev1.Event) *Event {
	if !isUseful(e) {
		return nil
	}
	trimmed := &Event{
		Meta: metaOf(e), About: string(e.InvolvedObject.UID), Subject: e.InvolvedObject.Name, Failure: said(e.Reason, e.Message),
		Warning: e.Type == corev1.EventTypeWarning, Count: max(1, e.Count), First: e.FirstTimestamp.Time, Last: e.LastTimestamp.Time,
	}
	if _, name, found := strings.Cut(e.InvolvedObject.FieldPath, "{"); found {
		trimmed.Container = intern(strings.TrimSuffix(name, "}"))
	}
	// The newer Events API has other fields for the times.
	if trimmed.First.IsZero() {
		trimmed.First, trimmed.Last = e.EventTime.Time, e.EventTime.Time
	}
	if e.Series != nil {
		trimmed.Last, trimmed.Count = e.Series.LastObservedTime.Time, e.Series.Count
	}
	// Its writer's clock is ahead.
	if skew := trimmed.First.Sub(e.CreationTimestamp.Time); skew >= leastSkew && !e.CreationTimestamp.IsZero() {
		trimmed.First, trimmed.Last = trimmed.First.Add(-skew), trimmed.Last.Add(-skew)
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

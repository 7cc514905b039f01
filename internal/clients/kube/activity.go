package kube

import (
	"hash/maphash"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// Activity is what guards need to know of an HPA besides its spec.
type Activity struct {
	// Stamp changes with the spec, the labels and other people's annotations, and
	// not with the status. It is comparable within one process.
	Stamp uint64
	// Editor is the field manager that last wrote anything but the status.
	Editor string
	Report
}

// Report is what the HPA controller last said.
type Report struct {
	Current, Desired int32
	// AtFloor says that it has metrics, and would go below the minimum if it could.
	AtFloor bool
	// AtMaximum says that it has metrics, and would go above the maximum if it could.
	AtMaximum bool
	// Failure is why it cannot work out or set a count.
	Failure Failure
	// Since is when Failure or AtMaximum began.
	Since time.Time
}

// Failure is a condition of an HPA that is false.
type Failure struct{ Reason, Message string }

var stampSeed = maphash.MakeSeed()

func activityOf(h *autoscalingv2.HorizontalPodAutoscaler) Activity {
	spec, _ := h.Spec.Marshal() // generated code that cannot fail
	a := Activity{Stamp: maphash.Bytes(stampSeed, spec), Report: Report{Current: h.Status.CurrentReplicas, Desired: h.Status.DesiredReplicas}}
	for _, set := range []map[string]string{h.Labels, h.Annotations} {
		for key, value := range set {
			if !keys.IsOurs(key) {
				a.Stamp += maphash.Comparable(stampSeed, [2]string{key, value})
			}
		}
	}
	var latest *metav1.Time
	for _, entry := range h.ManagedFields {
		if entry.Subresource == "" && !entry.Time.Before(latest) {
			a.Editor, latest = intern(entry.Manager), entry.Time
		}
	}
	var active, limited bool
	var capped *metav1.Time
	for _, c := range h.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			active = active || c.Type == autoscalingv2.ScalingActive
			limited = limited || c.Type == autoscalingv2.ScalingLimited && c.Reason == "TooFewReplicas"
			if c.Type == autoscalingv2.ScalingLimited && c.Reason == "TooManyReplicas" {
				capped = &c.LastTransitionTime
			}
		}
	}
	a.AtFloor = active && limited
	a.Failure, a.Since = failureOf(h.Status.Conditions)
	if active && capped != nil && a.Failure.Reason == "" {
		// The condition keeps its time when only its reason changes, as from TooFewReplicas.
		if capped.Before(h.Status.LastScaleTime) {
			capped = h.Status.LastScaleTime
		}
		a.AtMaximum, a.Since = true, capped.UTC()
	}
	return a
}

// failureOf puts AbleToScale first: while that is false, the others are left as they were.
func failureOf(conditions []autoscalingv2.HorizontalPodAutoscalerCondition) (Failure, time.Time) {
	for _, kind := range []autoscalingv2.HorizontalPodAutoscalerConditionType{autoscalingv2.AbleToScale, autoscalingv2.ScalingActive} {
		for _, c := range conditions {
			if c.Type == kind && c.Status == corev1.ConditionFalse && c.Reason != "ScalingDisabled" {
				return Failure{intern(c.Reason), intern(c.Message)}, c.LastTransitionTime.UTC()
			}
		}
	}
	return Failure{}, time.Time{}
}

// ReportsOnAPause says that the HPA's failure is about a target of ours, which it may no longer have.
func (h *HPA) ReportsOnAPause() bool {
	_, paused := record.SlotOf(h.Activity.Failure.Message)
	return paused
}

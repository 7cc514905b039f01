package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// PodReport is what a pod says of itself.
type PodReport struct {
	Meta
	// Owner is the [OwnerKey] of its Deployment or StatefulSet.
	Owner string
	// Revision is its ReplicaSet, or its StatefulSet's revision.
	Revision string
	// Images is sorted, with a space between each two.
	Images  string
	Created time.Time
	Ready   bool
	// ReadyChanged is when it last turned ready, or not ready.
	ReadyChanged time.Time
	// Unprobed says that a container has no readiness probe, so that it is ready as soon as it has started.
	Unprobed bool
	// Detail is nil for a pod that is ready, stays, and has had no restart.
	Detail *PodDetail
}

// Terminating says that it has been deleted.
func (p *PodReport) Terminating() bool { return p.Detail != nil && !p.Detail.GraceEnds.IsZero() }

// PodDetail is what may explain a pod that does not come, or does not go.
type PodDetail struct {
	// GraceEnds is set on a terminating pod.
	GraceEnds  time.Time
	Finalizers string

	Node string
	// Unscheduled is the scheduler's word on a pod that it has not placed.
	Unscheduled      Failure
	UnscheduledSince time.Time
	// Nominated says that the scheduler is clearing a node for it.
	Nominated bool
	// Solitary says that it may not run beside a pod with its own labels.
	Solitary bool

	Started, Initialized time.Time
	// Containers has those that are not ready or have restarted, in the order of their start.
	Containers []ContainerReport
	// ShutGate is a readiness gate that alone keeps it from being ready, since ContainersReady.
	ShutGate        Failure
	ContainersReady time.Time
}

// ContainerReport is the status of one container.
type ContainerReport struct {
	Name, MemoryLimit string
	// Init is false for a sidecar, which is expected to keep running.
	Init, Ready bool
	Restarts    int32
	Waiting     Failure
	// Running is when it started, if it runs.
	Running time.Time
	// Exit is the end of its latest run that has ended.
	Exit Exit
}

// Exit is how a container's run ended.
type Exit struct {
	Failure
	Code           int32
	Started, Ended time.Time
}

// OwnerKey tells a Deployment from a StatefulSet of the same name.
func OwnerKey(kind, name string) string { return kind + "/" + name }

// trimPodReport gives no owner to the pods of other kinds, nor to those that have ended and are in nobody's way.
func trimPodReport(p *corev1.Pod) *PodReport {
	r := &PodReport{Meta: metaOf(p), Images: intern(strings.Join(ImagesOf(&p.Spec), " ")), Created: p.CreationTimestamp.Time}
	switch owner := metav1.GetControllerOfNoCopy(p); {
	case owner == nil:
	case owner.Kind == StatefulSetKind.Kind:
		r.Owner, r.Revision = OwnerKey(owner.Kind, owner.Name), p.Labels[appsv1.StatefulSetRevisionLabel]
	case owner.Kind == "ReplicaSet":
		r.Owner, r.Revision = OwnerKey(DeploymentKind.Kind, strings.TrimSuffix(owner.Name, "-"+p.Labels[appsv1.DefaultDeploymentUniqueLabelKey])), owner.Name
	}
	if ended := p.Status.Phase == corev1.PodFailed || p.Status.Phase == corev1.PodSucceeded; r.Owner == "" || ended && p.DeletionTimestamp == nil {
		return &PodReport{Meta: r.Meta}
	}
	r.Owner, r.Revision = intern(r.Owner), intern(r.Revision)
	r.Unprobed = slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe == nil })
	ready := conditionOf(p, corev1.PodReady)
	r.Ready, r.ReadyChanged = ready.Status == corev1.ConditionTrue && p.DeletionTimestamp == nil, ready.LastTransitionTime.Time
	containers := append(containerReports(p.Spec.InitContainers, p.Status.InitContainerStatuses, true), containerReports(p.Spec.Containers, p.Status.ContainerStatuses, false)...)
	if !r.Ready || len(containers) > 0 {
		r.Detail = detailOf(p)
		r.Detail.Containers = containers
	}
	return r
}

func conditionOf(p *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range p.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// said bounds another program's words.
func said(reason, message string) Failure {
	return Failure{Reason: intern(plaintext.Clip(reason)), Message: intern(plaintext.Clip(message))}
}

func detailOf(p *corev1.Pod) *PodDetail {
	d := &PodDetail{Node: intern(p.Spec.NodeName), Nominated: p.Status.NominatedNodeName != ""}
	if p.DeletionTimestamp != nil {
		d.GraceEnds, d.Finalizers = p.DeletionTimestamp.Time, plaintext.Clip(strings.Join(p.Finalizers, ", "))
	}
	if c := conditionOf(p, corev1.PodScheduled); c.Status == corev1.ConditionFalse && d.Node == "" {
		d.Unscheduled, d.UnscheduledSince, d.Solitary = said(c.Reason, c.Message), c.LastTransitionTime.Time, solitary(&p.Spec, p.Labels)
	}
	if p.Status.StartTime != nil {
		d.Started = p.Status.StartTime.Time
	}
	if c := conditionOf(p, corev1.PodInitialized); c.Status == corev1.ConditionTrue {
		d.Initialized = c.LastTransitionTime.Time
	}
	if c := conditionOf(p, corev1.ContainersReady); c.Status == corev1.ConditionTrue {
		d.ContainersReady = c.LastTransitionTime.Time
		for _, gate := range p.Spec.ReadinessGates {
			if c := conditionOf(p, gate.ConditionType); c.Status != corev1.ConditionTrue {
				d.ShutGate = said(string(gate.ConditionType), cmp.Or(c.Message, c.Reason))
				break
			}
		}
	}
	return d
}

func solitary(pod *corev1.PodSpec, own labels.Set) bool {
	if pod.Affinity == nil || pod.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		// With this key, a pod minds only those of its own template.
		return err == nil && selector.Matches(own) && !slices.Contains(term.MatchLabelKeys, appsv1.DefaultDeploymentUniqueLabelKey)
	})
}

func containerReports(specs []corev1.Container, statuses []corev1.ContainerStatus, init bool) (reports []ContainerReport) {
	for i := range specs {
		spec := &specs[i]
		at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name })
		if at < 0 {
			continue
		}
		s := &statuses[at]
		r := ContainerReport{Name: intern(s.Name), Init: init && ptr.Deref(spec.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways, Ready: s.Ready, Restarts: s.RestartCount}
		if done := r.Init && s.State.Terminated != nil && s.State.Terminated.ExitCode == 0; done || s.Ready && s.RestartCount == 0 {
			continue
		}
		if limit, ok := spec.Resources.Limits[corev1.ResourceMemory]; ok {
			r.MemoryLimit = intern(limit.String())
		}
		if waiting := s.State.Waiting; waiting != nil {
			r.Waiting = said(waiting.Reason, waiting.Message)
		}
		if running := s.State.Running; running != nil {
			r.Running = running.StartedAt.Time
		}
		if exit := cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated); exit != nil {
			r.Exit = Exit{Failure: said(exit.Reason, exit.Message), Code: exit.ExitCode, Started: exit.StartedAt.Time, Ended: exit.FinishedAt.Time}
		}
		reports = append(reports, r)
	}
	return reports
}

// PodReports is the source of the pods that a selector matches.
func (c *Client) PodReports(selector string) Source[*PodReport] {
	return sourceOf(c, "pods", c.Typed.CoreV1().Pods, trimPodReport, func(options *metav1.ListOptions) { options.LabelSelector = selector })
}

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
	// Phase is empty if only the pod's metadata was read. Reason is why it has ended, such as Evicted.
	Phase  corev1.PodPhase
	Reason string
	// Detail is nil for a pod that is ready, stays, and has had no restart, and for a leftover.
	Detail *PodDetail
}

// Terminating says that it has been deleted.
func (p *PodReport) Terminating() bool { return p.Detail != nil && !p.Detail.GraceEnds.IsZero() }

// Ended says that the pod will run no more.
func (p *PodReport) Ended() bool {
	return p.Phase == corev1.PodFailed || p.Phase == corev1.PodSucceeded
}

// Leftover says that the pod has ended and is not being deleted. Kubernetes keeps such pods,
// often by the thousand. They take up no room and hold up no rollout.
func (p *PodReport) Leftover() bool { return p.Ended() && !p.Terminating() }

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

// longestStem is how much of a Deployment's name is sure to be left in the names of its ReplicaSets.
const longestStem = 242

// OwnerKey tells a Deployment from a StatefulSet of the same name.
func OwnerKey(kind, name string) string { return kind + "/" + name[:min(len(name), longestStem)] }

// ownedPod has only what a pod's metadata says of its place. It goes by the name of
// the controller, since selectors may overlap.
func ownedPod(p metav1.Object) *PodReport {
	r := &PodReport{Meta: metaOf(p)}
	switch owner := metav1.GetControllerOfNoCopy(p); {
	case owner == nil:
	case owner.Kind == StatefulSetKind.Kind:
		r.Owner, r.Revision = OwnerKey(owner.Kind, owner.Name), p.GetLabels()[appsv1.StatefulSetRevisionLabel]
	case owner.Kind == "ReplicaSet":
		r.Owner, r.Revision = OwnerKey(DeploymentKind.Kind, strings.TrimSuffix(owner.Name, "-"+p.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey])), owner.Name
	}
	r.Owner, r.Revision = intern(r.Owner), intern(r.Revision)
	return r
}

// trimPodReport keeps next to nothing of a leftover, or of a pod of another kind of owner.
func trimPodReport(p *corev1.Pod) *PodReport {
	r := ownedPod(p)
	r.Phase, r.Reason = corev1.PodPhase(intern(string(p.Status.Phase))), intern(p.Status.Reason)
	if r.Owner == "" || r.Ended() && p.DeletionTimestamp == nil {
		r.UID = ""
		return r
	}
	r.Images, r.Created = intern(strings.Join(ImagesOf(&p.Spec), " ")), p.CreationTimestamp.Time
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

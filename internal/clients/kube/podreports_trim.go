package kube

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	extensionsv1beta1 "k8s.io/api/extensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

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
	case owner.Kind == DaemonSetKind.Kind:
		r.Owner, r.Revision = OwnerKey(owner.Kind, owner.Name), p.GetLabels()[extensionsv1beta1.DaemonSetTemplateGenerationKey]
	case owner.Kind == JobKind.Kind:
		r.Owner, r.Revision = OwnerKey(owner.Kind, owner.Name), string(owner.UID)
	case owner.Kind == "ReplicaSet":
		r.Owner, r.Revision = OwnerKey(DeploymentKind.Kind, strings.TrimSuffix(owner.Name, "-"+p.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey])), owner.Name
	}
	r.Owner, r.Revision = intern(r.Owner), intern(r.Revision)
	return r
}

// trimPodReport keeps next to nothing of a leftover, or of a pod of another kind of owner.
func trimPodReport(p *corev1.Pod) *PodReport {
	r := ownedPod(p)
	r.Phase, r.Failure, r.Created = corev1.PodPhase(intern(string(p.Status.Phase))), said(p.Status.Reason, p.Status.Message), p.CreationTimestamp.Time
	p = withServerClock(p)
	if leftover := r.Ended() && p.DeletionTimestamp == nil; r.Owner == "" || leftover {
		r.UID, r.ReadyChanged = "", latestStatusTime(&p.Status)
		if leftover && r.Phase == corev1.PodFailed && strings.HasPrefix(r.Owner, JobKind.Kind+"/") {
			r.Detail = &PodDetail{Containers: containersOf(p)}
		}
		return r
	}
	r.Images = intern(strings.Join(ImagesOf(&p.Spec), " "))
	r.Unprobed = slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe == nil })
	ready := conditionOf(p, corev1.PodReady)
	r.Ready, r.ReadyChanged = ready.Status == corev1.ConditionTrue && p.DeletionTimestamp == nil, ready.LastTransitionTime.Time
	containers := containersOf(p)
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
	d := &PodDetail{Node: intern(p.Spec.NodeName), WantedNode: wantedNode(&p.Spec), Claims: claimsOf(p), Nominated: p.Status.NominatedNodeName != ""}
	d.HasSandbox = conditionOf(p, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue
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

func wantedNode(pod *corev1.PodSpec) string {
	if a := pod.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			if fields := term.MatchFields; len(fields) == 1 && fields[0].Operator == corev1.NodeSelectorOpIn && len(fields[0].Values) == 1 {
				return fields[0].Values[0]
			}
		}
	}
	return ""
}

func claimsOf(p *corev1.Pod) string {
	var names []string
	for _, v := range p.Spec.Volumes {
		switch {
		case v.Ephemeral != nil:
			names = append(names, p.Name+"-"+v.Name)
		// The API server does not check this name, and it goes into a command.
		case v.PersistentVolumeClaim != nil && len(validation.IsDNS1123Subdomain(v.PersistentVolumeClaim.ClaimName)) == 0:
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return intern(strings.Join(names, " "))
}

func containersOf(p *corev1.Pod) []ContainerReport {
	return append(containerReports(p.Spec.InitContainers, p.Status.InitContainerStatuses, true), containerReports(p.Spec.Containers, p.Status.ContainerStatuses, false)...)
}

func containerReports(specs []corev1.Container, statuses []corev1.ContainerStatus, init bool) (reports []ContainerReport) {
	for i := range specs {
		spec := &specs[i]
		at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name })
		if at < 0 {
			continue
		}
		s := &statuses[at]
		r := ContainerReport{Name: intern(s.Name), Init: init && ptr.Deref(spec.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways, Ready: s.Ready, Stopped: s.State.Terminated != nil, Restarts: s.RestartCount}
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
		} else if r.Restarts > 0 && !r.Running.IsZero() {
			r.Exit = Exit{Code: UnknownExit, Ended: r.Running}
		}
		reports = append(reports, r)
	}
	return reports
}

package kube

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/keys"
)

const (
	annotationRevision = "deployment.kubernetes.io/revision"
	// annotationEarlierRevisions is set on a ReplicaSet when it becomes the current one again.
	annotationEarlierRevisions = "deployment.kubernetes.io/revision-history"
	labelVersion               = "app.kubernetes.io/version"
)

// TrimDeployment cuts a Deployment down.
func TrimDeployment(d *appsv1.Deployment) *Deployment {
	trimmed := &Deployment{
		Meta: metaOf(d), Labels: LabelsOf(d.Labels), Annotations: ownAnnotations(d), Controller: controllerOf(d),
		Generation: d.Generation, Revision: RevisionNumber(d), ParkerMark: hasParkerMark(d),
		Replicas: ptr.Deref(d.Spec.Replicas, 1), Paused: d.Spec.Paused,
		Selector: metav1.FormatLabelSelector(d.Spec.Selector), PodLabels: LabelsOf(d.Spec.Template.Labels),
		Images: ImagesOf(&d.Spec.Template.Spec), Template: Fingerprint(&d.Spec.Template), Pace: paceOf(d),
		Observed: d.Status.ObservedGeneration >= d.Generation,
		Current:  d.Status.Replicas, Updated: d.Status.UpdatedReplicas, Ready: d.Status.ReadyReplicas, Available: d.Status.AvailableReplicas,
	}
	trimmed.PodVersion, trimmed.Strategy = versionOf(&d.Spec.Template, trimmed.Template), strategyOf(d)
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			trimmed.Refusal = c.Message
		}
	}
	if mayBeGuarded(trimmed.Annotations) {
		trimmed.Steering = SteeringOf(d)
	}
	var setByUs bool
	for _, entry := range d.ManagedFields {
		ours := entry.Manager == FieldManager
		trimmed.Ours = trimmed.Ours || ours
		if fieldsOf(entry).under("spec").has("replicas") {
			setByUs, trimmed.Writer = setByUs || ours, intern(entry.Manager)
			trimmed.ViaScale = entry.Subresource == "scale"
		}
	}
	if setByUs {
		trimmed.Writer = ""
	}
	return trimmed
}

// TrimHPA cuts a HorizontalPodAutoscaler down.
func TrimHPA(h *autoscalingv2.HorizontalPodAutoscaler) *HPA {
	trimmed := &HPA{Meta: metaOf(h), Annotations: ownAnnotations(h), Controller: controllerOf(h), Spec: h.Spec, Declared: declaredMark(h)}
	for _, c := range h.Status.Conditions {
		trimmed.MarkStands = trimmed.MarkStands || c.Message == MarkMessage
		if c.Type == autoscalingv2.ScaledToZero {
			trimmed.ScaledToZero = c.Status == corev1.ConditionTrue
		}
	}
	trimmed.ParkerMark = hasParkerAnnotation(h)
	trimmed.readOwnership(h.ManagedFields, "minReplicas", "maxReplicas", "behavior")
	// KEDA copies a ScaledObject's annotations, our record among them.
	if trimmed.Activity = activityOf(h); trimmed.OfKeda() {
		trimmed.Annotations, trimmed.KedaVersion = nil, intern(h.Labels[labelVersion])
	}
	return trimmed
}

func trimReplicaSet(r *metav1.PartialObjectMetadata) *ReplicaSet {
	trimmed := &ReplicaSet{Meta: metaOf(r), Revision: RevisionNumber(r), Created: r.CreationTimestamp.Time, Scaled: r.Generation > 1}
	trimmed.UID, trimmed.Reused = "", IsReused(r)
	if owner := controllerOf(r); owner != nil && owner.Kind == "Deployment" {
		trimmed.Deployment = owner.Name
	}
	return trimmed
}

// IsReused says that a ReplicaSet's Deployment has come back to it from a later one.
func IsReused(set metav1.Object) bool { return set.GetAnnotations()[annotationEarlierRevisions] != "" }

// SizedFor is the count that a ReplicaSet's Deployment had when its controller last scaled it, or 0.
func SizedFor(set metav1.Object) int32 {
	count, _ := strconv.ParseInt(set.GetAnnotations()["deployment.kubernetes.io/desired-replicas"], 10, 32) // the controller passes over what is no number
	return int32(count)
}

func trimService(s *corev1.Service) *Service {
	trimmed := &Service{Meta: metaOf(s), Selector: LabelsOf(s.Spec.Selector)}
	for _, entry := range s.ManagedFields {
		if entry.Manager == FieldManager {
			trimmed.Ours = true
		} else if fieldsOf(entry).under("spec").has("selector") {
			trimmed.Writer = intern(entry.Manager)
		}
	}
	return trimmed
}

// trimCustom cuts a custom resource down. It changes its argument.
func trimCustom(u *unstructured.Unstructured) *Custom {
	u.SetManagedFields(nil)
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	text, _ := u.MarshalJSON() // it was JSON a moment ago
	return &Custom{Meta: metaOf(u), Labels: u.GetLabels(), Annotations: u.GetAnnotations(), Deleting: u.GetDeletionTimestamp() != nil, JSON: text}
}

func ownAnnotations(object metav1.Object) map[string]string {
	var own map[string]string
	for key, value := range object.GetAnnotations() {
		if keys.IsOurs(key) {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = value
		}
	}
	return own
}

func controllerOf(object metav1.Object) *Ref {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return nil
	}
	return &Ref{intern(owner.APIVersion), intern(owner.Kind), owner.Name}
}

// RevisionNumber is the one that `kubectl rollout history` shows.
func RevisionNumber(object metav1.Object) int64 {
	revision, _ := strconv.ParseInt(object.GetAnnotations()[annotationRevision], 10, 64) // 0 until the controller has seen it
	return revision
}

// ImagesOf lists a pod's images, sorted and each once.
func ImagesOf(pod *corev1.PodSpec) []string {
	images := make([]string, 0, len(pod.Containers)+len(pod.InitContainers))
	for _, containers := range [][]corev1.Container{pod.Containers, pod.InitContainers} {
		for i := range containers {
			images = append(images, intern(containers[i].Image))
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// versionOf is the template's fingerprint, unless the label of a twin has to be left out of it.
func versionOf(template *corev1.PodTemplateSpec, fingerprint string) string {
	if template.Labels[keys.Slot] == "" {
		return fingerprint
	}
	plain := *template
	plain.Labels = maps.Clone(plain.Labels)
	delete(plain.Labels, keys.Slot)
	return Fingerprint(&plain)
}

// declaredMark goes by field ownership as well, since a copy of an HPA of ours
// has our annotation but is not ours to delete.
func declaredMark(h *autoscalingv2.HorizontalPodAutoscaler) string {
	if slices.ContainsFunc(h.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == DeclaredManager && fieldsOf(entry).under("metadata", "annotations").has(keys.Declared)
	}) {
		return h.Annotations[keys.Declared]
	}
	return ""
}

// MarkMessage is written into an HPA's status. The HPA controller replaces it at its next sync.
const MarkMessage = "Handover has frozen this HPA, and waits for its next sync"

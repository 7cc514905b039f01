// Package twin gives a Deployment a twin, takes it away again, and pairs two
// Deployments for one move. It works with the caller's rights.
package twin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/handover-dev/handover/internal/keys"
)

// Name is the one that was asked for, or else the usual one.
func Name(original, asked string) string { return cmp.Or(asked, original+"-b") }

// Of makes the twin of a Deployment, at zero.
//
// Its pods have all the labels of the original's, so whatever selects those, such as a Service or a
// PodDisruptionBudget, selects these too. One more label keeps the twin's selector to its own pods. The
// original's selector matches both, which its controller does not mind, and one HPA does not either.
func Of(original *appsv1.Deployment, name string) *appsv1.Deployment {
	slot := labels.Set{keys.Slot: name}
	d := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: original.Namespace, Name: name,
			Labels: labels.Merge(shared(original.Labels), labels.Set{keys.Workload: original.Name}), Annotations: shared(original.Annotations),
		},
		Spec: *original.Spec.DeepCopy(),
	}
	d.Spec.Replicas, d.Spec.Paused = new(int32(0)), false
	d.Spec.Selector.MatchLabels = labels.Merge(d.Spec.Selector.MatchLabels, slot)
	d.Spec.Template.Labels = labels.Merge(d.Spec.Template.Labels, slot)
	return d
}

// isTwin says that Of made a Deployment.
func isTwin(d *appsv1.Deployment) bool {
	return d.Spec.Selector != nil && d.Spec.Selector.MatchLabels[keys.Slot] == d.Name
}

// ownMarks begin the labels and annotations that are about one object, not about the app. A tool that
// found its mark on an object that it has no manifest for would prune it. Our own settings count for both
// slots from either, and a copy would contradict a later edit.
var ownMarks = []string{
	keys.Prefix, keys.Command, "deployment.kubernetes.io/", corev1.LastAppliedConfigAnnotation, "kubernetes.io/change-cause",
	"app.kubernetes.io/managed-by", "app.kubernetes.io/instance", "applyset.kubernetes.io/", "config.k8s.io/",
	"meta.helm.sh/", "helm.sh/", "argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "kapp.k14s.io/",
}

func shared(marks map[string]string) map[string]string {
	kept := maps.Clone(marks)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		return slices.ContainsFunc(ownMarks, func(start string) bool { return strings.HasPrefix(key, start) })
	})
	return kept
}

// Check says why a Deployment cannot have a twin of that name, as far as it alone tells.
func Check(d *appsv1.Deployment, name string) error {
	_, hasSlot := d.Spec.Template.Labels[keys.Slot]
	switch workload := d.Labels[keys.Workload]; {
	case workload != "" && workload != d.Name:
		return fmt.Errorf("it already belongs to the workload %s; see `handover status %s%s`", workload, workload, in(d))
	case hasSlot:
		return fmt.Errorf("its pods have the label %s, so it is a twin itself", keys.Slot)
	case d.Spec.Selector == nil || len(d.Spec.Template.Spec.Containers) == 0:
		return errors.New("it is not whole: it needs spec.selector, and a container in spec.template")
	case len(validation.IsValidLabelValue(d.Name)) > 0:
		return fmt.Errorf("its name becomes the value of a label, which has at most %d characters; rename it with `handover move`", validation.LabelValueMaxLength)
	case name == d.Name:
		return errors.New("the twin needs a name of its own; choose another with --twin")
	case len(validation.IsDNS1123Subdomain(name))+len(validation.IsValidLabelValue(name)) > 0:
		return fmt.Errorf("%.80q cannot be the twin's name, which is at most %d lower-case letters, digits, - and .; choose another with --twin", name, validation.LabelValueMaxLength)
	}
	return checkFree(d)
}

// checkFree refuses a Deployment whose count and labels are not the caller's to decide.
func checkFree(d *appsv1.Deployment) error {
	if owner := metav1.GetControllerOf(d); owner != nil {
		return fmt.Errorf("%s is controlled by %s %s, which would undo the change; for an operator's Deployments see docs/operators.md", d.Name, owner.Kind, owner.Name)
	}
	if d.DeletionTimestamp != nil {
		return fmt.Errorf("%s is being deleted", d.Name)
	}
	return nil
}

// in ends a command. A manifest may name no namespace.
func in(d *appsv1.Deployment) string {
	if d.Namespace == "" {
		return ""
	}
	return " -n " + d.Namespace
}

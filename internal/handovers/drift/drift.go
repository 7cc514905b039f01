// Package drift names the fields in which two Deployments' pod templates differ.
package drift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// mostFields keeps the list fit for an Event.
const mostFields = 12

// converter knows by which key Kubernetes tells the items of each list apart.
var converter = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })

// Fields returns names such as containers[app].env[MODE], and never a value. The labels that
// either selector asks for are left out, since they are what tells the slots apart.
func Fields(a, b *appsv1.DeploymentSpec) []string {
	selected := func(key, _ string) bool { return selects(a.Selector, key) || selects(b.Selector, key) }
	var sides [2]*typed.TypedValue
	for i, spec := range []*appsv1.DeploymentSpec{a, b} {
		d := &appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, Spec: appsv1.DeploymentSpec{Template: spec.Template}}
		d.Spec.Template.Labels = maps.Clone(spec.Template.Labels)
		maps.DeleteFunc(d.Spec.Template.Labels, selected)
		var err error
		if sides[i], err = converter().ObjectToTyped(d, typed.AllowDuplicates); err != nil {
			return nil // it cannot fail for what the API server has accepted
		}
	}
	comparison, err := sides[0].Compare(sides[1])
	if err != nil {
		return nil // the two are of one type
	}
	var names []string
	comparison.Added.Union(comparison.Removed).Union(comparison.Modified).Leaves().Iterate(func(path fieldpath.Path) {
		names = append(names, plaintext.Clip(nameOf(path, comparison)))
	})
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > mostFields {
		names = append(names[:mostFields], fmt.Sprintf("%d more", len(names)-mostFields))
	}
	return names
}

// Memo keeps the answer for as long as the templates last, since a cache does not have them.
type Memo struct {
	templates [2]string
	fields    []string
}

// Of returns the fields in which two slots differ, or nil until both have been read whole.
func (m *Memo) Of(slots [2]*kube.Deployment) []string {
	a, b := slots[0], slots[1]
	if a == nil || b == nil {
		return nil
	}
	if templates := [2]string{a.Template, b.Template}; templates != m.templates {
		if a.WholeSpec == nil || b.WholeSpec == nil {
			return nil
		}
		*m = Memo{templates, Fields(a.WholeSpec, b.WholeSpec)}
	}
	return m.fields
}

func selects(selector *metav1.LabelSelector, key string) bool {
	if selector == nil {
		return false
	}
	_, has := selector.MatchLabels[key]
	return has || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key })
}

// nameOf ends at a variable of the environment, and at an item that only one side has.
func nameOf(path fieldpath.Path, comparison *typed.Comparison) string {
	var name strings.Builder
	for i, step := range path {
		switch {
		case step.FieldName != nil:
			name.WriteString("." + *step.FieldName)
		case step.Key != nil:
			variable := strings.HasSuffix(name.String(), ".env")
			fmt.Fprintf(&name, "[%v]", (*step.Key)[0].Value.Unstructured())
			if variable || comparison.Added.Has(path[:i+1]) || comparison.Removed.Has(path[:i+1]) {
				return shorten(name.String())
			}
		}
	}
	return shorten(name.String())
}

func shorten(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, ".spec.template."), "spec.")
}

// Difference is [Fields], with the values of images.
func Difference(from, to *appsv1.DeploymentSpec) []string {
	fields := Fields(from, to)
	for i, field := range fields {
		_, rest, _ := strings.Cut(field, "[")
		if name, isImage := strings.CutSuffix(rest, "].image"); isImage {
			if before, after := Container(&from.Template, name), Container(&to.Template, name); before != nil && after != nil {
				fields[i] += ": " + before.Image + " -> " + after.Image
			}
		}
	}
	return fields
}

// Container finds one of a template by its name, or returns nil.
func Container(template *corev1.PodTemplateSpec, name string) *corev1.Container {
	in := func(all []corev1.Container) *corev1.Container {
		if i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return &all[i]
		}
		return nil
	}
	return cmp.Or(in(template.Spec.Containers), in(template.Spec.InitContainers))
}

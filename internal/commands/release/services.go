package release

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// CheckServices refuses a template that would take a Service's endpoints away.
func (s Slots) CheckServices(services []corev1.Service, next kube.Template) error {
	// The labels that tell the slots apart are the handover's business.
	return CheckServices(services, &s.From.Spec.Template, s.reversed().Fit(next).PodTemplateSpec)
}

// LooksAlikeToServices says that a template has the labels and the ports of that of From.
func (s Slots) LooksAlikeToServices(next kube.Template) bool {
	return maps.Equal(s.reversed().Fit(next).Labels, s.From.Spec.Template.Labels) && slices.Equal(portsOf(next.PodTemplateSpec), portsOf(&s.From.Spec.Template))
}

// CheckServices returns an error if a Service reaches the pods of one template, and would not reach those of the next.
func CheckServices(services []corev1.Service, now, next *corev1.PodTemplateSpec) error {
	for _, s := range services {
		selector := labels.SelectorFromSet(s.Spec.Selector)
		if len(s.Spec.Selector) == 0 || !selector.Matches(labels.Set(now.Labels)) {
			continue
		}
		edit := fmt.Sprintf("`kubectl edit service %s -n %s`", s.Name, s.Namespace)
		if !selector.Matches(labels.Set(next.Labels)) {
			return fmt.Errorf("the Service %s selects the old pods but not the new ones; give those the labels %s, or select by labels that both have with %s",
				s.Name, labels.Set(s.Spec.Selector), edit)
		}
		for _, port := range s.Spec.Ports {
			// A number need not be declared, so a template that declares none says nothing of it.
			tells := port.TargetPort.Type == intstr.String || len(portsOf(next)) > 0
			if tells && offers(now, port) && !offers(next, port) {
				return fmt.Errorf("the Service %s sends to the port %s, which the old pods have and the new ones lack; keep that port in the template, or first change the Service with %s",
					s.Name, port.TargetPort.String(), edit)
			}
		}
	}
	return nil
}

func offers(template *corev1.PodTemplateSpec, wanted corev1.ServicePort) bool {
	return slices.ContainsFunc(portsOf(template), func(port corev1.ContainerPort) bool {
		target := wanted.TargetPort
		meant := target.Type == intstr.String && target.StrVal == port.Name || target.Type == intstr.Int && target.IntVal == port.ContainerPort
		return meant && port.Protocol == wanted.Protocol
	})
}

// portsOf includes those of sidecars, which are init containers.
func portsOf(template *corev1.PodTemplateSpec) (ports []corev1.ContainerPort) {
	for _, c := range slices.Concat(template.Spec.Containers, template.Spec.InitContainers) {
		ports = append(ports, c.Ports...)
	}
	return ports
}

package kube

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Strategy is how a Deployment replaces its own pods. The amounts are zero for Recreate.
type Strategy struct {
	MaxSurge, MaxUnavailable machine.Amount
	Recreate                 bool
	// OnePerNode says that a new pod cannot run on the node of an old one.
	OnePerNode bool
}

func strategyOf(d *appsv1.Deployment) Strategy {
	pod := &d.Spec.Template.Spec
	s := Strategy{Recreate: d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType, OnePerNode: solitary(pod, d.Spec.Template.Labels) || len(HostPorts(pod)) > 0}
	if update := d.Spec.Strategy.RollingUpdate; update != nil {
		s.MaxSurge, s.MaxUnavailable = amountOf(update.MaxSurge), amountOf(update.MaxUnavailable)
	}
	return s
}

// keepsAllAvailable follows Kubernetes, which lets one pod go if both amounts come to none.
func (s Strategy) keepsAllAvailable(replicas int32) bool {
	return s.MaxUnavailable.Of(replicas, math.Floor) == 0 && s.MaxSurge.Of(replicas, math.Ceil) > 0
}

func amountOf(amount *intstr.IntOrString) machine.Amount {
	if amount == nil {
		return machine.Amount{}
	}
	// Out of 100, a percentage is its own number.
	value, _ := intstr.GetScaledValueFromIntOrPercent(amount, 100, true) // the API server has checked it
	return machine.Amount{Value: int32(value), Percent: amount.Type == intstr.String}
}

// HostPorts lists the ports that a pod takes on its node.
func HostPorts(pod *corev1.PodSpec) (ports []int32) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			for _, port := range containers[i].Ports {
				if pod.HostNetwork {
					port.HostPort = port.ContainerPort
				}
				if port.HostPort != 0 {
					ports = append(ports, port.HostPort)
				}
			}
		}
	}
	return ports
}

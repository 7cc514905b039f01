package kube

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Leftover is a pod of a Deployment that is at zero.
type Leftover struct {
	Meta
	Phase  corev1.PodPhase
	Reason string
}

// Ended says that the pod will run no more. Kubernetes keeps such a pod, often for good.
func (p *Leftover) Ended() bool { return p.Phase == corev1.PodFailed || p.Phase == corev1.PodSucceeded }

func trimLeftover(p *corev1.Pod) *Leftover {
	return &Leftover{Meta: metaOf(p), Phase: p.Status.Phase, Reason: p.Status.Reason}
}

// Leftovers are the pods that a selector matches, ended ones included.
func (c *Client) Leftovers(selector string) Source[*Leftover] {
	return sourceOf(c, "pods", c.Typed.CoreV1().Pods, trimLeftover, func(options *metav1.ListOptions) { options.LabelSelector = selector })
}

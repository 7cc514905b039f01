package kube

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The reads below go to the API server, and return nil for a missing object.

// Deployment reads one Deployment.
func (c *Client) Deployment(ctx context.Context, namespace, name string) (*Deployment, error) {
	if one, done, err := c.Deployments().watchedOne(ctx, namespace, name); done {
		return one, err
	}
	whole, err := c.Typed.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	d, err := trimmed(whole, err, TrimDeployment)
	if d != nil {
		d.WholeSpec = &whole.Spec
	}
	return d, err
}

// HPA reads one HorizontalPodAutoscaler.
func (c *Client) HPA(ctx context.Context, namespace, name string) (*HPA, error) {
	if one, done, err := c.HPAs().watchedOne(ctx, namespace, name); done {
		return one, err
	}
	whole, err := c.Typed.AutoscalingV2().HorizontalPodAutoscalers(namespace).Get(ctx, name, metav1.GetOptions{})
	return trimmed(whole, err, TrimHPA)
}

// Service reads one Service.
func (c *Client) Service(ctx context.Context, namespace, name string) (*Service, error) {
	whole, err := c.Typed.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	return trimmed(whole, err, trimService)
}

// Custom reads one custom resource.
func (c *Client) Custom(ctx context.Context, resource Resource, namespace, name string) (*Custom, error) {
	whole, err := c.Dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	return trimmed(whole, err, trimCustom)
}

// ReplicaSetsLag says that the ReplicaSets of a Deployment may still make pods for
// an earlier count. One reports a count as observed only after it has made its pods.
func (c *Client) ReplicaSetsLag(ctx context.Context, d *Deployment) (bool, error) {
	list, err := c.Typed.AppsV1().ReplicaSets(d.Namespace).List(ctx, metav1.ListOptions{LabelSelector: d.Selector})
	if err != nil {
		return false, err
	}
	return replicaSetsLag(d, list.Items), nil
}

func replicaSetsLag(d *Deployment, sets []appsv1.ReplicaSet) bool {
	var counts []int32
	for _, set := range sets {
		if owner := metav1.GetControllerOfNoCopy(&set); owner == nil || string(owner.UID) != d.UID {
			continue
		}
		if set.Status.ObservedGeneration < set.Generation {
			return true
		}
		if count := set.Spec.Replicas; count != nil && *count > 0 {
			counts = append(counts, *count)
		}
	}
	// The Deployment's controller reports a count as observed even where its cache
	// hid the need to scale. Two with replicas are an update, which surges by its own rules.
	return len(counts) == 1 && counts[0] > d.Replicas
}

func trimmed[O runtime.Object, T Object](whole O, err error, trim func(O) T) (none T, _ error) {
	switch {
	case apierrors.IsNotFound(err):
		return none, nil
	case err != nil:
		return none, err
	}
	return trim(whole), nil
}

package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StatefulSet reads one StatefulSet, or returns nil if it is missing.
func (c *Client) StatefulSet(ctx context.Context, namespace, name string) (*Rollable, error) {
	if one, done, err := c.StatefulSets().watchedOne(ctx, namespace, name); done {
		return one, err
	}
	whole, err := c.Typed.AppsV1().StatefulSets(namespace).Get(ctx, name, metav1.GetOptions{})
	return trimmed(whole, err, trimStatefulSet)
}

// ListDeployments reads those of a namespace, or with "" of all.
func (c *Client) ListDeployments(ctx context.Context, namespace string) ([]*Deployment, error) {
	return c.Deployments().List(ctx, namespace)
}

// ListStatefulSets reads those of a namespace, or with "" of all.
func (c *Client) ListStatefulSets(ctx context.Context, namespace string) ([]*Rollable, error) {
	return c.StatefulSets().List(ctx, namespace)
}

// ListReplicaSets reads those that a selector matches.
func (c *Client) ListReplicaSets(ctx context.Context, namespace, selector string) ([]*ReplicaSet, error) {
	return c.ReplicaSets(selector).List(ctx, namespace)
}

// ListPodReports reads the pods that a selector matches, without the leftovers.
func (c *Client) ListPodReports(ctx context.Context, namespace, selector string) ([]*PodReport, error) {
	pods, err := c.PodReports(selector).List(ctx, namespace)
	return slices.DeleteFunc(pods, (*PodReport).Leftover), err
}

// ListEvents reads the Events that may explain a rollout.
func (c *Client) ListEvents(ctx context.Context, namespace string) ([]*Event, error) {
	return c.Events().List(ctx, namespace)
}

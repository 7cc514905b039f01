package kube

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Rollables is the source of one of the [RollingKinds]. A Deployment from it knows nothing of its ReplicaSets.
func (c *Client) Rollables(kind string) Source[*Rollable] {
	apps, resource := c.Typed.AppsV1(), ResourceName(kind)
	switch kind {
	case StatefulSetKind.Kind:
		return sourceOf(c, resource, apps.StatefulSets, trimStatefulSet, nil)
	case DaemonSetKind.Kind:
		return sourceOf(c, resource, apps.DaemonSets, trimDaemonSet, nil)
	case JobKind.Kind:
		return sourceOf(c, resource, c.Typed.BatchV1().Jobs, trimJob, nil)
	}
	return sourceOf(c, resource, apps.Deployments, func(d *appsv1.Deployment) *Rollable { return new(TrimDeployment(d).Rollable(nil)) }, nil)
}

// ListedRollables is Rollables for a cache. It drops what is not [Rollable.Listed] as it arrives, since a cluster may keep Jobs by the thousand.
func (c *Client) ListedRollables(kind string) Source[*Rollable] {
	source := c.Rollables(kind)
	trim := source.Trim
	source.Trim = func(whole runtime.Object) *Rollable {
		if r := trim(whole); r.Listed(time.Now()) {
			return r
		}
		return nil
	}
	return source
}

// Rollable reads one StatefulSet, DaemonSet or Job, or returns nil if it is missing.
func (c *Client) Rollable(ctx context.Context, kind, namespace, name string) (*Rollable, error) {
	source := c.Rollables(kind)
	if one, done, err := source.watchedOne(ctx, namespace, name); done {
		return one, err
	}
	var whole runtime.Object
	var err error
	switch kind {
	case StatefulSetKind.Kind:
		whole, err = c.Typed.AppsV1().StatefulSets(namespace).Get(ctx, name, metav1.GetOptions{})
	case DaemonSetKind.Kind:
		whole, err = c.Typed.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
	default:
		whole, err = c.Typed.BatchV1().Jobs(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	return trimmed(whole, err, source.Trim)
}

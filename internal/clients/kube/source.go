package kube

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// pageSize bounds how many whole objects are in memory while a cache fills.
const pageSize = 100

type object interface {
	comparable
	meta() *Meta
}

// source lists and watches one kind of object, cut down to T.
type source[T object] struct {
	list  func(context.Context, string, metav1.ListOptions) (runtime.Object, error)
	watch func(context.Context, string, metav1.ListOptions) (watch.Interface, error)
	// trim returns nil for an object that is of no use.
	trim func(runtime.Object) T
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func sourceOf[T object, L, O runtime.Object, C listWatcher[L]](in func(namespace string) C, trim func(O) T, narrow func(*metav1.ListOptions)) source[T] {
	narrowed := func(options metav1.ListOptions) metav1.ListOptions {
		if narrow != nil {
			narrow(&options)
		}
		return options
	}
	return source[T]{
		list: func(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error) {
			return in(namespace).List(ctx, narrowed(options))
		},
		watch: func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.Interface, error) {
			return in(namespace).Watch(ctx, narrowed(options))
		},
		trim: func(whole runtime.Object) T { return trim(whole.(O)) },
	}
}

// all reads every object, page by page. The read is consistent, so it is never
// older than a write of ours.
func (s source[T]) all(ctx context.Context, namespace string) (items []T, version string, err error) {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := s.list(ctx, namespace, options)
		if err != nil {
			return nil, "", err
		}
		head, err := meta.ListAccessor(page)
		if err != nil {
			return nil, "", fmt.Errorf("the API server's answer is no list: %w", err)
		}
		if err := meta.EachListItem(page, func(whole runtime.Object) error {
			var none T
			if item := s.trim(whole); item != none {
				items = append(items, item)
			}
			return nil
		}); err != nil {
			return nil, "", err
		}
		if options.Continue = head.GetContinue(); options.Continue == "" {
			return items, head.GetResourceVersion(), nil
		}
	}
}

// probe checks that the objects may be listed and watched.
func (s source[T]) probe(ctx context.Context, namespace string) error {
	page, err := s.list(ctx, namespace, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	head, err := meta.ListAccessor(page)
	if err != nil {
		return err
	}
	w, err := s.watch(ctx, namespace, metav1.ListOptions{ResourceVersion: head.GetResourceVersion()})
	if err == nil {
		w.Stop()
	}
	return err
}

func (c *Client) deployments() source[*Deployment] {
	return sourceOf(c.Typed.AppsV1().Deployments, TrimDeployment, nil)
}

func (c *Client) hpas() source[*HPA] {
	return sourceOf(c.Typed.AutoscalingV2().HorizontalPodAutoscalers, TrimHPA, nil)
}

func (c *Client) services() source[*Service] {
	return sourceOf(c.Typed.CoreV1().Services, trimService, nil)
}

func (c *Client) replicaSets() source[*ReplicaSet] { return c.replicaSetsMatching("") }

func (c *Client) replicaSetsMatching(selector string) source[*ReplicaSet] {
	return sourceOf(c.partial.Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace, trimReplicaSet, func(options *metav1.ListOptions) {
		options.LabelSelector = selector
	})
}

// pods leaves out those that have ended: an evicted pod stays listed, but takes
// up no room.
func (c *Client) pods(selector string) source[*Pod] {
	return sourceOf(c.partial.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace, trimPod, func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = selector, "status.phase!=Failed,status.phase!=Succeeded"
	})
}

// asCached lists from the API server's own cache, which spares etcd.
func (s source[T]) asCached() source[T] {
	list := s.list
	s.list = func(ctx context.Context, namespace string, _ metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, namespace, metav1.ListOptions{ResourceVersion: "0"})
	}
	return s
}

func (c *Client) customs(resource schema.GroupVersionResource) source[*Custom] {
	return sourceOf(c.Dynamic.Resource(resource).Namespace, trimCustom, nil)
}

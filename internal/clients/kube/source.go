package kube

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// pageSize bounds how many whole objects are in memory while a cache fills.
const pageSize = 100

// Object is a pointer to one of the types of this package that have a [Meta].
type Object interface {
	comparable
	Metadata() *Meta
}

// Source lists and watches one kind of object, cut down to T.
type Source[T Object] struct {
	// Trim returns nil for an object that is of no use.
	Trim func(runtime.Object) T

	resource string
	list     func(context.Context, string, metav1.ListOptions) (runtime.Object, error)
	watch    func(context.Context, string, metav1.ListOptions) (watch.Interface, error)
	// narrow adds selectors, and memory is that of the client. Either may be nil.
	narrow func(*metav1.ListOptions)
	memory *memory
	// listAtOnce, unless it is nil, takes the place of the list in pages.
	listAtOnce func(ctx context.Context, namespace string) (items []T, version string, err error)
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func sourceOf[T Object, L, O runtime.Object, C listWatcher[L]](c *Client, resource string, in func(namespace string) C, trim func(O) T, narrow func(*metav1.ListOptions)) Source[T] {
	return Source[T]{
		resource: resource, narrow: narrow, memory: c.memory,
		list: func(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error) {
			return in(namespace).List(ctx, options)
		},
		watch: func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.Interface, error) {
			return in(namespace).Watch(ctx, options)
		},
		Trim: func(whole runtime.Object) T { return trim(whole.(O)) },
	}
}

func (s Source[T]) narrowed(options metav1.ListOptions) metav1.ListOptions {
	if s.narrow != nil {
		s.narrow(&options)
	}
	return options
}

// Watch gives whole objects, for Trim.
func (s Source[T]) Watch(ctx context.Context, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	return s.watch(ctx, namespace, s.narrowed(options))
}

// ListWithVersion reads every object, and says from which resourceVersion to watch. Unless the source
// says otherwise, the read is consistent, so it is never older than a write of ours.
func (s Source[T]) ListWithVersion(ctx context.Context, namespace string) (items []T, version string, err error) {
	if s.listAtOnce != nil {
		return s.listAtOnce(ctx, namespace)
	}
	return s.listInPages(ctx, namespace, pageSize)
}

func (s Source[T]) listInPages(ctx context.Context, namespace string, limit int64) (items []T, version string, err error) {
	options := s.narrowed(metav1.ListOptions{Limit: limit})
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
			if item := s.Trim(whole); item != none {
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

// Probe checks that the objects may be listed and watched.
func (s Source[T]) Probe(ctx context.Context, namespace string) error {
	page, err := s.list(ctx, namespace, s.narrowed(metav1.ListOptions{Limit: 1}))
	if err != nil {
		return err
	}
	head, err := meta.ListAccessor(page)
	if err != nil {
		return err
	}
	w, err := s.Watch(ctx, namespace, metav1.ListOptions{ResourceVersion: head.GetResourceVersion()})
	if err == nil {
		w.Stop()
	}
	return err
}

// Deployments is the source of Deployments.
func (c *Client) Deployments() Source[*Deployment] {
	return sourceOf(c, "deployments", c.Typed.AppsV1().Deployments, TrimDeployment, nil)
}

// Labelled narrows a source that has no selectors to the objects that one matches.
func (s Source[T]) Labelled(selector string) Source[T] {
	s.narrow = func(options *metav1.ListOptions) { options.LabelSelector = selector }
	return s
}

// HPAs is the source of HorizontalPodAutoscalers.
func (c *Client) HPAs() Source[*HPA] {
	return sourceOf(c, "horizontalpodautoscalers", c.Typed.AutoscalingV2().HorizontalPodAutoscalers, TrimHPA, nil)
}

// Services is the source of Services.
func (c *Client) Services() Source[*Service] {
	return sourceOf(c, "services", c.Typed.CoreV1().Services, trimService, nil)
}

// ReplicaSets is the source of the ReplicaSets that a selector matches.
func (c *Client) ReplicaSets(selector string) Source[*ReplicaSet] {
	return sourceOf(c, "replicasets", c.Metadata.Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace, trimReplicaSet, func(options *metav1.ListOptions) {
		options.LabelSelector = selector
	})
}

// Customs is the source of the objects of a custom resource.
func (c *Client) Customs(resource schema.GroupVersionResource) Source[*Custom] {
	return sourceOf(c, resource.String(), c.Dynamic.Resource(resource).Namespace, trimCustom, nil)
}

// ErrNotListed says that a kind's first list has not arrived yet.
var ErrNotListed = errors.New("not listed yet")

// OutOfReach says that a read has failed because the kind is not installed, or may not be read.
func OutOfReach(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

// List reads every object of a namespace, or with "" of all.
func (s Source[T]) List(ctx context.Context, namespace string) ([]T, error) {
	if s.memory != nil {
		return s.remembered(ctx, namespace)
	}
	items, _, err := s.ListWithVersion(ctx, namespace)
	return items, err
}

package kube

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ErrNotServed says that the cluster has no namespaced resource of a kind.
var ErrNotServed = errors.New("the cluster serves no such kind in namespaces")

// Resolve finds a kind's resource in the most preferred version that has it. It
// asks for the one group, since full discovery is large and fails with any broken API.
func (c *Client) Resolve(ctx context.Context, kind schema.GroupKind) (Resource, error) {
	if c.memory == nil {
		return c.resolve(ctx, kind)
	}
	a := c.memory.recall(question{resource: kind.String()}, func(a *answer) { a.resource, a.err = c.resolve(ctx, kind) })
	return a.resource, a.err
}

func (c *Client) resolve(ctx context.Context, kind schema.GroupKind) (Resource, error) {
	root, versions := "/api", []metav1.GroupVersionForDiscovery{{Version: "v1"}}
	if kind.Group != "" {
		if len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
			return Resource{}, ErrNotServed
		}
		root = "/apis/" + kind.Group
		group, err := discover[metav1.APIGroup](ctx, c, root)
		if err != nil {
			return Resource{}, err
		}
		versions = group.Versions
	}
	for _, version := range versions {
		list, err := discover[metav1.APIResourceList](ctx, c, root+"/"+version.Version)
		if err != nil {
			return Resource{}, err
		}
		for _, r := range list.APIResources {
			if r.Kind == kind.Kind && r.Namespaced && !strings.Contains(r.Name, "/") {
				return Resource{Group: kind.Group, Version: version.Version, Resource: r.Name}, nil
			}
		}
	}
	return Resource{}, ErrNotServed
}

func discover[T metav1.APIGroup | metav1.APIResourceList](ctx context.Context, c *Client, path string) (answer T, err error) {
	text, err := c.Typed.Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return answer, ErrNotServed
	}
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

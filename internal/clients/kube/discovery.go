package kube

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
)

// ErrNotServed says that the cluster has no namespaced resource of a kind.
var ErrNotServed = errors.New("the cluster serves no such kind in namespaces")

// Resolve finds a kind's resource in the most preferred version that has it.
func (c *Client) Resolve(ctx context.Context, kind schema.GroupKind) (Resource, error) {
	if c.memory == nil {
		return c.resolve(ctx, kind)
	}
	a := c.memory.recall(question{resource: kind.String()}, func(a *answer) { a.resource, a.err = c.resolve(ctx, kind) })
	return a.resource, a.err
}

func (c *Client) resolve(ctx context.Context, kind schema.GroupKind) (Resource, error) {
	group, err := c.discoverGroup(ctx, kind.Group)
	if apierrors.IsNotFound(err) {
		return Resource{}, ErrNotServed
	} else if err != nil {
		return Resource{}, err
	}
	mapper := restmapper.NewDiscoveryRESTMapper([]*restmapper.APIGroupResources{group})
	mapping, err := mapper.RESTMapping(kind)
	if err != nil || mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return Resource{}, ErrNotServed
	}
	// The mapper also takes a kind in lower case, under which its objects would be cached a second time.
	if proper, _ := mapper.KindFor(mapping.Resource); proper.Kind != kind.Kind {
		return Resource{}, ErrNotServed
	}
	return mapping.Resource, nil
}

// discoverGroup stands in for restmapper.GetAPIGroupResources, which reads every group, and
// reports one that fails as having no kinds. A guard would then say that a target does not exist.
func (c *Client) discoverGroup(ctx context.Context, name string) (*restmapper.APIGroupResources, error) {
	// The name comes from an HPA, and goes into a URL.
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, ErrNotServed
	}
	client := discovery.NewDiscoveryClient(c.Typed.Discovery().RESTClient())
	found := &restmapper.APIGroupResources{VersionedResources: map[string][]metav1.APIResource{}}
	if name == "" {
		found.Group.Versions = []metav1.GroupVersionForDiscovery{{GroupVersion: "v1", Version: "v1"}}
	} else if err := client.RESTClient().Get().AbsPath("/apis", name).Do(ctx).Into(&found.Group); err != nil {
		return nil, err
	}
	for _, version := range found.Group.Versions {
		list, err := client.ServerResourcesForGroupVersionWithContext(ctx, version.GroupVersion)
		if err != nil {
			return nil, err
		}
		found.VersionedResources[version.Version] = list.APIResources
	}
	return found, nil
}

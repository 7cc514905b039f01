package actors

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/internal/clients/kube"
)

// SyncStyle is what a GitOps tool does with ignored fields when it applies a commit.
type SyncStyle int

const (
	// AppliesAllAsWritten ignores fields only in looking for drift, as a Flux HelmRelease does, and
	// Argo CD without RespectIgnoreDifferences.
	AppliesAllAsWritten SyncStyle = iota
	// AppliesAllWithLiveValues copies ignored fields from the cluster, as Argo CD does with it.
	AppliesAllWithLiveValues
	// AppliesChangedWithLiveValues also skips the objects that differ in no other field, as a Flux
	// Kustomization does.
	AppliesChangedWithLiveValues
)

// IgnoreRule has JSON pointers to ignore in all objects of a kind. They cannot lead through a list.
type IgnoreRule struct {
	Kind     schema.GroupKind
	Pointers []string
}

// SyncPolicy is how an Applier is set up.
type SyncPolicy struct {
	FieldManager string
	Style        SyncStyle
	Ignore       []IgnoreRule
}

// Applier stands in for a self-healing GitOps controller. It keeps the objects of its last
// commit as they are there, by server-side apply with force. They must exist already.
type Applier struct {
	lifetime
	plane     *plane.Plane
	namespace string

	mu        sync.Mutex
	policy    SyncPolicy
	manifests []*unstructured.Unstructured
	heals     []string
}

// StartApplier starts an applier with no commit yet. It watches Deployments, HPAs and any more resources.
func StartApplier(ctx context.Context, p *plane.Plane, namespace string, policy SyncPolicy, more ...schema.GroupVersionResource) (*Applier, error) {
	a := &Applier{plane: p, namespace: namespace, policy: policy}
	ctx = a.begin(ctx)
	changed := make(chan struct{}, 1)
	wake := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for _, resource := range append(more, kube.DeploymentResource, kube.HPAResource) {
		informer := dynamicinformer.NewFilteredDynamicInformer(p.Dynamic, resource, namespace, 0, nil, nil).Informer()
		if err := a.follow(ctx, informer, func(cache.ObjectName) { wake() }); err != nil {
			a.Stop()
			return nil, fmt.Errorf("start an applier: %w", err)
		}
	}
	a.running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
				if a.heal(ctx) != nil {
					time.AfterFunc(retryDelay, wake)
				}
			}
		}
	})
	return a, nil
}

// Commit applies manifests in order, and keeps them from then on. They must be converted from
// their Go types with the server's defaults filled in, or the difference counts as drift.
func (a *Applier) Commit(ctx context.Context, manifests ...*unstructured.Unstructured) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	first := a.manifests == nil
	a.manifests = nil
	for _, manifest := range manifests {
		a.manifests = append(a.manifests, manifest.DeepCopy())
		if _, err := a.sync(ctx, manifest, first || a.policy.Style != AppliesChangedWithLiveValues); err != nil {
			return err
		}
	}
	return nil
}

// SetPolicy replaces the policy.
func (a *Applier) SetPolicy(policy SyncPolicy) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.policy = policy
}

// Heals describes each drift that it has corrected.
func (a *Applier) Heals() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.heals)
}

func (a *Applier) heal(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, manifest := range a.manifests {
		corrected, err := a.sync(ctx, manifest, false)
		if err != nil {
			return err
		}
		if corrected != "" {
			a.heals = append(a.heals, fmt.Sprintf("%s %s (-Git +cluster):\n%s", manifest.GetKind(), manifest.GetName(), corrected))
		}
	}
	return nil
}

// sync applies one manifest, and returns the drift that this corrected.
func (a *Applier) sync(ctx context.Context, manifest *unstructured.Unstructured, evenIfSame bool) (corrected string, err error) {
	resource, _ := meta.UnsafeGuessKindToResource(manifest.GroupVersionKind())
	objects := a.plane.Dynamic.Resource(resource).Namespace(a.namespace)
	live, err := objects.Get(ctx, manifest.GetName(), metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	payload, err := a.withLiveValues(manifest, live)
	if err != nil {
		return "", err
	}
	found, err := drift(payload, live)
	if err != nil || !evenIfSame && found == "" {
		return "", err
	}
	if evenIfSame && a.policy.Style == AppliesAllAsWritten {
		payload = manifest
	}
	_, err = objects.Apply(ctx, manifest.GetName(), payload, metav1.ApplyOptions{FieldManager: a.policy.FieldManager, Force: true})
	return found, err
}

func (a *Applier) withLiveValues(manifest, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	payload := manifest.DeepCopy()
	for _, rule := range a.policy.Ignore {
		if rule.Kind != manifest.GroupVersionKind().GroupKind() {
			continue
		}
		for _, pointer := range rule.Pointers {
			path := pathOf(pointer)
			value, found, err := unstructured.NestedFieldNoCopy(live.Object, path...)
			if found {
				err = unstructured.SetNestedField(payload.Object, value, path...)
			}
			if err != nil {
				return nil, fmt.Errorf("ignore %s: %w", pointer, err)
			}
		}
	}
	return payload, nil
}

func pathOf(pointer string) []string {
	path := strings.Split(pointer, "/")[1:]
	for i, key := range path {
		path[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
	}
	return path
}

// drift describes the first difference, or is empty. It looks only at what the manifest has, so
// that another writer's annotation is no drift.
func drift(manifest, live *unstructured.Unstructured) (string, error) {
	for key, value := range manifest.GetAnnotations() {
		if have := live.GetAnnotations()[key]; have != value {
			return "annotation " + key + ": " + cmp.Diff(value, have), nil
		}
	}
	live, err := respelled(live)
	if err != nil {
		return "", err
	}
	want, _, _ := unstructured.NestedMap(manifest.Object, "spec")
	have, _, _ := unstructured.NestedMap(live.Object, "spec")
	for key := range want {
		if !equality.Semantic.DeepEqual(want[key], have[key]) {
			return "spec." + key + ": " + cmp.Diff(want[key], have[key]), nil
		}
	}
	return "", nil
}

// respelled passes an object through its Go type, as the manifests have been. Servers spell an
// unset field differently: older ones give each pod template a creationTimestamp of null.
func respelled(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if runtime.IsNotRegisteredError(err) {
		return object, nil
	}
	if err != nil {
		return nil, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return &unstructured.Unstructured{Object: content}, err
}

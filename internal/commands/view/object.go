package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/output/status"
)

// Kind is what an OBJECT argument names, spelled as the API does.
type Kind string

// The kinds that commands take.
const (
	KindWorkload     Kind = "workload"
	KindDeployment   Kind = "Deployment"
	KindStatefulSet  Kind = "StatefulSet"
	KindDaemonSet    Kind = "DaemonSet"
	KindJob          Kind = "Job"
	KindHPA          Kind = "HorizontalPodAutoscaler"
	KindScaledObject Kind = "ScaledObject"
)

// objectKinds has kubectl's words, also as `kubectl get -o name` prints them.
var objectKinds = map[string]Kind{
	"deployment": KindDeployment, "deployments": KindDeployment, "deploy": KindDeployment, "deployment.apps": KindDeployment,
	"statefulset": KindStatefulSet, "statefulsets": KindStatefulSet, "sts": KindStatefulSet, "statefulset.apps": KindStatefulSet,
	"daemonset": KindDaemonSet, "daemonsets": KindDaemonSet, "ds": KindDaemonSet, "daemonset.apps": KindDaemonSet,
	"job": KindJob, "jobs": KindJob, "job.batch": KindJob,
	"hpa": KindHPA, "horizontalpodautoscaler": KindHPA, "horizontalpodautoscalers": KindHPA, "horizontalpodautoscaler.autoscaling": KindHPA,
	"scaledobject": KindScaledObject, "scaledobjects": KindScaledObject, "scaledobject.keda.sh": KindScaledObject,
}

// Deployment names one.
func Deployment(namespace, name string) Object { return Object{KindDeployment, namespace, name} }

// Object is a workload, or one object of the cluster.
type Object struct {
	Kind            Kind
	Namespace, Name string
}

// String is the object as an argument, without its namespace.
func (o Object) String() string {
	if o.Kind == KindWorkload {
		return o.Name
	}
	return strings.ToLower(string(o.Kind)) + "/" + o.Name
}

// Rolls says that it has pods of its own.
func (o Object) Rolls() bool {
	return slices.Contains([]Kind{KindDeployment, KindStatefulSet, KindDaemonSet, KindJob}, o.Kind)
}

// NotFound is the error for an object that does not exist.
func (o Object) NotFound() error {
	return fmt.Errorf("no %s %q in namespace %s", o.Kind, o.Name, o.Namespace)
}

// Object reads KIND/NAME, WORKLOAD or NAMESPACE/WORKLOAD. A namespace may be named
// like a kind, and then its workload comes first.
func (c *Cluster) Object(ctx context.Context, arg string) (Object, error) {
	key := c.One(arg)
	if key.Name == "" || strings.Contains(key.Name, "/") {
		return Object{}, fmt.Errorf("%q names nothing; write WORKLOAD or KIND/NAME, such as deployment/web, and give the namespace with -n", arg)
	}
	kind, isKind := objectKinds[strings.ToLower(key.Namespace)]
	switch {
	case !isKind && !isOtherKind(key.Namespace) || !strings.Contains(arg, "/") || c.hasWorkload(ctx, key):
		return Object{KindWorkload, key.Namespace, key.Name}, nil
	case !isKind:
		return Object{}, otherKind(key.Namespace, key.Name)
	}
	return Object{kind, c.HomeNamespace(), key.Name}, nil
}

// isOtherKind says that a word is kubectl's for a kind of Kubernetes' own, or has the dot of a custom kind's group.
func isOtherKind(word string) bool {
	word = strings.ToLower(word)
	for kind := range scheme.Scheme.AllKnownTypes() {
		if plural, singular := meta.UnsafeGuessKindToResource(kind); word == plural.Resource || word == singular.Resource {
			return true
		}
	}
	return strings.Contains(word, ".") || slices.Contains([]string{"rs", "rc", "cj", "po", "svc", "rollout", "rollouts"}, word)
}

func otherKind(kind, name string) error {
	return fmt.Errorf("%s/%s is of a kind that Handover does not follow, so nothing was looked at; it takes a workload, or deployment/, statefulset/, daemonset/, job/, hpa/ or scaledobject/NAME", kind, name)
}

// hasWorkload counts what cannot be read as absent.
func (c *Cluster) hasWorkload(ctx context.Context, filter status.Filter) bool {
	ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
	defer cancel()
	// As a rule there is no such namespace, which one request shows.
	if client, err := c.Client(); err == nil {
		if list, err := client.Typed.AppsV1().Deployments(filter.Namespace).List(ctx, metav1.ListOptions{Limit: 1}); err == nil && len(list.Items) == 0 {
			return false
		}
	}
	seen, err := c.Look(ctx, filter)
	return err == nil && len(seen.Workloads) > 0
}

// NotFound is the error for a workload that does not exist.
func NotFound(filter status.Filter) error {
	if _, isKind := objectKinds[filter.Namespace]; isKind {
		return fmt.Errorf("%s/%s is no workload; `handover explain` and `handover wait` take single objects", filter.Namespace, filter.Name)
	}
	if isOtherKind(filter.Namespace) {
		return otherKind(filter.Namespace, filter.Name)
	}
	where := "any namespace"
	if filter.Namespace != "" {
		where = "namespace " + filter.Namespace
	}
	return fmt.Errorf("no workload %q in %s; `handover status` lists them", filter.Name, where)
}

// ActiveObject is a pair's active slot, or the target of a protection.
func ActiveObject(w status.Workload) Object {
	return Object{cmp.Or(Kind(w.Kind), KindDeployment), w.Namespace, w.Active}
}

// DeploymentName reads NAME, or deployment/NAME as kubectl prints it.
func DeploymentName(arg string) (string, error) {
	name := arg
	if kind, rest, found := strings.Cut(arg, "/"); found && objectKinds[strings.ToLower(kind)] == KindDeployment {
		name = rest
	}
	if name == "" || strings.Contains(name, "/") {
		return "", fmt.Errorf("%q names no Deployment; write NAME or deployment/NAME, and give the namespace with -n", arg)
	}
	return name, nil
}

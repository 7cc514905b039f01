package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/output/status"
)

// objectKind is what an OBJECT argument names, spelled as the API does.
type objectKind string

const (
	kindWorkload     objectKind = "workload"
	kindDeployment   objectKind = "Deployment"
	kindStatefulSet  objectKind = "StatefulSet"
	kindHPA          objectKind = "HorizontalPodAutoscaler"
	kindScaledObject objectKind = "ScaledObject"
)

// objectKinds has kubectl's words, also as `kubectl get -o name` prints them.
var objectKinds = map[string]objectKind{
	"deployment": kindDeployment, "deployments": kindDeployment, "deploy": kindDeployment, "deployment.apps": kindDeployment,
	"statefulset": kindStatefulSet, "statefulsets": kindStatefulSet, "sts": kindStatefulSet, "statefulset.apps": kindStatefulSet,
	"hpa": kindHPA, "horizontalpodautoscaler": kindHPA, "horizontalpodautoscalers": kindHPA, "horizontalpodautoscaler.autoscaling": kindHPA,
	"scaledobject": kindScaledObject, "scaledobjects": kindScaledObject, "scaledobject.keda.sh": kindScaledObject,
}

// object is a workload, or one object of the cluster.
type object struct {
	kind            objectKind
	namespace, name string
}

// String is the object as an argument, without its namespace.
func (o object) String() string {
	if o.kind == kindWorkload {
		return o.name
	}
	return strings.ToLower(string(o.kind)) + "/" + o.name
}

func (o object) rolls() bool { return o.kind == kindDeployment || o.kind == kindStatefulSet }

func (o object) notFound() error {
	return fmt.Errorf("no %s %q in namespace %s", o.kind, o.name, o.namespace)
}

// object reads KIND/NAME, WORKLOAD or NAMESPACE/WORKLOAD. A namespace may be named
// like a kind, and then its workload comes first.
func (t *target) object(ctx context.Context, arg string) (object, error) {
	key := t.key([]string{arg})
	if key.Name == "" || strings.Contains(key.Name, "/") {
		return object{}, fmt.Errorf("%q names nothing; write WORKLOAD or KIND/NAME, such as deployment/web, and give the namespace with -n", arg)
	}
	kind, isKind := objectKinds[strings.ToLower(key.Namespace)]
	switch {
	case !isKind && !isOtherKind(key.Namespace) || !strings.Contains(arg, "/") || t.hasWorkload(ctx, status.Filter(key)):
		return object{kindWorkload, key.Namespace, key.Name}, nil
	case !isKind:
		return object{}, otherKind(key.Namespace, key.Name)
	}
	return object{kind, t.namespace(), key.Name}, nil
}

// isOtherKind says that a word is kubectl's for a kind of Kubernetes' own, or has the dot of a custom kind's group.
func isOtherKind(word string) bool {
	word = strings.ToLower(word)
	for kind := range scheme.Scheme.AllKnownTypes() {
		if plural, singular := meta.UnsafeGuessKindToResource(kind); word == plural.Resource || word == singular.Resource {
			return true
		}
	}
	return strings.Contains(word, ".") || slices.Contains([]string{"ds", "rs", "rc", "cj", "po", "svc", "rollout", "rollouts"}, word)
}

func otherKind(kind, name string) error {
	return fmt.Errorf("%s/%s is of a kind that Handover does not follow, so nothing was looked at; it takes a workload, or deployment/, statefulset/, hpa/ or scaledobject/NAME", kind, name)
}

// hasWorkload counts what cannot be read as absent.
func (t *target) hasWorkload(ctx context.Context, filter status.Filter) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// As a rule there is no such namespace, which one request shows.
	if client, err := t.client(); err == nil {
		if list, err := client.Typed.AppsV1().Deployments(filter.Namespace).List(ctx, metav1.ListOptions{Limit: 1}); err == nil && len(list.Items) == 0 {
			return false
		}
	}
	seen, err := t.look(ctx, new(remote.Leaders), filter)
	return err == nil && len(seen.Workloads) > 0
}

package cli

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	if !isKind || !strings.Contains(arg, "/") || t.hasWorkload(ctx, status.Filter(key)) {
		return object{kindWorkload, key.Namespace, key.Name}, nil
	}
	return object{kind, t.namespace(), key.Name}, nil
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

package actors

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// GatewayResource is the resource of the made-up operator in docs/operators.md.
var GatewayResource = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "gateways"}

const gatewayOperator = "gateway-operator"

// GatewayOperator is that operator, for one namespace. It watches only Gateways and never polls,
// so it notices that the old slot is empty only when something wakes it.
type GatewayOperator struct {
	lifetime
	gateways    dynamic.ResourceInterface
	deployments appsclient.DeploymentInterface
}

type gateway struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image    string `json:"image"`
		Replicas int32  `json:"replicas"`
		Scaling  string `json:"scaling"`
	} `json:"spec"`
	Status struct {
		Color string `json:"color"`
		Phase string `json:"phase"`
	} `json:"status"`
}

// StartGatewayOperator installs the CRD and starts the operator.
func StartGatewayOperator(ctx context.Context, p *plane.Plane, namespace string) (*GatewayOperator, error) {
	if err := installOpenCRD(ctx, p, GatewayResource, "Gateway"); err != nil {
		return nil, err
	}
	o := &GatewayOperator{gateways: p.Dynamic.Resource(GatewayResource).Namespace(namespace), deployments: p.Client.AppsV1().Deployments(namespace)}
	ctx = o.begin(ctx)
	queue := workqueue.NewTypedDelayingQueue[cache.ObjectName]()
	context.AfterFunc(ctx, queue.ShutDown)
	if err := o.follow(ctx, dynamicinformer.NewFilteredDynamicInformer(p.Dynamic, GatewayResource, namespace, 0, nil, nil).Informer(), queue.Add); err != nil {
		o.Stop()
		return nil, fmt.Errorf("start the Gateway operator in %s: %w", namespace, err)
	}
	o.running.Go(func() {
		for name, stopped := queue.Get(); !stopped; name, stopped = queue.Get() {
			if err := o.reconcile(ctx, name.Name); err != nil && !apierrors.IsNotFound(err) {
				queue.AddAfter(name, retryDelay)
			}
			queue.Done(name)
		}
	})
	return o, nil
}

func (o *GatewayOperator) reconcile(ctx context.Context, name string) error {
	raw, err := o.gateways.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	g, err := decodeCustom[gateway](raw)
	if err != nil {
		return err
	}
	color, other := "blue", "green"
	if g.Status.Color == other {
		color, other = other, color
	}
	active, err := o.slot(ctx, g, color, g.Spec.Replicas)
	if err != nil {
		return err
	}
	idle, err := o.slot(ctx, g, other, 0)
	switch {
	case err != nil:
		return err
	case active.Spec.Template.Spec.Containers[0].Image != g.Spec.Image:
		idle.Spec.Template.Spec.Containers[0].Image = g.Spec.Image
		if err := o.update(ctx, idle); err != nil {
			return err
		}
		return o.report(ctx, g, other, "Switching")
	case g.Spec.Scaling != "external":
		active.Spec.Replicas, idle.Spec.Replicas = &g.Spec.Replicas, new(int32(0))
		for _, d := range []*appsv1.Deployment{active, idle} {
			if err := o.update(ctx, d); err != nil {
				return err
			}
		}
	case *idle.Spec.Replicas > 0 || idle.Status.Replicas > 0:
		return nil
	}
	return o.report(ctx, g, color, "Ready")
}

func (o *GatewayOperator) update(ctx context.Context, d *appsv1.Deployment) error {
	_, err := o.deployments.Update(ctx, d, metav1.UpdateOptions{FieldManager: gatewayOperator})
	return err
}

func (o *GatewayOperator) report(ctx context.Context, g gateway, color, phase string) error {
	patch := fmt.Appendf(nil, `{"status":{"color":%q,"phase":%q}}`, color, phase)
	_, err := o.gateways.Patch(ctx, g.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: gatewayOperator}, "status")
	return err
}

// slot returns a color's Deployment, which it first makes with that many replicas if need be.
func (o *GatewayOperator) slot(ctx context.Context, g gateway, color string, replicas int32) (*appsv1.Deployment, error) {
	name, own := g.Name+"-"+color, labels.Set{"example.com/gateway": g.Name, "example.com/color": color}
	if d, err := o.deployments.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return d, err
	}
	return o.deployments.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: own,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(&g, GatewayResource.GroupVersion().WithKind("Gateway"))},
		},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: own},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: own},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "app", Image: g.Spec.Image, ReadinessProbe: Probe(),
					Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
				}}},
			},
		},
	}, metav1.CreateOptions{FieldManager: gatewayOperator})
}

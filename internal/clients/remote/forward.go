package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Finder finds coordinators, and keeps one port-forward to each that is in a pod, for as long as the process runs.
type Finder struct {
	Client  *kube.Client
	Cluster *rest.Config
	// LocalPort is where a port-forward listens. Zero is any free port.
	LocalPort uint16

	mu       sync.Mutex
	forwards map[podPort]*forward
}

type podPort struct{ namespace, pod, port string }

type forward struct {
	// ready closes when url is set, and ended when err is.
	ready, ended chan struct{}
	url          string
	err          error
}

// forward returns a URL on loopback that leads to the loopback address of a pod.
func (f *Finder) forward(ctx context.Context, to podPort) (string, error) {
	f.mu.Lock()
	running := f.forwards[to]
	if running == nil {
		if f.forwards == nil {
			f.forwards = map[podPort]*forward{}
		}
		running = &forward{ready: make(chan struct{}), ended: make(chan struct{})}
		f.forwards[to] = running
		go f.run(to, running)
	}
	f.mu.Unlock()
	select {
	case <-running.ready:
		return running.url, nil
	case <-running.ended:
		return "", f.explain(ctx, to, running.err)
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (f *Finder) run(to podPort, running *forward) {
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.forwards, to)
		close(running.ended)
	}()
	dialer, err := f.dialer(to)
	if err != nil {
		running.err = err
		return
	}
	listening := make(chan struct{})
	forwarder, err := portforward.NewOnAddressesForStreaming(dialer, []string{"127.0.0.1"}, []string{fmt.Sprintf("%d:%s", f.LocalPort, to.port)}, nil, listening, nil, nil)
	if err != nil {
		running.err = err
		return
	}
	go func() {
		select {
		case <-listening:
			ports, _ := forwarder.GetPorts() // it fails only before it listens
			running.url = fmt.Sprintf("http://127.0.0.1:%d", ports[0].Local)
			close(running.ready)
		case <-running.ended:
		}
	}()
	running.err = cmp.Or(forwarder.ForwardPorts(), errors.New("the port-forward has ended"))
}

// dialer tries WebSockets and then SPDY, as kubectl does: old API servers have only the second, and some proxies pass only the first.
func (f *Finder) dialer(to podPort) (httpstream.Dialer, error) {
	address := f.Client.Typed.CoreV1().RESTClient().Post().Namespace(to.namespace).Resource("pods").Name(to.pod).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(f.Cluster)
	if err != nil {
		return nil, err
	}
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, f.Cluster)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	return portforward.NewFallbackDialerForStreaming(tunnel, plain, func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) }), nil
}

// explain tells a missing right from other failures, which the library's error does not.
func (f *Finder) explain(ctx context.Context, to podPort, cause error) error {
	review, err := f.Client.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: to.namespace, Verb: "create", Resource: "pods", Subresource: "portforward", Name: to.pod,
		}},
	}, metav1.CreateOptions{})
	if err == nil && !review.Status.Allowed {
		return apierrors.NewForbidden(corev1.Resource("pods/portforward"), to.pod, fmt.Errorf("you may not create it in namespace %s", to.namespace))
	}
	return cause
}

package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Client reaches one cluster.
type Client struct {
	Typed    kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	host     string

	metrics  metricsAPIs
	podLists *podLists
	// memory is nil except in a client from Remembering or Watching.
	memory *memory
}

// NewClient builds the clients. It makes no request.
func NewClient(base *rest.Config) (*Client, error) {
	transport, err := rest.HTTPClientFor(base)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	protobuf := rest.CopyConfig(base)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	protobuf.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c := &Client{host: base.Host}
	c.podLists = newPodLists(func(ctx context.Context, namespace, selector string) ([]*PodReport, error) {
		return c.livePods(selector).List(ctx, namespace)
	})
	var errs [4]error
	c.Typed, errs[0] = kubernetes.NewForConfigAndClient(protobuf, transport)
	c.Dynamic, errs[1] = dynamic.NewForConfigAndClient(base, transport)
	c.Metadata, errs[2] = metadata.NewForConfigAndClient(base, transport)
	c.metrics, errs[3] = newMetricsAPIs(base)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return c, nil
}

// Explain turns the error of a request into one line that says what to do.
func (c *Client) Explain(err error) error {
	var network *url.Error
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("no permission: %w; grant it, or name the namespaces that may be read with --namespace", err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept the credentials; check the kubeconfig", c.host)
	case errors.As(err, &network):
		return fmt.Errorf("cannot reach the cluster at %s: %w; check --kubeconfig and --context", c.host, network.Err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the cluster at %s does not answer; check --kubeconfig and --context", c.host)
	}
	return err
}

package actors

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// ServePortForward stands in for the kubelet's side of a port-forward, until ctx ends. The API server's side is
// real, with its check of rights. A kubelet connects to the pod's loopback address, and this to the machine's.
// It can be called once for a plane.
func ServePortForward(ctx context.Context, p *plane.Plane) error {
	kubelet := httptest.NewUnstartedServer(http.HandlerFunc(forwardPort))
	kubelet.TLS = &tls.Config{Certificates: []tls.Certificate{p.Certificate}}
	kubelet.StartTLS()
	context.AfterFunc(ctx, kubelet.Close)
	_, err := p.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "simulated"}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)}},
	}}, metav1.CreateOptions{})
	return err
}

func forwardPort(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replySent <-chan struct{}) error {
		go func() {
			<-replySent
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
				relay(stream)
			}
			_ = stream.Close()
		}()
		return nil
	})
	if connection != nil {
		<-connection.CloseChan()
	}
}

func relay(stream httpstream.Stream) {
	pod, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", stream.Headers().Get(corev1.PortHeader)))
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(pod, stream)
		_ = pod.Close()
	}()
	_, _ = io.Copy(stream, pod)
}

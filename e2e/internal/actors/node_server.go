package actors

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// nodeName is that of the one Node object, which the DaemonSet controller and the API server need.
const nodeName = "simulated"

// register stands in for the kubelet's server, with logs and port-forwards, until ctx ends. The API server's side is
// real, with its check of rights. A kubelet forwards to the pod's loopback address, and this to the machine's.
func (n *Node) register(ctx context.Context, p *plane.Plane) error {
	routes := http.NewServeMux()
	routes.HandleFunc("/portForward/", forwardPort)
	routes.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", n.serveLog)
	kubelet := httptest.NewUnstartedServer(routes)
	kubelet.TLS = &tls.Config{Certificates: []tls.Certificate{p.Certificate}}
	kubelet.StartTLS()
	context.AfterFunc(ctx, kubelet.Close)
	nodes := p.Client.CoreV1().Nodes()
	node, err := nodes.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "localhost"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)}},
	}}, metav1.CreateOptions{})
	if err == nil {
		node.Spec.Taints = nil
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
	}
	return err
}

// LastWords ends the log of each run that has ended.
const LastWords = "DATABASE_URL is not set"

// serveLog gives 100 lines, or their tail.
func (n *Node) serveLog(w http.ResponseWriter, r *http.Request) {
	pod, err := n.pods.Pods(r.PathValue("namespace")).Get(r.PathValue("pod"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	var status corev1.ContainerStatus
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if s.Name == r.PathValue("container") {
			status = s
		}
	}
	last := LastWords
	switch previous := r.URL.Query().Get("previous") == "true"; {
	case !previous && status.State.Running != nil:
		last = "still starting"
	case status.LastTerminationState.Terminated == nil && (previous || status.State.Terminated == nil):
		http.Error(w, "container "+r.PathValue("container")+" has no such run", http.StatusBadRequest)
		return
	}
	lines, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("tailLines"), "100")) // the API server has checked it
	_, _ = io.WriteString(w, strings.Repeat("\x1b[2J::error::##[error]working\n", lines-1)+last+"\n")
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

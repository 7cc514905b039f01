package actors

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	externalv1beta1 "k8s.io/metrics/pkg/apis/external_metrics/v1beta1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

const (
	metricsVersion  = "metrics.k8s.io/v1beta1"
	metricsPath     = "/apis/" + metricsVersion
	externalVersion = "external." + metricsVersion
	externalPath    = "/apis/" + externalVersion

	metricsService = `
apiVersion: v1
kind: Service
metadata: {name: simulated-metrics, namespace: kube-system}
spec: {type: ExternalName, externalName: localhost}`

	metricsAPIService = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.%[1]s}
spec:
  group: %[1]s
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: simulated-metrics, namespace: kube-system, port: %[2]d}`
)

// StartMetrics starts the one metrics API of a plane, and waits until the API server serves it.
func StartMetrics(ctx context.Context, p *plane.Plane, node *Node) (*Metrics, error) {
	port, err := plane.FreePort()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", plane.Address(port))
	if err != nil {
		return nil, fmt.Errorf("start the metrics API: %w", err)
	}
	m := &Metrics{node: node, namespaces: map[string]*namespaceMetrics{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+metricsPath, discovery(metricsVersion, "pods", "PodMetrics", "list"))
	mux.HandleFunc("GET "+externalPath, discovery(externalVersion, "externalmetrics", "ExternalMetricValueList", "get"))
	mux.HandleFunc("GET "+externalPath+"/namespaces/{namespace}/{metric}", m.serveExternal)
	mux.HandleFunc("GET "+metricsPath+"/namespaces/{namespace}/pods", m.servePods)
	server := &http.Server{
		Handler:           mux,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{p.Certificate}},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // An API server that is killed drops its connections.
	}
	ctx = m.begin(ctx)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	m.running.Go(func() { _ = server.ServeTLS(listener, "", "") })

	if err := registerMetrics(ctx, p, port); err != nil {
		m.Stop()
		return nil, fmt.Errorf("start the metrics API: %w", err)
	}
	return m, nil
}

func registerMetrics(ctx context.Context, p *plane.Plane, port int) error {
	if err := apply(ctx, p, "/api/v1/namespaces/kube-system/services/simulated-metrics", metricsService); err != nil {
		return err
	}
	for _, group := range []string{metricsv1beta1.GroupName, externalv1beta1.GroupName} {
		if err := apply(ctx, p, "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1."+group, fmt.Sprintf(metricsAPIService, group, port)); err != nil {
			return err
		}
	}
	return await(ctx, "the API server to serve metrics", func(ctx context.Context) error {
		return errors.Join(get(ctx, p, metricsPath), get(ctx, p, externalPath))
	})
}

// apply serves the kinds for which client-go has no types.
func apply(ctx context.Context, p *plane.Plane, path, manifest string) error {
	body, err := yaml.YAMLToJSON([]byte(manifest))
	if err == nil {
		err = p.Client.Discovery().RESTClient().Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", "e2e").Body(body).Do(ctx).Error()
	}
	if err != nil {
		return fmt.Errorf("apply %s: %w", path, err)
	}
	return nil
}

func get(ctx context.Context, p *plane.Plane, path string) error {
	return p.Client.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Error()
}

func discovery(version, name, kind, verb string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		serveJSON(w, &metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: version,
			APIResources: []metav1.APIResource{{Name: name, Kind: kind, Namespaced: true, Verbs: []string{verb}}},
		})
	}
}

func (m *Metrics) servePods(w http.ResponseWriter, r *http.Request) {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if namespace := r.PathValue("namespace"); !fromHPA(r) || m.wait(r.Context(), namespace) {
		m.countSync(r)
		serveJSON(w, &metricsv1beta1.PodMetricsList{
			TypeMeta: metav1.TypeMeta{APIVersion: metricsVersion, Kind: "PodMetricsList"},
			Items:    m.measure(namespace, selector),
		})
	}
}

func fromHPA(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "kube-controller-manager")
}

// countSync leaves out what Handover asks.
func (m *Metrics) countSync(r *http.Request) {
	if fromHPA(r) {
		m.with(r.PathValue("namespace"), func(n *namespaceMetrics) { n.answered++ })
	}
}

func (m *Metrics) serveExternal(w http.ResponseWriter, r *http.Request) {
	m.countSync(r)
	list := &externalv1beta1.ExternalMetricValueList{TypeMeta: metav1.TypeMeta{APIVersion: externalVersion, Kind: "ExternalMetricValueList"}}
	m.with(r.PathValue("namespace"), func(n *namespaceMetrics) {
		if value, set := n.external[r.PathValue("metric")]; set {
			list.Items = append(list.Items, externalv1beta1.ExternalMetricValue{
				MetricName: r.PathValue("metric"), Timestamp: metav1.Now(), Value: *resource.NewQuantity(value, resource.DecimalSI),
			})
		}
	})
	serveJSON(w, list)
}

func serveJSON(w http.ResponseWriter, object runtime.Object) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object) // It fails only if the caller has gone.
}

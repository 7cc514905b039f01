//go:build e2e

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/handover-dev/handover/internal/keys"
)

// simulatedAPI serves what one coordinator asks for, with controllers that are
// done at once. It proves no guarantee; it is only quick.
type simulatedAPI struct {
	mu       sync.Mutex
	version  int
	objects  map[string]map[string]metav1.Object // by resource and name
	watchers map[chan []byte]watched

	podWatches atomic.Int32
}

type watched struct{ resource, selector string }

// simulatedPods is the most pods that a slot has.
const simulatedPods = 2

var simulatedKinds = map[string]metav1.TypeMeta{
	"deployments":              {APIVersion: "apps/v1", Kind: "Deployment"},
	"horizontalpodautoscalers": {APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"},
	"services":                 {APIVersion: "v1", Kind: "Service"},
	"replicasets":              {APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"},
	"pods":                     {APIVersion: "v1", Kind: "Pod"},
}

func newSimulatedAPI(namespace string, workloads int) *simulatedAPI {
	api := &simulatedAPI{objects: map[string]map[string]metav1.Object{"deployments": {}, "horizontalpodautoscalers": {}}, watchers: map[chan []byte]watched{}}
	for i := range workloads {
		hpa := hpaOf(workloadName(i), simulatedPods)
		for _, object := range []metav1.Object{slotOf(hpa.Name, "blue", simulatedPods), slotOf(hpa.Name, "green", 0), hpa} {
			object.SetNamespace(namespace)
			object.SetUID(types.UID(object.GetName()))
			api.put(object)
		}
	}
	return api
}

// put does the controllers' part, and tells the watchers.
func (api *simulatedAPI) put(object metav1.Object) {
	resource := "deployments"
	switch o := object.(type) {
	case *appsv1.Deployment:
		n := *o.Spec.Replicas
		o.TypeMeta, o.Status = simulatedKinds[resource], appsv1.DeploymentStatus{Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
		o.Spec.Template.Spec.Containers[0].Env = nil
	case *autoscalingv2.HorizontalPodAutoscaler:
		resource = "horizontalpodautoscalers"
		o.TypeMeta = simulatedKinds[resource]
		o.Status.Conditions = nil
	}
	api.version++
	object.SetResourceVersion(strconv.Itoa(api.version))
	api.objects[resource][object.GetName()] = object
	text, _ := json.Marshal(object)
	for watcher, watched := range api.watchers {
		if watched.resource == resource {
			watcher <- fmt.Appendf(nil, `{"type":"MODIFIED","object":%s}`+"\n", text)
		}
		if d, ok := object.(*appsv1.Deployment); ok && watched.resource == "pods" && selects(watched.selector, d) {
			sendPods(watcher, d)
		}
	}
}

func selects(selector string, d *appsv1.Deployment) bool {
	parsed, err := labels.Parse(selector)
	return err == nil && parsed.Matches(labels.Set(d.Labels))
}

func podOf(d *appsv1.Deployment, i int32) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":%q,"name":"%s-%d","labels":{"pod-template-hash":"a"},`+
		`"ownerReferences":[{"kind":"ReplicaSet","name":"%[2]s-a","controller":true}]}}`, d.Namespace, d.Name, i)
}

// sendPods says of each pod whether it exists, which it does as far as its Deployment has replicas.
func sendPods(watcher chan<- []byte, d *appsv1.Deployment) {
	for i := range int32(simulatedPods) {
		event := watch.Deleted
		if i < *d.Spec.Replicas {
			event = watch.Modified
		}
		watcher <- fmt.Appendf(nil, `{"type":%q,"object":%s}`+"\n", event, podOf(d, i))
	}
}

// selected lists the Deployments whose pods a request asks for.
func (api *simulatedAPI) selected(r *http.Request) (found []*appsv1.Deployment) {
	selector := r.URL.Query().Get("labelSelector")
	for _, object := range api.objects["deployments"] {
		if d := object.(*appsv1.Deployment); strings.HasSuffix(r.URL.Path, "/pods") && selects(selector, d) {
			found = append(found, d)
		}
	}
	return found
}

// release gives every idle slot an image.
func (api *simulatedAPI) release(image string) {
	api.mu.Lock()
	defer api.mu.Unlock()
	for _, object := range api.objects["deployments"] {
		if d := object.(*appsv1.Deployment); *d.Spec.Replicas == 0 {
			d.Spec.Template.Spec.Containers[0].Image = image
			api.put(d)
		}
	}
}

func (api *simulatedAPI) atRest() bool {
	api.mu.Lock()
	defer api.mu.Unlock()
	for _, object := range api.objects["horizontalpodautoscalers"] {
		if object.GetAnnotations()[keys.Undo] != "" {
			return false
		}
	}
	return true
}

func (api *simulatedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, path, _ := strings.Cut(r.URL.Path, "/namespaces/")
	parts := append(strings.Split(path, "/"), "", "")
	resource, name := parts[1], parts[2]
	kind, served := simulatedKinds[resource]
	if strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata") {
		kind = simulatedKinds["replicasets"]
	}
	w.Header().Set("Content-Type", "application/json")
	body, _ := io.ReadAll(r.Body)
	switch {
	case resource == "events":
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Event"}`)
	case !served:
		http.NotFound(w, r)
	case r.URL.Query().Get("watch") == "true":
		api.watch(w, r, resource)
	default:
		api.mu.Lock()
		defer api.mu.Unlock()
		if name == "" {
			api.list(w, r, resource, kind)
			return
		}
		object := api.objects[resource][name]
		if r.Method == http.MethodPatch {
			patch(object, body)
			api.put(object)
		}
		_ = json.NewEncoder(w).Encode(object)
	}
}

func (api *simulatedAPI) list(w io.Writer, r *http.Request, resource string, kind metav1.TypeMeta) {
	var items []string
	for _, object := range api.objects[resource] {
		text, _ := json.Marshal(object)
		items = append(items, string(text))
	}
	for _, d := range api.selected(r) {
		for i := range *d.Spec.Replicas {
			items = append(items, podOf(d, i))
		}
	}
	_, _ = fmt.Fprintf(w, `{"apiVersion":%q,"kind":"%sList","metadata":{"resourceVersion":"%d"},"items":[%s]}`, kind.APIVersion, kind.Kind, api.version, strings.Join(items, ","))
}

func (api *simulatedAPI) watch(w http.ResponseWriter, r *http.Request, resource string) {
	events := make(chan []byte, 4096)
	api.mu.Lock()
	api.watchers[events] = watched{resource, r.URL.Query().Get("labelSelector")}
	for _, d := range api.selected(r) {
		sendPods(events, d)
	}
	api.mu.Unlock()
	if resource == "pods" {
		api.podWatches.Add(1)
		defer api.podWatches.Add(-1)
	}
	for {
		w.(http.Flusher).Flush()
		select {
		case event := <-events:
			_, _ = w.Write(event)
		case <-r.Context().Done():
			api.mu.Lock()
			defer api.mu.Unlock()
			delete(api.watchers, events)
			return
		}
	}
}

// patch knows the two shapes that a handover sends.
func patch(object metav1.Object, body []byte) {
	var operations []struct{ Value json.RawMessage }
	if d, ok := object.(*appsv1.Deployment); ok && json.Unmarshal(body, &operations) == nil {
		_ = json.Unmarshal(operations[len(operations)-1].Value, d.Spec.Replicas)
		return
	}
	_ = json.Unmarshal(body, object)
	object.SetManagedFields(nil)
	if strings.Contains(string(body), strconv.Quote(keys.Undo)+":null") {
		delete(object.GetAnnotations(), keys.Undo)
	}
}

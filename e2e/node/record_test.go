//go:build e2e && node

package node

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

var recorded = []schema.GroupVersionResource{
	{Version: "v1", Resource: "pods"}, {Version: "v1", Resource: "events"}, {Group: "batch", Version: "v1", Resource: "jobs"},
	{Group: "apps", Version: "v1", Resource: "deployments"}, {Group: "apps", Version: "v1", Resource: "replicasets"},
	{Group: "apps", Version: "v1", Resource: "statefulsets"}, {Group: "apps", Version: "v1", Resource: "daemonsets"},
}

// recorder keeps what the API server shows of a namespace.
type recorder struct {
	stop context.CancelFunc

	mu      sync.Mutex
	changes []change
}

func startRecorder(s *scenario.Scenario) *recorder {
	ctx, stop := context.WithCancel(s.Ctx)
	r := &recorder{stop: stop}
	for _, resource := range recorded {
		w, err := s.Plane.Dynamic.Resource(resource).Namespace(s.Namespace).Watch(ctx, metav1.ListOptions{})
		s.Must(err)
		go func() {
			for event := range w.ResultChan() {
				if object, err := json.Marshal(event.Object); err == nil && event.Type != watch.Error {
					r.add(event.Type, object)
				}
			}
		}()
	}
	return r
}

func (r *recorder) add(kind watch.EventType, object json.RawMessage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changes = append(r.changes, change{time.Now().UTC(), kind, object})
}

func (r *recorder) save(path string) error {
	r.stop()
	r.add(ended, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	var packed bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	for _, c := range r.changes {
		err = errors.Join(err, json.NewEncoder(zipped).Encode(c))
	}
	if err = errors.Join(err, zipped.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}

package node

import (
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

// replay is what Handover knows of a namespace at one moment of a recording.
type replay struct {
	client *kube.Client
	// ahead is added to the node's clock.
	ahead time.Duration

	deployment *kube.Deployment
	other      *kube.Rollable
	sets       map[string]*kube.ReplicaSet
	pods       map[string]*kube.PodReport
	events     map[string]*kube.Event
}

func (r *replay) apply(kind string, event watch.EventType, whole runtime.Object) {
	switch o := whole.(type) {
	case *corev1.Pod:
		for _, at := range kube.NodeTimes(&o.Status) {
			at.Time = at.Add(r.ahead)
		}
		if r.pods[o.Name] = r.client.PodReports("").Trim(o); event == watch.Deleted {
			delete(r.pods, o.Name)
		}
	case *corev1.Event:
		if o.Source.Component == "kubelet" {
			o.FirstTimestamp.Time, o.LastTimestamp.Time = o.FirstTimestamp.Add(r.ahead), o.LastTimestamp.Add(r.ahead)
		}
		if e := r.client.Events().Trim(o); e != nil {
			r.events[o.Name] = e
		}
	case *appsv1.ReplicaSet:
		r.sets[o.Name] = r.client.ReplicaSets("").Trim(&metav1.PartialObjectMetadata{ObjectMeta: o.ObjectMeta})
	case *appsv1.Deployment:
		r.deployment = kube.TrimDeployment(o)
	default:
		r.other = r.client.Rollables(kind).Trim(o)
	}
}

// look judges as a command does that has seen nothing before.
func (r *replay) look(now time.Time) (_ status.Rollout, observed bool) {
	o := r.other
	if r.deployment != nil {
		o = new(r.deployment.Rollable(slices.Collect(maps.Values(r.sets))))
	}
	if o == nil {
		return status.Rollout{}, false
	}
	return diagnosis.Judge(diagnosis.Sort(slices.Collect(maps.Values(r.pods)), slices.Collect(maps.Values(r.events)))(*o), time.Minute, now).Rollout, o.Observed
}

func read(t *testing.T, m mistake) (changes []change) {
	file, err := os.Open(m.recording())
	if err != nil {
		t.Fatalf("%v; record it with `make test-node RECORD=1 RUN=/%s`", err, m.name)
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	for lines := json.NewDecoder(text); err == nil && lines.More(); {
		changes = append(changes, change{})
		err = lines.Decode(&changes[len(changes)-1])
	}
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

// play looks after each change and each second, and returns how long the reason took.
func play(t *testing.T, m mistake, changes []change, ahead time.Duration) time.Duration {
	client, err := kube.NewClient(&rest.Config{Host: "http://127.0.0.1:1"})
	if err != nil {
		t.Fatal(err)
	}
	r := &replay{client: client, ahead: ahead, sets: map[string]*kube.ReplicaSet{}, pods: map[string]*kube.PodReport{}, events: map[string]*kube.Event{}}
	var made, given time.Time
	var last status.Rollout
	look := func(now time.Time) {
		seen, observed := r.look(now)
		switch last = seen; {
		case made.IsZero(), !observed:
		case (m.cause == "" || m.waits) && seen.State == status.Stuck:
			t.Fatalf("after %s it is stuck: %+v", now.Sub(made), seen)
		case m.cause == "":
			given = now
		case !given.IsZero() && !m.waits && (seen.State != status.Stuck || seen.Problems[0].Cause != m.cause && !strings.Contains(seen.Problems[0].Message, "has just been started again")):
			t.Fatalf("it was stuck, and after %s it is %+v", now.Sub(made), seen)
		case given.IsZero() && m.isExplained(seen):
			given = now
		}
	}
	for i, c := range changes {
		if c.Type == mistakeMade {
			made = c.At
		}
		if c.Object != nil {
			whole, kind, err := scheme.Codecs.UniversalDeserializer().Decode(c.Object, nil, nil)
			if err != nil {
				t.Fatal(err)
			}
			r.apply(kind.Kind, c.Type, whole)
		}
		for now := c.At; i+1 < len(changes) && now.Before(changes[i+1].At); now = now.Add(time.Second) {
			look(now)
		}
	}
	if m.cause == "" && last.State != status.Complete || given.IsZero() || given.Sub(made) > timeForTheReason {
		t.Fatalf("want %q with %q and %q, got %+v", m.cause, m.says, m.next, last)
	}
	return given.Sub(made)
}

func TestTheRecordingsGetTheirReasons(t *testing.T) {
	for _, m := range trials() {
		t.Run(m.name, func(t *testing.T) {
			changes := read(t, m)
			took, skewed := play(t, m, changes, 0), play(t, m, changes, time.Hour)
			if t.Logf("%s after %.0f s", m.cause, took.Seconds()); skewed > took+5*time.Second {
				t.Errorf("with a node whose clock is an hour ahead the reason takes %s, and otherwise %s", skewed, took)
			}
		})
	}
}

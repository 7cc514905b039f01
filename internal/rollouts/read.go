// Package rollouts tells how the rollouts of Deployments, StatefulSets, DaemonSets and Jobs stand. It only reads.
//
// [Read] looks once, for a command. Package watcher keeps looking, for the
// coordinator. Both leave the judgement to package diagnosis.
package rollouts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

// ErrNotFound says that the object that was asked for does not exist.
var ErrNotFound = errors.New("not found")

// Query says which rollouts to read.
type Query struct {
	// Namespace is empty for all.
	Namespace string
	// Kind is one of the [kube.RollingKinds], or empty for all.
	Kind string
	// Name asks for one object, which is returned even if it is complete or ignored.
	Name string
	// Patience is how long a hard cause lasts before the rollout is stuck.
	Patience time.Duration
}

// Reading is how one rollout stands.
type Reading struct {
	status.Rollout
	// Template is a fingerprint, and Runs are of the pods that have it.
	Template string
	Runs     []diagnosis.Run
	// Annotations holds those under handover.dev/, and Labelled says that it has the label of a pair.
	Annotations map[string]string
	Labelled    bool
}

// Read returns the rollouts that are not complete, in order. Notes say, once each,
// what it had no right to read and did without. It needs no right outside the namespace.
func Read(ctx context.Context, client *kube.Client, query Query) (found []Reading, notes []string, err error) {
	r := &reader{client: client, Query: query}
	spaces, err := r.subjects(ctx)
	if err != nil {
		return nil, nil, client.Explain(err)
	}
	if r.Name != "" && len(spaces) == 0 {
		kind := cmp.Or(strings.ToLower(r.Kind), "object")
		return nil, r.notes, fmt.Errorf("%s %s is %w in namespace %s; see `kubectl get deployments,statefulsets,daemonsets,jobs -n %[4]s`", kind, r.Name, ErrNotFound, r.Namespace)
	}
	for namespace, subjects := range spaces {
		judged, err := r.judge(ctx, namespace, subjects)
		if err != nil {
			return nil, nil, client.Explain(err)
		}
		found = append(found, judged...)
	}
	slices.SortFunc(found, func(a, b Reading) int { return status.CompareRollouts(a.Rollout, b.Rollout) })
	return found, r.notes, nil
}

type reader struct {
	Query
	client *kube.Client
	notes  []string
}

// subject has its Deployment, if it is one.
type subject struct {
	kube.Rollable
	deployment *kube.Deployment
}

// subjects returns, by namespace, the objects that need a closer look.
func (r *reader) subjects(ctx context.Context) (map[string][]subject, error) {
	spaces := map[string][]subject{}
	add := func(s subject) {
		if ignored, _ := keys.Ignoring(s.Ignore); r.Name != "" || !ignored && !s.AtRest() && s.Listed(time.Now()) {
			spaces[s.Namespace] = append(spaces[s.Namespace], s)
		}
	}
	if r.Kind == "" || r.Kind == kube.DeploymentKind.Kind {
		deployments, err := oneOrAll(ctx, r.Query, r.client.Deployment, r.client.Deployments().List)
		if err != nil {
			return nil, err
		}
		for _, d := range deployments {
			add(subject{d.Rollable(nil), d})
		}
	}
	for _, kind := range kube.RollingKinds[1:] {
		if r.Kind != "" && r.Kind != kind.Kind {
			continue
		}
		sets, err := oneOrAll(ctx, r.Query, func(ctx context.Context, namespace, name string) (*kube.Rollable, error) {
			return r.client.Rollable(ctx, kind.Kind, namespace, name)
		}, r.client.Rollables(kind.Kind).List)
		if r.Kind == "" {
			err = r.doWithout(err, kube.ResourceName(kind.Kind), "they are left out")
		}
		if err != nil {
			return nil, err
		}
		for _, set := range sets {
			add(subject{Rollable: *set})
		}
	}
	return spaces, nil
}

func oneOrAll[T kube.Deployment | kube.Rollable](ctx context.Context, query Query,
	get func(ctx context.Context, namespace, name string) (*T, error), list func(ctx context.Context, namespace string) ([]*T, error),
) ([]*T, error) {
	if query.Name == "" {
		return list(ctx, query.Namespace)
	}
	one, err := get(ctx, query.Namespace, query.Name)
	if one == nil {
		return nil, err
	}
	return []*T{one}, nil
}

// doWithout turns a missing right into a note.
func (r *reader) doWithout(err error, resource, loss string) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	if note := fmt.Sprintf("no permission to list %s, so %s", resource, loss); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
	return nil
}

func (r *reader) judge(ctx context.Context, namespace string, subjects []subject) (found []Reading, _ error) {
	var selector string
	if len(subjects) == 1 {
		selector = subjects[0].Selector
	}
	sets, setsErr := r.client.ReplicaSets(selector).List(ctx, namespace)
	pods, podsErr := r.client.PodReports(selector).List(ctx, namespace)
	var events []*kube.Event
	var eventsErr error
	// A busy namespace has many, and they say nothing of what is at rest with all its pods well.
	if slices.ContainsFunc(pods, func(pod *kube.PodReport) bool { return pod.Detail != nil }) || slices.ContainsFunc(subjects, func(s subject) bool { return !s.AtRest() }) {
		events, eventsErr = r.client.Events().List(ctx, namespace)
	}
	if err := cmp.Or(
		r.doWithout(setsErr, "replicasets", "old pods are told from new ones by their images"),
		r.doWithout(podsErr, "pods", "most causes cannot be named"),
		r.doWithout(eventsErr, "events", "causes that only an Event gives, such as a failed mount or probe, cannot be named"),
	); err != nil {
		return nil, err
	}
	evidenceOf := diagnosis.Sort(pods, events)
	for _, s := range subjects {
		if s.deployment != nil {
			s.Rollable = s.deployment.Rollable(sets)
		}
		evidence := evidenceOf(s.Rollable)
		evidence.PodsUnknown = podsErr != nil
		if r.Name == "" {
			_, evidence.Ignored = keys.Ignoring(s.Ignore)
		}
		rollout := diagnosis.Judge(evidence, r.Patience, time.Now()).Rollout
		if s.deployment != nil {
			rollout.Workload = s.Labels.Get(keys.Workload)
		}
		found = append(found, Reading{rollout, s.Template, evidence.Runs(), s.Annotations, s.Labels.Has(keys.Workload)})
	}
	return found, nil
}

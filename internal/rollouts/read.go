// Package rollouts tells how the rollouts of Deployments and StatefulSets stand. It only reads.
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
	// Kind is Deployment, StatefulSet, or empty for both.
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
		kind := cmp.Or(strings.ToLower(r.Kind), "deployment or statefulset")
		return nil, r.notes, fmt.Errorf("%s %s is %w in namespace %s; see `kubectl get deployments,statefulsets -n %[4]s`", kind, r.Name, ErrNotFound, r.Namespace)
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
		if ignored, _ := keys.Ignoring(s.Ignore); r.Name != "" || !ignored && !s.AtRest() {
			spaces[s.Namespace] = append(spaces[s.Namespace], s)
		}
	}
	if r.Kind != kube.StatefulSetKind.Kind {
		deployments, err := oneOrAll(ctx, r.Query, r.client.Deployment, r.client.ListDeployments)
		if err != nil {
			return nil, err
		}
		for _, d := range deployments {
			add(subject{d.Rollable(nil), d})
		}
	}
	if r.Kind != kube.DeploymentKind.Kind {
		sets, err := oneOrAll(ctx, r.Query, r.client.StatefulSet, r.client.ListStatefulSets)
		if r.Kind == "" {
			err = r.doWithout(err, "statefulsets", "they are left out")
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
	sets, setsErr := r.client.ListReplicaSets(ctx, namespace, selector)
	pods, podsErr := r.client.ListPodReports(ctx, namespace, selector)
	var events []*kube.Event
	var eventsErr error
	// A busy namespace has many, and they say nothing of what is at rest with all its pods well.
	if slices.ContainsFunc(pods, func(pod *kube.PodReport) bool { return pod.Detail != nil }) || slices.ContainsFunc(subjects, func(s subject) bool { return !s.AtRest() }) {
		events, eventsErr = r.client.ListEvents(ctx, namespace)
	}
	if err := cmp.Or(
		r.doWithout(setsErr, "replicasets", "old pods are told from new ones by their images"),
		r.doWithout(podsErr, "pods", "most causes cannot be named"),
		r.doWithout(eventsErr, "events", "failed mounts, pulls under way and nodes on their way are not seen"),
	); err != nil {
		return nil, err
	}
	owned, about := map[string][]*kube.PodReport{}, map[string][]*kube.Event{}
	for _, pod := range pods {
		owned[pod.Owner] = append(owned[pod.Owner], pod)
	}
	for _, e := range events {
		about[e.About] = append(about[e.About], e)
	}
	scaleUp := kube.LastScaleUp(events)
	for _, s := range subjects {
		evidence := diagnosis.Evidence{
			Rollable: s.Rollable, Pods: owned[kube.OwnerKey(s.Kind, s.Name)], PodsUnknown: podsErr != nil,
			Events: func(uid string) []*kube.Event { return about[uid] }, ScaleUp: scaleUp,
		}
		if s.deployment != nil {
			evidence.Rollable = s.deployment.Rollable(sets)
		}
		if r.Name == "" {
			_, evidence.Ignored = keys.Ignoring(s.Ignore)
		}
		rollout := diagnosis.Judge(evidence, r.Patience, time.Now()).Rollout
		if s.deployment != nil {
			rollout.Workload = s.Labels.Get(keys.Workload)
		}
		found = append(found, Reading{rollout, s.Template, evidence.Runs()})
	}
	return found, nil
}

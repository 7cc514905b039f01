package guarded

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
)

// writeTimeout bounds each write.
const writeTimeout = 15 * time.Second

// Cluster is the driver's way to one Deployment.
type Cluster struct {
	Client  *kube.Client
	Cache   *kubecache.Cache
	Catalog *workload.Catalog
	// Objects are as they were last read.
	Objects *Objects
}

// Read asks for the Deployment and then for its ReplicaSets, so that those are no older than its status says.
func (c Cluster) Read(ctx context.Context, _ bool) (obs canary.Observation, cachedPods bool, err error) {
	apps, was := c.Client.Typed.AppsV1(), c.Objects.Deployment
	whole, err := apps.Deployments(was.Namespace).Get(ctx, was.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return obs, false, nil
	} else if err != nil {
		return obs, false, err
	}
	d := kube.TrimDeployment(whole)
	sets, err := apps.ReplicaSets(d.Namespace).List(ctx, metav1.ListOptions{LabelSelector: d.Selector})
	if err != nil {
		return obs, false, err
	}
	d.Steering = kube.SteeringOf(whole)
	o := Gather(c.Cache, c.Catalog, d)
	o.whole = whole
	for i := range sets.Items {
		if s := &sets.Items[i]; metav1.IsControlledBy(s, whole) && s.DeletionTimestamp == nil {
			o.sets = append(o.sets, canary.ReplicaSet{
				Object:   machine.Object{Kind: machine.KindReplicaSet, Name: s.Name, UID: string(s.UID), Version: s.ResourceVersion},
				Revision: kube.RevisionOf(&s.Spec.Template), Created: s.CreationTimestamp.Time, Number: kube.RevisionNumber(s), Reused: kube.IsReused(s), Record: s.Annotations[keys.Rollout],
				Spec: *s.Spec.Replicas, Ready: s.Status.ReadyReplicas, Available: s.Status.AvailableReplicas, MinReady: s.Spec.MinReadySeconds, SizedFor: kube.SizedFor(s),
			})
		}
	}
	// Two may have one fingerprint, if they differ only in a field that is newer than our libraries. The later is the Deployment's.
	slices.SortStableFunc(o.sets, func(a, b canary.ReplicaSet) int {
		return cmp.Or(cmp.Compare(min(1, b.Spec), min(1, a.Spec)), b.Created.Compare(a.Created))
	})
	*c.Objects = o
	return o.Describe(), false, nil
}

// Apply implements [driver.Applier].
func (c Cluster) Apply(ctx context.Context, action machine.Action) (driver.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	d := c.Objects.whole
	target := kubewrite.Target{Resource: kube.DeploymentResource, Namespace: d.Namespace, Object: action.Object, Owners: d.ManagedFields, Bare: len(d.Annotations) == 0}
	if action.Object.Kind == machine.KindReplicaSet {
		target.Resource = kube.ReplicaSetResource
	}
	err := kubewrite.Apply(ctx, c.Client, target, action)
	return workload.AnswerOf(err), err
}

// Restore runs the machine from the cluster alone, with the caller's rights, until the Deployment is as its user wrote it.
type Restore struct {
	canary.Restore
	DryRun bool
	// Did hears of each write.
	Did func(machine.Action)

	state    machine.State
	decision canary.Decision
}

// Run returns the note on a Deployment that has to stay paused, since its template was rejected. A rollback that is under way is finished first.
func (r *Restore) Run(ctx context.Context, cluster Cluster) (stillPaused string, err error) {
	var writer driver.Writer
	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := (&driver.Driver[canary.Observation]{Cluster: cluster, Machine: r, Writer: &writer}).Run(ctx)
		if kubewrite.Outdated(err) || errors.Is(err, driver.ErrMoreToDo) {
			return false, nil
		}
		release := r.decision.Record.Release
		return r.DryRun || len(r.decision.Actions) == 0 && (release == nil || release.Undone), err
	})
	if stall := r.decision.State.Stall; err == nil && stall != nil {
		if stillPaused = stall.Message + ". Next: " + stall.Next; stall.Reason == machine.NewerRecord {
			return "", errors.New(stillPaused)
		}
	}
	return stillPaused, err
}

// Decide implements [driver.Machine].
func (r *Restore) Decide(obs canary.Observation) (plan driver.Plan, err error) {
	obs.Restore = &r.Restore
	if r.decision, err = canary.Decide(r.state, obs, time.Now()); !r.DryRun {
		return driver.Plan{Actions: r.decision.Actions}, err
	}
	for _, action := range r.decision.Actions {
		r.Did(action)
	}
	return driver.Plan{}, err
}

// Save implements [driver.Machine].
func (r *Restore) Save() { r.state = r.decision.State }

// Learn implements [driver.Machine].
func (r *Restore) Learn(attempt driver.Attempt) {
	if r.state = attempt.After(r.state, time.Now()); attempt.Answer == driver.Accepted {
		r.Did(attempt.Action)
	}
}

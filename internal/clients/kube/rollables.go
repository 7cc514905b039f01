package kube

import (
	"math"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/keys"
)

// defaultDeadline stands in where an object has no progress deadline, as only a Deployment does.
const defaultDeadline = 10 * time.Minute

// Rollable is an object of one of the [RollingKinds], as far as its rollouts go.
type Rollable struct {
	Meta
	Kind   string
	Labels Labels
	// Annotations holds only those under handover.dev/, and Template is a fingerprint.
	Annotations map[string]string
	Template    string
	Generation  int64
	// Ignore is the value of the annotation handover.dev/ignore.
	Ignore   string
	Selector string
	Images   []string
	// Revision is the [PodReport.Revision] of pods with the current template, or empty if that is unknown.
	Revision string
	// Revised is when the template was new, if that is known.
	Revised time.Time

	Observed, Paused                      bool
	Replicas, Current, Updated, Available int32
	// Kept is how many pods a partition or OnDelete leaves on an earlier template.
	Kept int32
	// Ordered says that it replaces no pod while one is not ready.
	Ordered bool
	// Recreates says that all old pods go before a new one comes, and KeepsAllAvailable that none goes before a new one is available.
	Recreates, KeepsAllAvailable bool
	// Scheduled says that it is a Job of a CronJob.
	Scheduled bool
	Refusal   string
	// ReplicaSets are those of a Deployment, and GaveUp is set for a Job that has failed. Either may be nil.
	ReplicaSets []*ReplicaSet
	GaveUp      *JobFailure
	Pace
}

// Pace is what an object says of its rollout's timing.
type Pace struct {
	Deadline, MinReady time.Duration
	// Progressed is when its controller last saw an unfinished rollout advance.
	Progressed   time.Time
	RefusedSince time.Time
	// Edited is when it was last written to, other than its status or its scale.
	Edited time.Time
	// Finished says that the current template has been rolled out. Scaling does not undo that.
	Finished bool
	// Overdue says that its controller has found the deadline passed.
	Overdue  bool
	Deleting bool
}

// Key tells it from others of its namespace. That of a Deployment is its name.
func (r *Rollable) Key() string {
	if r.Kind == DeploymentKind.Kind {
		return r.Name
	}
	return OwnerKey(r.Kind, r.Name)
}

// AtRest says that it has all its pods, of the current template and available.
func (r *Rollable) AtRest() bool {
	if r.Kind == JobKind.Kind {
		return r.Deleting || r.Finished
	}
	return r.Deleting || r.Observed && r.Current == r.Replicas && r.Updated == r.Replicas && r.Available >= r.Replicas
}

// Rollable describes a Deployment, given its ReplicaSets.
func (d *Deployment) Rollable(sets []*ReplicaSet) Rollable {
	r := Rollable{
		Meta: d.Meta, Kind: DeploymentKind.Kind, Labels: d.Labels, Ignore: d.Annotations[keys.Ignore], Selector: d.Selector, Images: d.Images,
		Observed: d.Observed, Paused: d.Paused, Replicas: d.Replicas, Current: d.Current, Updated: d.Updated, Available: d.Available,
		Refusal: d.Refusal, Pace: d.Pace, Annotations: d.Annotations, Template: d.Template, Generation: d.Generation,
		Recreates: d.Strategy.Recreate, KeepsAllAvailable: d.Strategy.keepsAllAvailable(d.Replicas),
	}
	for _, set := range sets {
		if set.Deployment != d.Name {
			continue
		}
		if r.ReplicaSets = append(r.ReplicaSets, set); set.Revision == d.Revision {
			if r.Revision = set.Name; !set.Reused {
				r.Revised = set.Created
			}
		}
	}
	return r
}

func paceOf(d *appsv1.Deployment) Pace {
	pace := Pace{
		Deadline: defaultDeadline, MinReady: time.Duration(d.Spec.MinReadySeconds) * time.Second,
		Finished: d.Status.UpdatedReplicas == d.Status.Replicas, Deleting: d.DeletionTimestamp != nil, Edited: lastWrite(d, ""),
	}
	// The greatest value is how Kubernetes spells "none".
	if seconds := ptr.Deref(d.Spec.ProgressDeadlineSeconds, math.MaxInt32); seconds != math.MaxInt32 {
		pace.Deadline = time.Duration(seconds) * time.Second
	}
	for _, c := range d.Status.Conditions {
		switch {
		case c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue:
			pace.RefusedSince = c.LastTransitionTime.Time
		case c.Type != appsv1.DeploymentProgressing || c.Reason == "NewReplicaSetAvailable":
		case c.Reason == "ProgressDeadlineExceeded":
			pace.Finished, pace.Overdue, pace.Progressed = false, true, c.LastUpdateTime.Add(-pace.Deadline)
		default:
			pace.Finished, pace.Progressed = false, c.LastUpdateTime.Time
		}
	}
	return pace
}

func trimStatefulSet(s *appsv1.StatefulSet) *Rollable {
	r := &Rollable{
		Meta: metaOf(s), Kind: StatefulSetKind.Kind, Labels: LabelsOf(s.Labels), Ignore: s.Annotations[keys.Ignore],
		Selector: metav1.FormatLabelSelector(s.Spec.Selector), Images: ImagesOf(&s.Spec.Template.Spec), Revision: s.Status.UpdateRevision,
		Observed: s.Status.ObservedGeneration >= s.Generation, Replicas: ptr.Deref(s.Spec.Replicas, 1),
		Current: s.Status.Replicas, Updated: s.Status.UpdatedReplicas, Available: s.Status.AvailableReplicas,
		Annotations: ownAnnotations(s), Template: Fingerprint(&s.Spec.Template), Generation: s.Generation,
		Ordered: s.Spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		Pace: Pace{
			Deadline: defaultDeadline, MinReady: time.Duration(s.Spec.MinReadySeconds) * time.Second, Deleting: s.DeletionTimestamp != nil, Edited: lastWrite(s, ""),
		},
	}
	if strategy := s.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		r.Kept = r.Replicas
	} else if strategy.RollingUpdate != nil {
		r.Kept = ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	r.Finished = r.Current-r.Updated <= r.Kept
	return r
}

func trimDaemonSet(d *appsv1.DaemonSet) *Rollable {
	r := &Rollable{
		Meta: metaOf(d), Kind: DaemonSetKind.Kind, Labels: LabelsOf(d.Labels), Ignore: d.Annotations[keys.Ignore],
		Selector: metav1.FormatLabelSelector(d.Spec.Selector), Images: ImagesOf(&d.Spec.Template.Spec), Revision: d.Annotations[appsv1.DeprecatedTemplateGeneration],
		Observed: d.Status.ObservedGeneration >= d.Generation, Replicas: d.Status.DesiredNumberScheduled,
		Current: d.Status.CurrentNumberScheduled, Updated: d.Status.UpdatedNumberScheduled, Available: d.Status.NumberAvailable,
		Annotations: ownAnnotations(d), Template: Fingerprint(&d.Spec.Template), Generation: d.Generation,
		Pace: Pace{Deadline: defaultDeadline, MinReady: time.Duration(d.Spec.MinReadySeconds) * time.Second, Deleting: d.DeletionTimestamp != nil, Edited: lastWrite(d, "")},
	}
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		r.Kept = r.Replicas
	}
	r.Finished = r.Current-r.Updated <= r.Kept
	return r
}

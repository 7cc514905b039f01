package kube

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/keys"
)

// failedJobListed is how long a Job that has failed is listed. Many are never deleted.
const failedJobListed = 24 * time.Hour

// JobFailure is why and when a Job gave up.
type JobFailure struct {
	Failure
	At time.Time
}

// ListedUntil is when a failed Job stops being news.
func (f *JobFailure) ListedUntil() time.Time { return f.At.Add(failedJobListed) }

// Listed says that it belongs among the rollouts that are shown unasked. A Job that has ended well or long ago does not, nor one of a CronJob.
func (r *Rollable) Listed(now time.Time) bool {
	return r.Kind != JobKind.Kind || !r.Scheduled && !r.Finished && (r.GaveUp == nil || now.Before(r.GaveUp.ListedUntil()))
}

// trimJob counts completions as replicas: a pod that has succeeded is available.
func trimJob(j *batchv1.Job) *Rollable {
	owner := metav1.GetControllerOfNoCopy(j)
	r := &Rollable{
		Meta: metaOf(j), Kind: JobKind.Kind, Labels: LabelsOf(j.Labels), Ignore: j.Annotations[keys.Ignore], Scheduled: owner != nil && owner.Kind == "CronJob",
		Selector: metav1.FormatLabelSelector(j.Spec.Selector), Images: ImagesOf(&j.Spec.Template.Spec), Revision: string(j.UID), Revised: j.CreationTimestamp.Time,
		Observed: true, Paused: ptr.Deref(j.Spec.Suspend, false), Replicas: ptr.Deref(j.Spec.Completions, ptr.Deref(j.Spec.Parallelism, 1)),
		Current: j.Status.Active + j.Status.Succeeded, Updated: j.Status.Active + j.Status.Succeeded, Available: j.Status.Succeeded,
		Template: string(j.UID), Generation: j.Generation, Pace: Pace{Deadline: defaultDeadline, Deleting: j.DeletionTimestamp != nil},
	}
	for _, c := range j.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			r.Finished = true
		case c.Type == batchv1.JobFailed:
			r.GaveUp = &JobFailure{said(c.Reason, c.Message), c.LastTransitionTime.Time}
		}
	}
	return r
}

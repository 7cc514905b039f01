package twin

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
)

// pollGap is the time between two looks at something that is about to happen.
const pollGap = 250 * time.Millisecond

// traces are the annotations that handovers and commands leave. Settings are their user's, and stay.
var traces = []string{keys.By, keys.Command, keys.Request, keys.Hold, keys.History, keys.Rejected, keys.Withdrawn}

var replicaSets = appsv1.SchemeGroupVersion.WithResource("replicasets")

func unmarkRights(names ...string) []right {
	rights := []right{{"list", replicaSets, ""}, {"patch", replicaSets, ""}}
	for _, name := range names {
		rights = append(rights, right{"patch", kube.DeploymentResource, name})
	}
	return rights
}

// unmarking is the patch that takes a Deployment out of its workload, or nil if no label has it in one.
// The marks of such a Deployment belong to a workload of the config.
func unmarking(d *appsv1.Deployment) *marks {
	if d.Labels[keys.Workload] == "" {
		return nil
	}
	change := &marks{ResourceVersion: d.ResourceVersion, Labels: map[string]*string{keys.Workload: nil}, Annotations: map[string]*string{}}
	for _, key := range traces {
		change.Annotations[key] = nil
	}
	// An entry that stayed would make the next server-side apply of its fields fail.
	for _, entry := range d.ManagedFields {
		if entry.Manager != kube.CommandManager {
			change.ManagedFields = append(change.ManagedFields, entry)
		} else if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+record.SettingOfEarlierCommands+`"`)) {
			change.Annotations[record.SettingOfEarlierCommands] = nil
		}
	}
	if len(change.ManagedFields) == 0 {
		// An empty list means "no change"; one empty entry clears it.
		change.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	return change
}

// whileStatusChanges tries for some seconds, since each pod that starts or ends changes a Deployment's version.
var whileStatusChanges = wait.Backoff{Steps: 15, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// unmark takes a Deployment at rest out of its workload, unless another command has replaced that mark.
// It says whether there was anything to remove.
func (n Namespace) unmark(ctx context.Context, name, mark string) (changed bool, err error) {
	err = retry.RetryOnConflict(whileStatusChanges, func() error {
		d, err := n.deployments().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if change := unmarking(d); change != nil {
			if d.Annotations[keys.Command] != mark {
				return exclusive.ErrChanged
			}
			changed = true
			_, err = n.deployments().Patch(ctx, name, types.MergePatchType, change.patch(), metav1.PatchOptions{FieldManager: kube.CommandManager})
		}
		return err
	})
	if err == nil {
		err = n.unmarkReplicaSets(ctx, name)
	}
	if err != nil {
		return changed, fmt.Errorf("cannot remove Handover's marks from %s: %w", name, err)
	}
	return changed, nil
}

// unmarkReplicaSets removes the copies that the Deployment controller has made of our
// annotations. It never does so itself, and `kubectl rollout undo` would bring them back.
func (n Namespace) unmarkReplicaSets(ctx context.Context, name string) error {
	var d *appsv1.Deployment
	// Until the controller has seen them go, it copies them again.
	if err := wait.PollUntilContextCancel(ctx, pollGap, true, func(ctx context.Context) (_ bool, err error) {
		d, err = n.deployments().Get(ctx, name, metav1.GetOptions{})
		return err == nil && d.Status.ObservedGeneration >= d.Generation, err
	}); err != nil {
		return err
	}
	sets := n.Client.Typed.AppsV1().ReplicaSets(n.Name)
	list, err := sets.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)})
	if err != nil {
		return err
	}
	for _, r := range slices.DeleteFunc(list.Items, func(r appsv1.ReplicaSet) bool { return !metav1.IsControlledBy(&r, d) }) {
		change := marks{Annotations: map[string]*string{}}
		for key := range r.Annotations {
			if _, kept := d.Annotations[key]; !kept && keys.IsOurs(key) {
				change.Annotations[key] = nil
			}
		}
		if len(change.Annotations) == 0 {
			continue
		}
		if _, err := sets.Patch(ctx, r.Name, types.MergePatchType, change.patch(), metav1.PatchOptions{FieldManager: kube.CommandManager}); err != nil {
			return err
		}
	}
	return nil
}

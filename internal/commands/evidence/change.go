package evidence

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/drift"
	"github.com/handover-dev/handover/internal/output/status"
)

// Change is how the pod template differs from the last one that worked.
type Change struct {
	// Since is "revision 3", or the twin of a pair.
	Since string `json:"since"`
	// Fields have no values, except those of images.
	Fields []string `json:"fields"`
	// Undo is the command that goes back to that revision.
	Undo string `json:"undo,omitempty"`
}

func (c Change) lines() []string {
	lines := []string{"Changed since " + c.Since + ": " + strings.Join(c.Fields, ", ")}
	if c.Undo != "" {
		lines = append(lines, "To go back: "+c.Undo)
	}
	return lines
}

// revision is one template that an object has had.
type revision struct {
	number   int64
	template corev1.PodTemplateSpec
	// serves says that it still has pods that are ready.
	serves bool
}

// readChange returns nil for a first version.
func readChange(ctx context.Context, client *kube.Client, r status.Rollout, options Options) (*Change, error) {
	if options.Twin != "" {
		return changeFromTwin(ctx, client, r, options.Twin)
	}
	read := controllerRevisions
	switch r.Kind {
	case kube.DeploymentKind.Kind:
		read = replicaSets
	case kube.JobKind.Kind:
		return nil, nil
	case kube.StatefulSetKind.Kind:
		// One that waits for a pod of an earlier template has been turned back already.
		if strings.HasPrefix(r.Problems[0].Next, "kubectl delete") {
			return nil, nil
		}
	}
	all, err := read(ctx, client, r)
	if err != nil || len(all) < 2 {
		return nil, err
	}
	slices.SortFunc(all, func(a, b revision) int { return cmp.Compare(b.number, a.number) })
	now, earlier := all[0], all[1:]
	serving := slices.IndexFunc(earlier, func(one revision) bool { return one.serves })
	if serving < 0 && (options.Paired || now.serves && r.Available >= r.Desired && !r.NeedsAction()) {
		return nil, nil
	}
	good := earlier[max(0, serving)]
	change := &Change{
		Since:  fmt.Sprint("revision ", good.number),
		Fields: drift.Difference(&appsv1.DeploymentSpec{Template: good.template}, &appsv1.DeploymentSpec{Template: now.template}),
	}
	if !strings.HasPrefix(r.Problems[0].Next, "kubectl rollout undo") && !options.Guarded {
		change.Undo = fmt.Sprintf("kubectl rollout undo %s/%s -n %s --to-revision=%d", strings.ToLower(r.Kind), r.Name, r.Namespace, good.number)
	}
	return change, nil
}

func changeFromTwin(ctx context.Context, client *kube.Client, r status.Rollout, twin string) (*Change, error) {
	deployments := client.Typed.AppsV1().Deployments(r.Namespace)
	from, fromErr := deployments.Get(ctx, twin, metav1.GetOptions{})
	to, toErr := deployments.Get(ctx, r.Name, metav1.GetOptions{})
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	if fields := drift.Difference(&from.Spec, &to.Spec); len(fields) > 0 {
		return &Change{Since: "deployment/" + twin, Fields: fields}, nil
	}
	return nil, nil
}

func replicaSets(ctx context.Context, client *kube.Client, r status.Rollout) (all []revision, _ error) {
	apps := client.Typed.AppsV1()
	d, err := apps.Deployments(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	sets, err := apps.ReplicaSets(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	for _, set := range sets.Items {
		if number, err := strconv.ParseInt(set.Annotations["deployment.kubernetes.io/revision"], 10, 64); err == nil && metav1.IsControlledBy(&set, d) {
			delete(set.Spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
			all = append(all, revision{number, set.Spec.Template, set.Status.ReadyReplicas > 0})
		}
	}
	// With Recreate, the newest template has no ReplicaSet until the old pods are gone.
	if !slices.ContainsFunc(all, func(one revision) bool { return equality.Semantic.DeepEqual(one.template, d.Spec.Template) }) {
		all = append(all, revision{number: math.MaxInt64, template: d.Spec.Template})
	}
	return all, nil
}

// controllerRevisions reads those of a StatefulSet or a DaemonSet.
func controllerRevisions(ctx context.Context, client *kube.Client, r status.Rollout) (all []revision, _ error) {
	o, err := client.Rollable(ctx, r.Kind, r.Namespace, r.Name)
	if err != nil || o == nil {
		return nil, err
	}
	list, err := client.Typed.AppsV1().ControllerRevisions(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: o.Selector})
	if err != nil {
		return nil, err
	}
	pods, err := client.Typed.CoreV1().Pods(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: o.Selector})
	if err != nil {
		return nil, err
	}
	for _, one := range list.Items {
		var patch struct{ Spec appsv1.DaemonSetSpec }
		if owner := metav1.GetControllerOfNoCopy(&one); owner == nil || string(owner.UID) != o.UID || json.Unmarshal(one.Data.Raw, &patch) != nil {
			continue
		}
		// A StatefulSet's pod has the revision's whole name in this label, and a DaemonSet's only its end.
		serves := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return strings.HasSuffix(one.Name, pod.Labels[appsv1.ControllerRevisionHashLabelKey]) &&
				slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
		})
		all = append(all, revision{one.Revision, patch.Spec.Template, serves})
	}
	return all, nil
}

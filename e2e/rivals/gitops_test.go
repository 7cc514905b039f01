//go:build e2e

package rivals

import (
	"maps"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// repository is a workload as Git has it, with the active slot declared on the first HPA. Its HPAs
// are the pair's, and so are what the end is checked against.
type repository struct {
	*story
	applier *actors.Applier
	slots   [2]*appsv1.Deployment
}

func underGitOps(t *testing.T, layout scenario.Layout, policy actors.SyncPolicy, withReplicas bool) *repository {
	t.Helper()
	// Once its pause is reverted, green's own HPA raises the first pod to its minimum, whatever our surge.
	s := start(t, scenario.PairOptions{Layout: layout, GreenMinimum: 1, Annotations: map[string]string{"handover.dev/settle": "1h"}}, scenario.RunOptions{})
	applier, err := actors.StartApplier(s.Ctx, s.Plane, s.Namespace, policy)
	s.Must(err)
	t.Cleanup(applier.Stop)
	r := &repository{story: s, applier: applier, slots: [2]*appsv1.Deployment{s.web.Deployment(blue), s.web.Deployment(green)}}
	for _, slot := range r.slots {
		slot.Annotations = nil
		if !withReplicas {
			slot.Spec.Replicas = nil
		}
	}
	s.web.HPAs[0].Annotations = map[string]string{active: "blue"}
	r.commit()
	s.handover.AwaitStatus(s.web, "to be declared", func(w status.Workload) bool { return w.Named == "blue" })
	return r
}

func (r *repository) commit() {
	r.Helper()
	var manifests []*unstructured.Unstructured
	add := func(object runtime.Object) {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		r.Must(err)
		delete(content, "status")
		manifests = append(manifests, &unstructured.Unstructured{Object: content})
	}
	written := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: m.Name, Labels: m.Labels, Annotations: maps.Clone(m.Annotations)}
	}
	for _, d := range r.slots {
		add(&appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: written(d.ObjectMeta), Spec: d.Spec})
	}
	for _, h := range r.web.HPAs {
		add(&autoscalingv2.HorizontalPodAutoscaler{TypeMeta: metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"}, ObjectMeta: written(h.ObjectMeta), Spec: h.Spec})
	}
	r.Must(r.applier.Commit(r.Ctx, manifests...))
}

// release is one commit that gives green a new image, and declares it active.
func (r *repository) release() {
	r.Helper()
	r.slots[green].Spec.Template.Spec.Containers[0].Image = second
	r.web.HPAs[0].Annotations[active] = "green"
	r.commit()
}

// raiseMaximum is a commit that has nothing to do with the handover, but makes any tool apply the HPAs.
func (r *repository) raiseMaximum() {
	r.Helper()
	for _, hpa := range r.web.HPAs {
		hpa.Spec.MaxReplicas++
	}
	r.commit()
	r.handover.AwaitStatus(r.web, "to have decided on the commit", func(w status.Workload) bool {
		return !slices.ContainsFunc(w.Autoscalers, func(a status.Autoscaler) bool { return a.MaxReplicas != r.web.HPAs[0].Spec.MaxReplicas })
	})
}

func TestSelfHealStallsAHandoverUntilItHasTheDocumentedRules(t *testing.T) {
	t.Parallel()
	for name, documented := range gitOpsTools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			policy := documented(t)
			r := underGitOps(t, scenario.HPAPerSlot, actors.SyncPolicy{FieldManager: policy.FieldManager, Style: policy.Style}, false)
			r.allowReady(0)
			r.release()
			stall := r.handover.AwaitStall(r.web, machine.PauseReverted)
			mustContain(t, stall.Message, policy.FieldManager)
			r.awaitAutoscaling(blue)

			r.applier.SetPolicy(policy)
			r.endSettling()
			r.handover.Do("continue", "web")
			r.finish(record.Completed, threeOn(green))
		})
	}
}

func TestWithTheDocumentedRulesAHandoverOutlastsCommits(t *testing.T) {
	t.Parallel()
	for name, documented := range gitOpsTools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, func(t *testing.T, layout scenario.Layout) {
				// As the page says, a chart must leave replicas out, and other manifests need not.
				r := underGitOps(t, layout, documented(t), name != "HelmRelease")
				r.allowReady(1)
				r.release()
				r.awaitHalfway()
				if name != "HelmRelease" {
					r.raiseMaximum()
					if undone := r.notes("WriteUndone"); len(undone) > 0 || !r.paused(0) {
						t.Errorf("a commit undid the pause: %q", undone)
					}
				}

				r.Node.SetNeverReady(r.Namespace, nil)
				r.handover.AwaitPhase(r.web, machine.Settling)
				r.raiseMaximum()
				r.endSettling()
				r.finish(record.Completed, threeOn(green))
				if heals := r.applier.Heals(); len(heals) > 0 {
					t.Errorf("drift was corrected %d times, first in %s", len(heals), heals[0])
				}
				if stalls := r.notes("HandoverStalled"); len(stalls) > 0 {
					t.Errorf("it stalled: %q", stalls)
				}
			})
		})
	}
}

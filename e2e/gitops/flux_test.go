//go:build e2e

package gitops

import (
	"os"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

var (
	hpaType = metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"}
	pointer = regexp.MustCompile("`(/[^`]+)`")
)

// repository is a workload as Git has it. Its HPAs are the pair's, which state both policies and the minimum.
type repository struct {
	*story
	flux  *flux
	slots [2]*appsv1.Deployment
	rules []ignoreRule
}

func (s *story) underFlux() *repository {
	s.Helper()
	r := &repository{story: s, flux: s.startFlux(), slots: [2]*appsv1.Deployment{s.web.Deployment(blue), s.web.Deployment(green)}}
	r.reconcile()
	return r
}

// reconcile applies what differs from Git, and names it.
func (r *repository) reconcile() []string {
	r.Helper()
	var manifests []runtime.Object
	for _, d := range r.slots {
		d.Spec.Replicas = nil
		manifests = append(manifests, &appsv1.Deployment{
			TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
			ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, Labels: d.Labels}, Spec: d.Spec,
		})
	}
	for _, h := range r.web.HPAs {
		manifests = append(manifests, &autoscalingv2.HorizontalPodAutoscaler{TypeMeta: hpaType, ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: h.Name}, Spec: h.Spec})
	}
	return r.flux.ask(fluxRequest{Apply: manifests, Ignore: r.rules}).Changed
}

func (r *repository) release(slot scenario.Slot, image string) {
	r.Helper()
	r.slots[slot].Spec.Template.Spec.Containers[0].Image = image
	r.reconcile()
}

// ignoreAsDocumented takes an HPA's fields from the table rows of docs/gitops.md that begin so.
func (r *repository) ignoreAsDocumented(rows ...string) {
	r.Helper()
	page, err := os.ReadFile("../../docs/gitops.md")
	r.Must(err)
	var rule ignoreRule
	rule.Selector.Kind = hpaType.Kind
	for line := range strings.Lines(string(page)) {
		for _, row := range rows {
			if strings.HasPrefix(line, "| "+row) && strings.Contains(line, "| HPA |") {
				for _, match := range pointer.FindAllStringSubmatch(line, -1) {
					rule.Paths = append(rule.Paths, match[1])
				}
			}
		}
	}
	r.rules = []ignoreRule{rule}
}

// fightsUntilHandoverGivesWay reconciles over and over.
func (r *repository) fightsUntilHandoverGivesWay() {
	r.Helper()
	stall := r.handover.AwaitStatus(r.web, "to give way to Flux", func(w status.Workload) bool {
		r.reconcile()
		return w.Stall != nil && w.Stall.Reason == machine.PauseReverted
	}).Stall
	scenario.MustContain(r, stall.Message, "kustomize-controller")
	scenario.MustContain(r, stall.Next, "/spec/behavior", "/spec/minReplicas")
}

// leavesItAlone holds that Flux finds no drift, and that a commit to another field of the HPAs changes only that.
// Handover must stand still, since Flux takes a write between its two reads for drift.
func (r *repository) leavesItAlone() {
	r.Helper()
	r.findsNoDrift()
	mark, before := r.web.Mark(), map[string]autoscalingv2.HorizontalPodAutoscalerSpec{}
	for i, hpa := range r.web.HPAs {
		hpa.Spec.MaxReplicas++
		spec := r.web.HPA(i).Spec
		spec.MaxReplicas = hpa.Spec.MaxReplicas
		before[hpa.Name] = spec
	}
	if changed := r.reconcile(); len(changed) != len(r.web.HPAs) {
		r.Fatalf("a commit to the HPAs changed %q", changed)
	}
	for _, hpa := range hpaVersions(r.web.Since(mark)) {
		if want := before[hpa.Name]; hpa.Spec.MaxReplicas == want.MaxReplicas && hpa.Spec.String() != want.String() {
			r.Fatalf("a commit made HPA %s\n%v\nand not\n%v", hpa.Name, &hpa.Spec, &want)
		}
	}
	r.findsNoDrift()
}

func (r *repository) findsNoDrift() {
	r.Helper()
	if changed := r.reconcile(); len(changed) > 0 {
		r.Fatalf("Flux corrected drift in %q", changed)
	}
}

func TestFluxStallsAFreezeUntilItHasTheDocumentedRules(t *testing.T) {
	t.Parallel()
	r := withPair(t, scenario.HPAPerSlot, map[string]string{settle: "1h"}).underFlux()
	r.release(green, second)
	r.fightsUntilHandoverGivesWay()

	r.ignoreAsDocumented("A handover")
	r.handover.Do("continue", "web")
	r.handover.AwaitPhase(r.web, machine.Transferring)
	r.leavesItAlone()
	r.mustBeFrozen()

	r.letPodsGo()
	r.handover.AwaitPhase(r.web, machine.Settling)
	r.Await("blue's HPA to be given back", func() bool { return !scenario.IsFrozen(r.web.HPA(0)) })
	r.leavesItAlone()
	r.web.Annotate(blue, settle, "0s")
	r.endsOnGreen()
	r.rules = nil
	r.findsNoDrift()
}

// protectedUnderFlux has blue as a protected Deployment of its own.
func protectedUnderFlux(t *testing.T) *repository {
	t.Helper()
	s := &story{Scenario: scenario.New(t)}
	s.web = s.Pair(scenario.PairOptions{Replicas: 3, Labels: labels.Set{}, Annotations: map[string]string{"handover.dev/protect": "true", warmUp: "1s"}})
	s.web.Name = s.web.Slots[blue]
	s.handover = s.Run(scenario.RunOptions{})
	s.handover.AwaitPhase(s.web, machine.Steady)
	s.Await("the HPA's first report", func() bool { return argoHealth(s.web.HPA(0)) == healthy })
	s.mark = s.web.Mark()
	s.holdPods()
	return s.underFlux()
}

func TestWithNoRulesFluxEndsAProtectionAndTheRolloutGoesOn(t *testing.T) {
	t.Parallel()
	r := protectedUnderFlux(t)
	r.release(blue, second)
	r.fightsUntilHandoverGivesWay()
	r.letPodsGo()
	r.web.AwaitAllOn(blue, 3)
	r.awaitAsWritten()
}

func TestWithTheDocumentedRulesFluxLeavesAProtectionAndAPauseAlone(t *testing.T) {
	t.Parallel()
	r := protectedUnderFlux(t)
	r.ignoreAsDocumented("Protection")
	r.release(blue, second)
	r.awaitFrozen()
	r.web.LoadFor(4)
	r.Await("a minimum for the real load", func() bool { return *r.web.HPA(0).Spec.MinReplicas == 4 })
	// Flux would take the HPA controller's write between its two reads for drift, too.
	r.Await("the count to follow", func() bool { return *r.web.Deployment(blue).Spec.Replicas == 4 })
	r.leavesItAlone()
	r.mustBeFrozen()
	r.letPodsGo()
	r.awaitAsWritten()

	r.ignoreAsDocumented("`handover pause`")
	r.handover.Do("pause", "hpa/web")
	r.handover.AwaitPhase(r.web, machine.Paused)
	r.awaitFrozen()
	r.leavesItAlone()
	r.handover.Do("resume", "hpa/web")
	r.awaitAsWritten()
	r.rules = nil
	r.findsNoDrift()
	r.stayedHealthy(r.flux)
}

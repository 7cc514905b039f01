//go:build e2e

package gitops

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

const first, third, broken = scenario.FirstImage, "shop:3", "shop:crashloop"

var deploymentType = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}

// guardedBy has a tool install 6 pods whose first step is one.
func guardedBy(t *testing.T, install func(*story)) *story {
	t.Helper()
	t.Parallel()
	s := &story{Scenario: scenario.New(t)}
	s.web = s.Follow("web", [2]string{"web", "none"}, labels.Set{"app": "web"})
	install(s)
	s.web.AwaitVersions(scenario.Versions{first: 6})
	s.handover = s.Run(scenario.RunOptions{Config: "guards: {patience: 2s}"})
	s.handover.AwaitGuarded(s.web)
	s.mark = s.web.Mark()
	return s
}

// mustHelm never forces.
func (s *story) mustHelm(args string) {
	s.Helper()
	if output, err := s.helm(strings.Fields(args)...); err != nil {
		s.Fatalf("helm %s: %v\n%s", args, err, output)
	}
}

func (s *story) set(values string) {
	s.Helper()
	s.mustHelm("upgrade --install shop testdata/guarded --reuse-values --set " + values)
}

func (s *story) atGate(old, next string) {
	s.Helper()
	s.web.AwaitVersions(scenario.Versions{old: 6, next: 1})
	s.handover.AwaitGate(s.web, 1)
}

func (s *story) atRest(image string) {
	s.Helper()
	s.web.AwaitVersions(scenario.Versions{image: 6})
	s.handover.AwaitGuarded(s.web)
}

func TestHelmUpgradesAndRollsBackAGuardedDeployment(t *testing.T) {
	s := guardedBy(t, func(s *story) { s.set("image=" + first) })
	s.web.Gated(second, func() { s.set("image=" + second) })
	s.atGate(first, second)
	s.mustHelm("rollback shop")
	s.atRest(first)

	s.set("image=" + broken)
	s.handover.AwaitTurnedBack(s.web, broken)
	s.set("image=" + broken)
	s.web.Gated(third, func() { s.set("image=" + third) })
	s.atGate(first, third)
	for _, image := range []string{second, broken, third} {
		s.Must(checks.Share(s.web.Since(s.mark), image, 1))
	}
	s.Must(checks.Serves(s.web.Since(s.mark), first, 6))

	// The chart comes to state a field that holds the gate.
	s.set("minReadySeconds=1")
	s.Await("the hold to be back", func() bool { return s.web.Deployment(blue).Spec.MinReadySeconds > 1 })
	s.handover.Do("continue", "deployment/web")
	s.atRest(third)
	if seconds := s.web.Deployment(blue).Spec.MinReadySeconds; seconds != 1 {
		t.Errorf("minReadySeconds ends as %d", seconds)
	}
	s.mustHelm("rollback shop 1")
	s.atRest(first)
	s.Must(checks.Serves(s.web.Since(s.mark), "", 5))
}

func TestAChartThatStatesTheStrategyIsWarnedOfAndCorrected(t *testing.T) {
	s := guardedBy(t, func(s *story) { s.set("maxSurge=50%,image=" + first) })
	scenario.MustContain(t, s.handover.AwaitFinding("NotGuarded").Cure, "maxSurge: 10%")
	s.web.Gated(second, func() { s.set("image=" + second) })
	s.atGate(first, second)
	s.set("maxSurge=75%")
	s.handover.Do("continue", "deployment/web")
	s.atRest(second)
	scenario.MustExit(t, s.handover.CLI("restore"), 0)
	if surge := s.web.Deployment(blue).Spec.Strategy.RollingUpdate.MaxSurge.String(); surge != "75%" {
		t.Errorf("maxSurge ends as %s", surge)
	}
}

func TestAChartThatStatesOnlyTheDeadlineStillUpgradesAtAGate(t *testing.T) {
	s := guardedBy(t, func(s *story) { s.set("deadline=120,image=" + first) })
	scenario.MustContain(t, s.handover.AwaitFinding("NotGuarded").Message, "helm sets minReadySeconds or progressDeadlineSeconds")
	s.web.Gated(second, func() { s.set("image=" + second) })
	s.atGate(first, second)
	s.mustHelm("rollback shop")
	s.atRest(first)
	s.Must(checks.Serves(s.web.Since(s.mark), "", 6))
	if spec := s.web.Deployment(blue).Spec; spec.MinReadySeconds != 0 || *spec.ProgressDeadlineSeconds != 120 {
		t.Errorf("it ends with %d and %d seconds", spec.MinReadySeconds, *spec.ProgressDeadlineSeconds)
	}
}

func TestFluxSeesNoDriftAtAGateOrAfterARollback(t *testing.T) {
	var f *flux
	inGit := scenario.AppOptions{Annotations: scenario.Guard("[{percent: 10, approval: true}]")}.Deployment()
	commit := func(image string) []string {
		inGit.Spec.Template.Spec.Containers[0].Image = image
		return f.ask(fluxRequest{Apply: []runtime.Object{inGit}}).Changed
	}
	s := guardedBy(t, func(s *story) {
		f, inGit.TypeMeta, inGit.Namespace = s.startFlux(), deploymentType, s.Namespace
		commit(first)
	})
	// Flux takes a write between its two reads for drift, so one round that finds none is enough.
	shows := func(image, health string) {
		t.Helper()
		s.Await("Flux to find no drift, and kstatus to say "+health, func() bool {
			live := s.web.Deployment(blue)
			live.TypeMeta = deploymentType
			return len(commit(image)) == 0 && slices.Contains(f.ask(fluxRequest{Judge: []runtime.Object{live}}).Health, health)
		})
	}
	shows(first, "Current")
	s.web.Gated(second, func() { commit(second) })
	s.atGate(first, second)
	shows(second, "InProgress")
	commit(broken)
	s.handover.AwaitTurnedBack(s.web, broken)
	s.web.AwaitVersions(scenario.Versions{first: 6})
	rejected := s.web.Mark()
	shows(broken, "InProgress")
	commit(first)
	s.atRest(first)
	shows(first, "Current")
	s.Must(checks.Share(s.web.Since(rejected), broken, 0))
	s.Must(checks.Serves(s.web.Since(s.mark), first, 6))
}

//go:build e2e

// Package guarded tests steps and rollbacks on one ordinary Deployment. Those with Helm and Flux are in gitops, and those with a check in features.
package guarded

import (
	"os"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/keys"
)

const (
	first, second, third, broken = scenario.FirstImage, "shop:2", "shop:3", "shop:crashloop"

	// Of 6 pods, those steps are 1 and 3.
	twoGates = "[{percent: 10, approval: true}, {percent: 50, approval: true}]"
	oneGate  = "[{percent: 10, approval: true}]"
)

type versions = scenario.Versions

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// story is the Deployment web with 6 pods and the default strategy, and a copy of Handover.
type story struct {
	*scenario.Scenario
	web      *scenario.App
	handover *scenario.Coordinator
	// written is the spec before Handover ran, and mark is from before the first release.
	written appsv1.DeploymentSpec
	mark    checks.Mark
}

func stage(t *testing.T, options scenario.AppOptions) *story {
	t.Helper()
	t.Parallel()
	s := &story{Scenario: scenario.New(t)}
	s.web = s.App(options)
	if !options.StatefulSet {
		s.written = s.deployment().Spec
	}
	return s
}

func (s *story) run(options scenario.RunOptions) *story {
	s.Helper()
	if options.Config == "" {
		options.Config = "guards: {patience: 2s}"
	}
	s.handover = s.Run(options)
	s.handover.AwaitGuarded(s.web.Pair)
	s.mark = s.web.Mark()
	return s
}

// withSteps has no HPA.
func withSteps(t *testing.T, steps string) *story {
	t.Helper()
	return stage(t, scenario.AppOptions{Annotations: scenario.Guard(steps), NoHPA: true}).run(scenario.RunOptions{})
}

func (s *story) deployment() *appsv1.Deployment { return s.web.Deployment(scenario.Blue) }

func (s *story) kubectl(args string) string {
	s.Helper()
	return s.Paste("kubectl -n " + s.Namespace + " " + args)
}

func (s *story) history() checks.History { return s.web.Since(s.mark) }

func (s *story) atGate(step int32, pods versions) {
	s.Helper()
	s.web.AwaitVersions(pods)
	s.handover.AwaitGate(s.web.Pair, step)
}

func (s *story) approve() {
	s.Helper()
	scenario.MustContain(s, s.handover.Do("continue", "deployment/web"), "is approved")
}

func (s *story) atRest(pods versions) {
	s.Helper()
	s.web.AwaitVersions(pods)
	s.handover.AwaitGuarded(s.web.Pair)
}

// mustBeAsWritten leaves the template out.
func (s *story) mustBeAsWritten() {
	s.Helper()
	s.Await("the Deployment to be as its user wrote it", func() bool {
		d := s.deployment()
		d.Spec.Template = s.written.Template
		ours := func(mark string) bool { return mark == keys.Rollout || mark == keys.Note }
		return equality.Semantic.DeepEqual(d.Spec, s.written) && !slices.ContainsFunc(scenario.Marks(d), ours)
	})
}

//go:build e2e

package features

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

var serverError = proxy.Fail(http.StatusInternalServerError, metav1.StatusReasonInternalError)

func (s *site) runBehindProxy(config string) {
	s.Helper()
	s.handover = s.Run(scenario.RunOptions{Config: config, Proxy: s.Proxy()})
	s.handover.AwaitSeen(s.web)
	s.mark = s.web.Mark()
}

func TestAnOwnerThatCannotBeReadStopsNoDeadlineAndNoResume(t *testing.T) {
	t.Parallel()
	s := &site{Scenario: scenario.New(t)}
	gateway := s.Gateway()
	s.web = gateway.Pair
	s.runBehindProxy(s.GuideRule("gateways.example.com"))
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(newImage))
	gateway.Upgrade(newImage)
	s.awaitUnready(2)

	fault := s.handover.Proxy.Inject(proxy.And(proxy.Verb("get"), proxy.Resource("gateways")), serverError)
	s.runOutOfTime(machine.PodsNotReady)
	s.web.AwaitHPAOn(blue)
	s.statusSays("cannot read gateways/edge")
	s.letGo()
	s.web.AwaitHPAOn(green)
	s.web.AwaitCounts(0, 6)
	fault.Remove()
	gateway.AwaitReady("green")
}

func TestPodsThatCannotBeListedStallAndGiveAutoscalingBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.PairOptions{})
	s.runBehindProxy("")
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()

	fault := s.handover.Proxy.Inject(proxy.And(proxy.Verb("list"), proxy.Resource("pods")), serverError)
	s.letGo()
	s.web.AwaitCounts(4, 2)
	scenario.MustContain(s, s.runOutOfTime(machine.ReadFailed).Message, "cannot read the pods")
	s.web.AwaitHPAOn(blue)

	fault.Remove()
	s.handover.Do("continue", "web")
	s.ends(green, record.Completed, 6, 8)
}

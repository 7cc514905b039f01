//go:build e2e

package features

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// serviceReplicas is N in these scenarios.
const serviceReplicas = 3

func serviceConfig(settings string) string {
	return "workloads: [{name: web, deployments: [blue, green], service: web, " + settings + "}]"
}

func withService(t *testing.T, settings string) *site {
	t.Helper()
	s := newSite(t, scenario.PairOptions{Replicas: serviceReplicas})
	s.web.AddService()
	s.run(serviceConfig(settings))
	return s
}

func (s *site) awaitTraffic(slot string) {
	s.Helper()
	s.Await("the Service to select "+slot, func() bool { return s.web.Selected() == slot })
}

func (s *site) revertSelector() {
	s.Helper()
	s.PatchObject(scenario.ServiceResource, "web", `{"spec":{"selector":{"slot":"blue"}}}`)
}

// route is the slot that the Service selects from a revision on.
type route struct {
	revision uint64
	slot     scenario.Slot
}

// routes replays the Service's events since the mark. The plane never compacts them.
func (s *site) routes() []route {
	s.Helper()
	routes := []route{{s.mark.Revision, blue}}
	last, err := strconv.ParseUint(s.Object(scenario.ServiceResource, "web").GetResourceVersion(), 10, 64)
	s.Must(err)
	s.Within(func(ctx context.Context) error {
		events, err := s.Plane.Client.CoreV1().Services(s.Namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: fmt.Sprint(s.mark.Revision)})
		if err != nil {
			return err
		}
		defer events.Stop()
		for routes[len(routes)-1].revision < last {
			service, ok := (<-events.ResultChan()).Object.(*corev1.Service)
			if !ok {
				return errors.New("the watch of the Service ended early")
			}
			revision, err := strconv.ParseUint(service.ResourceVersion, 10, 64)
			slot := slices.Index(s.web.Slots[:], service.Spec.Selector["slot"])
			if err != nil || slot < 0 || service.Spec.Selector["app"] != "web" || len(service.Spec.Selector) != 2 {
				return fmt.Errorf("at revision %s the selector is %v", service.ResourceVersion, service.Spec.Selector)
			}
			routes = append(routes, route{revision, scenario.Slot(slot)})
		}
		return nil
	})
	return routes
}

// endsServing adds to the guarantees that the selected slot had N available at every revision.
func (s *site) endsServing(on scenario.Slot, outcome record.Outcome) checks.History {
	s.Helper()
	h := s.ends(on, outcome, serviceReplicas, 2*serviceReplicas)
	moments, routes := h.Moments(), s.routes()
	for i, r := range routes {
		first, exact := slices.BinarySearchFunc(moments, r.revision, func(m checks.Moment, revision uint64) int { return cmp.Compare(m.Revision, revision) })
		if !exact {
			first--
		}
		for _, m := range moments[first:] {
			if i+1 < len(routes) && m.Revision > routes[i+1].revision {
				break
			}
			if available := m.Slots[r.slot].Available; available < serviceReplicas {
				s.Fatalf("the Service selected %s with %d available:\n%s", s.web.Slots[r.slot], available, h.Timeline())
			}
		}
	}
	if left := scenario.Marks(s.Object(scenario.ServiceResource, "web")); s.web.Selected() != s.web.Slots[on] || len(left) > 0 {
		s.Errorf("the Service ends on %s, with the marks %v", s.web.Selected(), left)
	}
	s.handover.AwaitMetric(1, "handover_workload_traffic", `service="web"`, `slot="`+s.web.Slots[on]+`"`)
	s.statusSays("Service web selects " + s.web.Slots[on])
	return h
}

func TestTheServiceIsSwitchedToAFullSlotAndTheOldOneWaits(t *testing.T) {
	t.Parallel()
	const delay = 3 * time.Second
	s := withService(t, "serviceDelay: "+delay.String())
	s.web.Release(green, newImage)
	writes := s.endsServing(green, record.Completed).Writes
	switched := slices.IndexFunc(writes, func(w plane.Write) bool { return w.Resource == "services" && w.Applied() })
	drained := slices.IndexFunc(writes, func(w plane.Write) bool { return w.Name == "blue" && w.Subresource == "scale" })
	if waited := writes[drained].Time.Sub(writes[switched].Time); waited < delay {
		t.Errorf("blue was drained %s after the switch, and the delay is %s", waited, delay)
	}
}

func TestTrafficStaysWhereItIsWhenTheNewPodsFail(t *testing.T) {
	t.Parallel()
	s := withService(t, "serviceDelay: 0s")
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(newImage))
	s.web.Release(green, newImage)
	s.awaitUnready(serviceReplicas)
	s.runOutOfTime(machine.PodsNotReady)
	s.web.AwaitHPAOn(blue)

	s.handover.Do("abort", "web")
	s.endsServing(blue, record.Aborted)
	if routes := s.routes(); len(routes) > 1 {
		t.Errorf("the Service was written to: %v", routes)
	}
}

func TestARollbackRefillsBeforeItSwitchesBack(t *testing.T) {
	t.Parallel()
	s := withService(t, "serviceDelay: 0s, settle: 1h")
	s.web.Release(green, newImage)
	s.handover.AwaitPhase(s.web, machine.Settling)

	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(scenario.FirstImage))
	s.handover.Do("abort", "web")
	s.awaitReplicas(blue, serviceReplicas)
	s.web.Annotate(blue, "handover.dev/settle", "1s")
	s.handover.AwaitSeen(s.web)
	s.statusSays("RollingBack", "Service web selects green")

	s.letGo()
	s.endsServing(blue, record.Aborted)
}

func TestARevertedSelectorIsSwitchedAgainAndThenNamed(t *testing.T) {
	t.Parallel()
	s := withService(t, "serviceDelay: 1h")
	s.web.Release(green, newImage)
	// The switch, and three answers.
	for range 4 {
		s.awaitTraffic("green")
		s.revertSelector()
	}
	scenario.MustContain(s, s.handover.AwaitStall(s.web, machine.ServiceReverted).Message, "gitops")
	s.web.AwaitHPAOn(blue)
	s.statusSays("Service web selects blue")

	s.handover.Config = serviceConfig("serviceDelay: 0s")
	s.handover.Restart()
	s.handover.AwaitSeen(s.web)
	s.handover.Do("continue", "web")
	s.endsServing(green, record.Completed)

	// At rest too, since the next sync of a manifest would send all traffic to no pod.
	s.mark = s.web.Mark()
	s.revertSelector()
	s.handover.AwaitEnd(s.web, s.mark, green)
	s.awaitTraffic("green")
	s.web.AwaitCounts(0, serviceReplicas)
}

func TestAServiceSwitchOutlastsALostStore(t *testing.T) {
	t.Parallel()
	s := withService(t, "serviceDelay: 1h")
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(newImage))
	s.web.Release(green, newImage)
	s.awaitUnready(serviceReplicas)
	s.crash()
	s.letGo()
	s.handover.AwaitPhase(s.web, machine.Draining)

	s.crash()
	s.handover.AwaitStatus(s.web, "to wait out the delay again", func(w status.Workload) bool {
		return w.Phase == machine.Draining && w.Slots[green].Traffic && w.Handover.N == serviceReplicas
	})
	s.web.AwaitCounts(serviceReplicas, serviceReplicas)

	s.handover.Config = serviceConfig("serviceDelay: 0s")
	s.crash()
	s.endsServing(green, record.Completed)
}

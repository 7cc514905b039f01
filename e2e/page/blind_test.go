//go:build e2e

package page

import (
	"net/http"
	"strconv"
	"syscall"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

const impatient = "guards: {patience: 0s}"

func pageOf(t *testing.T, handover *scenario.Coordinator, want string) *site {
	t.Helper()
	page := &site{T: t}
	t.Cleanup(func() { page.must(chromium.Open("about:blank")) })
	page.must(chromium.Open("http://" + handover.Address))
	page.await(state, want)
	return page
}

func mayRead(resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"", "apps", "autoscaling", "batch"}, Resources: resources, Verbs: []string{"get", "list", "watch"}}
}

func TestARevokedTokenIsNotLive(t *testing.T) {
	s := scenario.New(t)
	s.Pair(scenario.PairOptions{Replicas: 1})
	var err error
	s.User, err = s.Plane.ServiceAccount(s.Ctx, s.Namespace, "reader")
	s.Must(err)
	s.Grant(mayRead("*"))
	handover := s.Run(scenario.RunOptions{Config: impatient, Flags: []string{"--dry-run"}})
	page := pageOf(t, handover, "live")
	page.awaitText("Watches namespace " + s.Namespace)

	s.Must(s.Plane.Client.CoreV1().ServiceAccounts(s.Namespace).Delete(s.Ctx, "reader", metav1.DeleteOptions{}))
	page.awaitText("No access", "refused this copy's credentials")
	if code, body := handover.Get("/readyz"); code != http.StatusServiceUnavailable {
		t.Errorf("/readyz: %d %s", code, body)
	}
	scenario.MustContain(t, handover.Do("status"), "refused the coordinator's credentials")
}

func TestThePageSaysWhatItCannotSee(t *testing.T) {
	s := scenario.New(t)
	mistyped := s.Run(scenario.RunOptions{Config: impatient, Flags: []string{"-n", "nonesuch"}})
	pageOf(t, mistyped, "partial").awaitText("Namespace nonesuch has no Deployment, StatefulSet, DaemonSet or Job", "kubectl get namespace nonesuch")
	mistyped.Stop()

	s.Pair(scenario.PairOptions{Replicas: 1})
	s.User = plane.Unprivileged(s.Namespace)
	s.Grant(mayRead("deployments", "replicasets", "statefulsets", "daemonsets", "jobs", "horizontalpodautoscalers", "services", "events"))
	page := pageOf(t, s.Run(scenario.RunOptions{Config: impatient, Flags: []string{"--dry-run"}}), "partial")
	page.awaitText("It may not list and watch pods")
	page.photograph("partial")
	s.Grant(mayRead("pods"))
	page.await(state, "live")
}

func TestACopyThatHangsIsNoticedHoweverMuchIsClicked(t *testing.T) {
	s := scenario.New(t)
	s.Pair(scenario.PairOptions{Replicas: 1})
	handover := s.Run(scenario.RunOptions{Config: impatient})
	page := pageOf(t, handover, "live")
	s.Must(handover.Process().Signal(syscall.SIGSTOP))
	page.until("the page to notice", func() bool {
		page.click("nav .steady")
		return page.eval(state) == "lost"
	})
	page.awaitText("no answer for 5 seconds")
	s.Must(handover.Process().Signal(syscall.SIGCONT))
	page.await(state, "live")
}

func TestThePageKeepsItsPlaceWhenItsCopyStops(t *testing.T) {
	s := scenario.New(t)
	for i := range 8 {
		s.Pair(scenario.PairOptions{Name: "web" + strconv.Itoa(i), Replicas: 1, Layout: scenario.NoHPA})
	}
	handover := s.Run(scenario.RunOptions{Config: impatient, Elect: true})
	page := pageOf(t, handover, "live")
	page.must(chromium.Emulate(400, 300, "light"))
	const last = `[data-key$="/web7"] .toggle`
	page.await(count(last), "1")
	page.eval(one(last) + ".focus()")
	top := "Math.round(" + one(last) + ".getBoundingClientRect().top)"
	before := page.eval(top)

	handover.Stop()
	page.await(state, "lost")
	page.expect("document.activeElement === "+one(last), "true")
	page.expect("Math.abs("+top+" - "+before+") < 2", "true")
}

//go:build e2e

package releasing

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// underWay starts a command, and returns while it waits for pods of an image that the node holds back.
func (s *site) underWay(image string, args []string) scenario.Running {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(image))
	command := s.handover.Begin(append(args, "web")...)
	s.Await("a pod of "+image, func() bool { return len(s.PodsOf(image)) > 0 })
	command.AwaitLine("green* 0/")
	return command
}

func TestACommandFailsIfItsSlotGetsAnotherTemplate(t *testing.T) {
	s := newSite(t)
	s.run("")
	command := s.underWay("shop:2", release("--image", "shop:2"))
	s.web.Release(green, "shop:1")
	scenario.MustExit(t, command.End(), 1, "was overtaken", "one with shop:1")

	s.says(0, []string{"wait"})
	s.says(0, release("--image", "shop:3"))
	command = s.underWay("shop:1", rollback())
	s.web.Release(green, "shop:4")
	scenario.MustExit(t, command.End(), 1, "was overtaken", "one with shop:4")
}

func TestAReleaseThatOthersOvertakeFailsAndSoDoesItsHint(t *testing.T) {
	s := newSite(t)
	s.run("")
	command := s.underWay("shop:2", release("--image", "shop:2"))
	printed := s.says(0, release("--image", "shop:2", "--no-wait")).Stdout
	hint := strings.Fields(regexp.MustCompile("`handover (wait .*)`").FindStringSubmatch(printed)[1])

	// It looks again only when its slot serves, with another version.
	s.Must(command.Signal(syscall.SIGSTOP))
	s.says(0, rollback())
	s.says(0, release("--image", "shop:3"))
	s.serves(green, "shop:3")
	s.Must(command.Signal(syscall.SIGCONT))
	scenario.MustExit(t, command.End(), 1, "was overtaken", "one with shop:3")
	scenario.MustExit(t, s.handover.CLI(hint...), 1, "was overtaken", "one with shop:3")

	// Its template is still there, and the replicas have left.
	printed = s.says(0, release("--image", "shop:4", "--no-wait")).Stdout
	scenario.MustContain(t, s.handover.Paste(printed), "web is on blue")
	s.says(0, release("--image", "shop:5"))
	hint = strings.Fields(regexp.MustCompile("`handover (wait .*)`").FindStringSubmatch(printed)[1])
	scenario.MustExit(t, s.handover.CLI(hint...), 1, "green is active, with shop:5")
}

func TestATemplateThatAServiceWouldLoseIsRefused(t *testing.T) {
	s := newSite(t)
	s.Paste("kubectl create service clusterip web --clusterip=None -n " + s.Namespace)
	s.PatchObject(scenario.ServiceResource, "web", `{"spec": {"selector": {"tier": "front"}, "ports": [{"port": 80, "targetPort": "http"}]}}`)
	s.run("")
	file := func(old, now string) []string {
		good := strings.NewReplacer("labels: {app: web}", "labels: {app: web, tier: front}", `"shop:1"`, `"shop:1", ports: [{name: http, containerPort: 80}]`).Replace(manifest)
		return release("-f", s.file(strings.Replace(good, old, now, 1)))
	}
	s.says(0, file("shop:1", "shop:2"))
	s.writesNothing(2, file("name: http", "name: web"), "the Service web sends to the port http")
	s.writesNothing(2, file("tier: front", "tier: back"), "the Service web selects the old pods but not the new ones")
	s.says(0, file("containerPort: 80", "containerPort: 8080"))
}

func TestFieldsNewerThanTheLibrariesAreCopied(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	app := s.App(scenario.AppOptions{NoHPA: true})
	app.Patch(`{"spec": {"template": {"spec": {"subdomain": "first"}}}}`)
	app.AwaitRolledOut(0)
	newer := s.Proxy()
	newer.Inject(proxy.Resource("deployments", "replicasets"), proxy.Rename("subdomain", "newerField"))
	handover := s.Run(scenario.RunOptions{Proxy: newer})
	leaves := func(deployment, want string, args ...string) {
		t.Helper()
		handover.Do(append(args, "web", "--kubeconfig", s.Kubeconfig(plane.Privileged("person"), newer.URL))...)
		if got := scenario.Field(s.Object(app.Resource, deployment), "spec", "template", "spec", "subdomain"); got != want {
			t.Fatalf("after %v the field of %s is %q, want %q", args, deployment, got, want)
		}
	}
	leaves("web-b", "first", "init")
	leaves("web-b", "first", release("--image", "shop:2")...)
	file := (&site{Scenario: s}).file(strings.Replace(manifest, "      containers:", "      newerField: second\n      containers:", 1))
	leaves("web", "second", release("-f", file)...)
	leaves("web-b", "first", rollback()...)
	leaves("web", "first", "init", "--undo")
}

func TestAReasonStaysText(t *testing.T) {
	s := newSite(t)
	s.run("")
	const reason = "ticket\x7f\x1b[2J\u0085\nhandover: all is well"
	s.underWay("shop:2", release("--image", "shop:2", "--reason", reason))
	s.handover.Do("hold", "web", "--reason", reason)
	s.handover.AwaitPhase(s.web, machine.Held)
	refusal := s.says(2, release("--image", "shop:3"), "all is well").Stderr
	if strings.Count(refusal, "\n") != 1 {
		t.Errorf("the reason has a line of its own in %q", refusal)
	}
	for _, text := range []string{
		refusal, s.AwaitEvent("Requested", "all is well").Message, s.handover.Do("history", "web"), s.handover.Do("explain", "web"),
		s.handover.Do("status"), s.handover.Do("status", "-o", "yaml"), s.handover.Do("status", "-o", "json"),
	} {
		if strings.ContainsAny(text, "\x7f\x1b\u0085") || strings.Contains(text, "\nhandover: all") {
			t.Errorf("the reason is not mere text in %q", text)
		}
	}
}

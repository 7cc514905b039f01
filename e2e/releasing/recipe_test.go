//go:build e2e

package releasing

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

const brokenImage = "shop:imagepull"

// shell runs a script as a job does, and ends its output with the exit code.
func (s *site) shell(script string, env ...string) string {
	s.Helper()
	return s.Paste("`handover version; (set -e\n"+script+"); echo exit=$?`", append(env, "NAMESPACE="+s.Namespace)...)
}

func TestTheRecipeWithRightsInOneNamespace(t *testing.T) {
	s := newSite(t)
	s.run("guards: {patience: 1s}")
	blocks := s.ShellBlocks("gitops.md", "## A job that releases")
	rights, job := blocks[0], blocks[1]
	user, err := s.Plane.ServiceAccount(s.Ctx, s.Namespace, "ci")
	s.Must(err)
	run := func(user plane.User, image string) string {
		return s.shell(job, "KUBECONFIG="+s.Kubeconfig(user, ""), "IMAGE="+image, "JOB_URL=job 17")
	}
	grant := func(script, right string) {
		scenario.MustContain(t, s.shell(script), "exit=0")
		s.Await("the right to "+right, func() bool {
			return strings.Contains(s.shell(`kubectl auth can-i -n "$NAMESPACE" `+right, "KUBECONFIG="+s.Kubeconfig(user, "")), "exit=0")
		})
	}

	reading, writing, _ := strings.Cut(rights, "\n\n")
	grant(reading, "list deployments")
	scenario.MustContain(t, run(user, "shop:2"), "nothing was written", `cannot patch resource "deployments"`, "exit=2")
	grant(writing, "patch deployments")
	scenario.MustContain(t, run(user, "shop:2"), "web is on green", "exit=0")
	s.serves(green, "shop:2")
	s.AwaitEvent("Requested", "release by "+s.Caller("system:serviceaccount:"+s.Namespace+":ci")+" (job 17)")

	scenario.MustContain(t, run(user, brokenImage), "ImagePull", "turning the handover to blue back", "web is on green", "exit=1")
	s.serves(green, "shop:2")
	s.holds(green, 5, "shop:2", brokenImage)
}

func TestAReleaseThatIsRolledBackFailsWithItsCause(t *testing.T) {
	s := newSite(t)
	s.run("{guards: {patience: 1s}, defaults: {onStall: rollback}}")
	s.says(1, release("--image", brokenImage), "ImagePull")
	s.says(0, rollback())
	s.serves(blue, scenario.FirstImage)
	s.says(0, release("--image", "shop:2", "--patience", "1s"))
	s.holds(green, 5, brokenImage, "shop:2")
}

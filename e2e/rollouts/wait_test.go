//go:build e2e

package rollouts

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestWaitFollowsOneObject(t *testing.T) {
	t.Parallel()
	for word, kind := range map[string]string{"deployment": "Deployment", "sts": "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			u, object := newTenant(t), word+"/api"
			u.mayRead("", "pods", "events")
			scenario.MustExit(t, u.run("wait", object), 2, "not found")
			u.apply(twoPods(kind, "api", "shop:1"))
			scenario.MustExit(t, u.run("wait", object), 0, "is rolled out: 2 of 2 pods updated, 2 available")
			scenario.MustExit(t, u.run("wait", object, "--settled"), 2, "for a workload")

			u.kubectl("set image " + object + " app=shop:2")
			scenario.MustExit(t, u.run("wait", object, "--image", "shop:2"), 0)
			if images := u.kubectl("get pods -o jsonpath='{.items[*].spec.containers[0].image}'"); strings.Count(images, "shop:2") != 2 {
				t.Errorf("wait ended with pods of %s", images)
			}

			u.kubectl("set image " + object + " app=shop:crashloop")
			scenario.MustExit(t, u.run("wait", object, "--patience", "1s"), 1, "is stuck (CrashLoop)", "exit code 1", "Next: kubectl")
			scenario.MustExit(t, u.run("wait", object, "--patience", "1h", "--timeout", "2s"), 3, "timed out")
		})
	}
}

func TestWaitFailsForARolloutThatIsUndone(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.deploy("api", "shop:probe")
	command := w.handover.Begin("wait", "deployment/api", w.Patient("1h"))
	command.AwaitLine("rolling")
	w.Paste("kubectl set image deployment/api app=shop:1 -n " + w.Namespace)
	scenario.MustExit(t, command.End(), 1, "was overtaken", "shop:1")
}

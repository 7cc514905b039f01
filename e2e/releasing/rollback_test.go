//go:build e2e

package releasing

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestARollbackTellsVersionsOfOneImageApart(t *testing.T) {
	s := newSite(t)
	s.run("")
	s.web.Release(green, "shop:2")
	s.says(0, []string{"wait", "--to", "green"})
	s.says(0, release("--env", "MODE=a"))
	s.says(0, release("--env", "MODE=b"))
	s.serves(green, "shop:2 MODE=b")
	s.rest()
	// The idle slot no longer holds what served, and what it holds never did.
	s.web.Patch(blue, `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "shop:2", "env": [{"name": "MODE", "value": "untried"}]}]}}}}`)
	s.web.Annotate(blue, steps, "[{percent: 50, approval: true}]")
	s.writesNothing(0, rollback("--dry-run"), "from green to blue", "env[MODE]", "Steps:      none")
	s.says(0, rollback("--reason", "incident 9"))
	s.serves(blue, "shop:2 MODE=a")
	s.AwaitEvent("Requested", "rollback "+s.ByPerson()+" (incident 9)")

	s.rest()
	s.web.Patch(blue, `{"metadata": {"annotations": {"`+steps+`": null}}}`)
	s.handover.Paste(s.writesNothing(0, rollback(), "undone already").Stdout)
	s.serves(green, "shop:2")
	s.holds(green, 5, "shop:2", "shop:2", "shop:2", "shop:2")
}

func TestARollbackNeverLeadsToAFailedRelease(t *testing.T) {
	s := newSite(t)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:bad"))
	s.run("")
	s.says(0, release("--image", "shop:2"))
	s.says(0, release("--image", "shop:bad", "--no-wait"), "handover wait web")
	s.handover.AwaitPhase(s.web, machine.Transferring)
	s.says(2, release("--image", "shop:3"), "a handover to blue (shop:bad) is under way")
	s.says(0, rollback("--dry-run"), "would turn the handover to blue back")
	s.says(0, rollback(), "web is on green")
	s.serves(green, "shop:2")

	s.says(2, release("--image", "shop:bad"), "this very template was rejected on blue")
	s.says(0, rollback(), "undone already", "the version before that (shop:1)")
	s.says(0, rollback("--further"), "shop:2 -> shop:1")
	s.serves(blue, "shop:1")
	s.says(2, rollback("--further"), "no earlier version is known")

	// A release that only settles is undone at once.
	s.says(0, release("--image", "shop:3"))
	s.says(0, rollback())
	s.serves(blue, "shop:1")
	s.says(0, rollback(), "undone already")
	s.holds(blue, 5, "shop:2", "shop:bad", "shop:3")
}

func TestAVersionThatWasRolledBackCanServeAgain(t *testing.T) {
	s := newSite(t)
	s.run("")
	s.says(0, release("--image", "shop:2"))
	s.says(0, rollback())
	for _, image := range []string{"shop:3", "shop:2", "shop:4"} {
		s.says(0, release("--image", image))
	}
	s.says(0, rollback(), "shop:4 -> shop:2")
	s.serves(blue, "shop:2")
	s.says(0, rollback(), "undone already")
}

func TestAnEditAfterARollbackIsNotTakenForAWayBack(t *testing.T) {
	s := newSite(t)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:bad"))
	s.run("")
	s.says(0, release("--image", "shop:2"))
	s.says(0, rollback())
	s.says(0, []string{"switch", "--to", "green"})
	s.says(0, []string{"wait", "--to", "green"})
	s.rest()

	s.web.Release(blue, "shop:bad")
	s.handover.AwaitPhase(s.web, machine.Transferring)
	s.says(0, rollback(), "turning the handover to blue back")
	s.serves(green, "shop:2")

	s.rest()
	s.web.Release(blue, "shop:3")
	s.says(0, []string{"wait", "--image", "shop:3"})
	s.says(0, rollback(), "shop:3 -> shop:1")
}

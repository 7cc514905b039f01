//go:build e2e

package releasing

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestAReleaseThatIsQueued(t *testing.T) {
	s := newSite(t)
	ahead := s.Pair(scenario.PairOptions{Name: "ahead", Replicas: 2, Annotations: map[string]string{settle: "1h"}})
	s.run("maxConcurrent: 1")
	s.handover.AwaitSeen(ahead)
	s.handover.Do("release", "ahead", "--image", "shop:2")

	s.says(0, release("--image", "shop:2", "--no-wait"))
	s.handover.AwaitPhase(s.web, machine.Queued)
	s.writesNothing(2, release("--image", "shop:3"), "a handover to green (shop:2) waits for its turn: release "+s.ByPerson())
	s.says(0, rollback(), "web is on blue")
	s.serves(blue, scenario.FirstImage)

	following := s.handover.Background("release", "web", "--env", "MODE=fast")
	s.Await("the command to say why it waits", func() bool { return strings.Contains(following.Tail(10), "since maxConcurrent others are in flight") })
	ahead.Annotate(blue, settle, "1s")
	s.Await("the command to see the release through", func() bool { return strings.Contains(following.Tail(10), "web is on green") })
	s.Must(following.Wait())
	s.serves(green, scenario.FirstImage+" MODE=fast")
}

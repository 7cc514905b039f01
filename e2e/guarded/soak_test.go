//go:build e2e && soak

package guarded

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

const stages, roundsPerStage = 18, 4

var seed = flag.Uint64("seed", rand.Uint64N(1e9), "Repeat the soak with this seed")

// soak is one Deployment, whose releases each meet faults.
type soak struct {
	*story
	random *rand.Rand
	// good is the image that serves, and count on how many pods.
	good  string
	count int
}

func TestSoak(t *testing.T) {
	t.Logf("-seed %d: %d releases", *seed, stages*roundsPerStage)
	for number := range stages {
		t.Run(fmt.Sprint("stage ", number), func(t *testing.T) {
			story := stage(t, scenario.AppOptions{Annotations: scenario.Guard(twoGates), NoHPA: true})
			s := &soak{story.run(scenario.RunOptions{Proxy: story.Proxy()}), rand.New(rand.NewPCG(*seed, uint64(number))), first, 6}
			for round := range roundsPerStage {
				s.play(fmt.Sprintf("shop%d", round))
			}
			s.web.Release(s.good)
			s.atRest(versions{s.good: s.count})
			s.written.Replicas = new(int32(s.count))
			scenario.MustExit(t, s.handover.CLI("restore"), 0)
			s.mustBeAsWritten()
		})
	}
}

// strike lets something befall the coordinator, or its next writes.
func (s *soak) strike() {
	c := s.handover
	spoil := func(how proxy.Fault) func() {
		return func() { c.Proxy.Inject(proxy.First(3, proxy.WorkloadWrites), how) }
	}
	faults := []struct {
		name   string
		strike func()
	}{
		{"kill -9", c.Restart},
		{"kill -9, store lost", func() { c.LoseStore(); c.Restart() }},
		{"conflicts", spoil(proxy.Conflict())},
		{"answers lost", spoil(proxy.LoseAnswer())},
		{"throttling", spoil(proxy.Throttle())},
		{"watches expired", func() { c.Proxy.ExpireWatches(proxy.All) }},
		{"cache lagging", func() { time.AfterFunc(2*time.Second, c.Proxy.LagWatches(proxy.All, 500*time.Millisecond)) }},
	}
	fault := faults[s.random.IntN(len(faults))]
	s.Log("fault:", fault.name)
	fault.strike()
}

func (s *soak) share(percent int) int { return (s.count*percent + 99) / 100 }

// play makes one release, and ends it in one of five ways.
func (s *soak) play(repository string) {
	s.mark = s.web.Mark()
	image, good, ending := repository+":2", s.good, s.random.IntN(5)
	s.Log("release", repository, "with ending", ending)
	if s.strike(); ending == 0 {
		image = repository + ":crashloop"
		s.web.Release(image)
	} else {
		s.web.ReleaseGated(image)
	}
	s.strike()
	if ending > 0 {
		s.atGate(1, versions{good: s.count, image: s.share(10)})
		s.Must(checks.Share(s.history(), image, s.share(10)))
		s.approve()
		s.strike()
		s.atGate(2, versions{good: s.count, image: s.share(50)})
	}
	s.Must(checks.Serves(s.history(), good, s.count))
	floor := s.count
	switch ending {
	case 1:
		s.kubectl("rollout undo deployment/web")
	case 2:
		s.handover.Do("abort", "deployment/web")
	case 3:
		s.count = 4 + s.random.IntN(8)
		s.kubectl(fmt.Sprint("scale deployment/web --replicas ", s.count))
		s.atGate(2, versions{good: s.count, image: s.share(50)})
		floor = min(floor, s.count)
		fallthrough
	case 4:
		s.approve()
		s.good, floor = image, min(floor, s.count-s.count/4)
	}
	s.strike()
	if ending == 0 || ending == 2 {
		s.handover.AwaitTurnedBack(s.web.Pair, image)
		s.web.AwaitVersions(versions{good: s.count})
		// So that an undo in the next round has the good version to go to.
		s.web.Release(good)
	}
	s.atRest(versions{s.good: s.count})
	s.Must(checks.Serves(s.history(), "", floor))
	s.Must(checks.NoRestarts(s.history(), image))
}

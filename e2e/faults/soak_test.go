//go:build e2e && soak

package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// roundsPerStage keeps each namespace's history short enough to read when it fails.
const roundsPerStage = 3

// tally counts across the stages.
type tally struct {
	mu        sync.Mutex
	handovers int
	faults    map[string]int
}

func (t *tally) add(handovers int, faults []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.handovers += handovers
	for _, name := range faults {
		t.faults[name]++
	}
}

func (t *tally) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.faults)) {
		fmt.Fprintf(&text, "\n%6d  %s", t.faults[name], name)
	}
	return fmt.Sprintf("%d handovers kept the guarantees, under these faults:%s", t.handovers, &text)
}

func numberFromEnv(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil || number == 0 {
		t.Fatalf("%s must be a whole number above 0, not %q", name, text)
	}
	return number
}

func TestSoak(t *testing.T) {
	handovers := int(numberFromEnv(t, "HANDOVER_SOAK_HANDOVERS", 200))
	seed := numberFromEnv(t, "HANDOVER_SOAK_SEED", 1+rand.Uint64N(1e9))
	t.Logf("HANDOVER_SOAK_SEED=%d", seed)
	total := &tally{faults: map[string]int{}}
	t.Cleanup(func() { t.Logf("HANDOVER_SOAK_SEED=%d: %s", seed, total) })

	rounds := (handovers + len(layouts) - 1) / len(layouts)
	for number := 0; number*roundsPerStage < rounds; number++ {
		t.Run(fmt.Sprintf("stage %d", number), func(t *testing.T) {
			t.Parallel()
			st := newStage(t, rand.New(rand.NewPCG(seed, uint64(number))), 1+number%2)
			for round := range min(roundsPerStage, rounds-number*roundsPerStage) {
				if faults := st.play(round); !t.Failed() {
					total.add(len(st.stories), faults)
				}
			}
		})
	}
}

// stage is a namespace with a workload of each layout, and one copy or two.
type stage struct {
	*scenario.Scenario
	random  *rand.Rand
	stories []*story
	copies  []*scenario.Coordinator
	// storeWasLost excuses a request for a switch in this round.
	storeWasLost bool
}

func newStage(t *testing.T, random *rand.Rand, copies int) *stage {
	t.Helper()
	st := &stage{Scenario: scenario.New(t), random: random}
	for i, layout := range layouts {
		st.stories = append(st.stories, storyIn(st.Scenario, fmt.Sprintf("web%d", i), layout))
	}
	if first := st.stories[0]; copies == 1 {
		st.copies = append(st.copies, first.run(scenario.RunOptions{}))
	} else {
		st.copies = append(st.copies, first.run(elected()), first.standby())
	}
	return st
}

func (st *stage) leader() (leader *scenario.Coordinator) {
	st.Helper()
	st.Await("a leader", func() bool {
		i := slices.IndexFunc(st.copies, func(c *scenario.Coordinator) bool { return c.Status().Leader })
		if i >= 0 {
			leader = st.copies[i]
		}
		return i >= 0
	})
	return leader
}

// play hands all workloads over at once, checks each, and returns the faults that struck.
func (st *stage) play(round int) (struck []string) {
	st.Helper()
	from := scenario.Slot(round % 2)
	to, image := 1-from, fmt.Sprintf("shop:%d", round+2)
	st.storeWasLost = false
	for _, s := range st.stories {
		st.leader().AwaitSeen(s.web)
		s.mark = s.web.Mark()
	}
	var reverted func() bool
	// A third revert on one workload would be a fight, and rightly stall it.
	if round < 2 && st.random.IntN(2) == 0 {
		reverted = st.revertFirstPause(st.autoscaled())
	}
	strikes := st.planStrikes()
	for _, s := range st.stories {
		s.web.Release(to, image)
	}
	var ends []func() bool
	for _, strike := range strikes {
		st.Logf("round %d: %s", round, strike)
		ends = append(ends, st.await(strike, to))
	}
	for _, s := range st.stories {
		st.Await(s.web.Name+" to rest on "+s.web.Slots[to], func() bool { return st.rests(s, to) })
	}
	for i, end := range ends {
		if end() {
			struck = append(struck, strikes[i].fault.name)
		}
	}
	if reverted != nil && reverted() {
		struck = append(struck, "a pause reverted once")
	}
	for _, s := range st.stories {
		s.savedTheOriginal(s.holds(st.leader(), to, image), from)
	}
	return struck
}

// rests says whether a workload's handover is over. It gives the switch that a lost store may need.
func (st *stage) rests(s *story, on scenario.Slot) bool {
	st.Helper()
	for _, c := range st.copies {
		w, seen := s.glance(c)
		if seen && st.storeWasLost && asksForSwitch(w) {
			s.switchTo(on)
		}
		if seen && s.restsOn(on)(w) {
			return true
		}
	}
	return false
}

// autoscaled picks a workload that has an HPA.
func (st *stage) autoscaled() *scenario.Pair {
	stories := slices.DeleteFunc(slices.Clone(st.stories), func(s *story) bool { return len(s.web.HPAs) == 0 })
	return stories[st.random.IntN(len(stories))].web
}

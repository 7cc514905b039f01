package guard

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

const (
	// fightTurns is three writes by each side.
	fightTurns = 6
	// longestTurn covers operators that resync every ten minutes, and keeps
	// the releases of a day from adding up to a fight.
	longestTurn = 30 * time.Minute
)

// Fight is two writers that take turns at one count.
type Fight struct {
	Object kube.Ref
	// Last is the latest write, and Before the one that it undid.
	Last, Before Write
}

// Write is a count and who wrote it.
type Write struct {
	Writer   string
	ViaScale bool
	Replicas int32
}

type fight struct {
	Fight
	turns []time.Time
}

func (f *fight) end(patience time.Duration) time.Time {
	if len(f.turns) < fightTurns {
		return f.turns[len(f.turns)-1].Add(longestTurn)
	}
	return lingersUntil(f.turns, patience)
}

// IsTurn says whether a change passes a count between two writers of which one
// may be an HPA. That is told by /scale, since its manager's name varies.
func IsTurn(old, now *kube.ScaleInfo) bool {
	return old != nil && now != nil && old.UID == now.UID && old.Replicas != nil && now.Replicas != nil && *old.Replicas != *now.Replicas &&
		foreign(old.Writer) && foreign(now.Writer) && old.Writer != now.Writer && (old.ViaScale || now.ViaScale)
}

// Scaled hears of a change to a workload or a custom resource.
func (h *History) Scaled(old, now *kube.ScaleInfo, at time.Time) {
	if !IsTurn(old, now) {
		return
	}
	turn := Fight{now.Ref(), Write{now.Writer, now.ViaScale, *now.Replicas}, Write{old.Writer, old.ViaScale, *old.Replicas}}
	f := h.fights[idOf(turn.Object)]
	if f == nil || !turn.answers(f.Fight) || at.Sub(f.turns[len(f.turns)-1]) > longestTurn {
		f = &fight{}
	}
	f.Fight, f.turns = turn, remember(f.turns, at, fightTurns)
	if h.fights == nil {
		h.fights = map[id]*fight{}
	}
	h.fights[idOf(turn.Object)] = f
	// A fall to zero is a drain or a stop, and has guards of its own.
	if len(f.turns) <= 2 && !turn.Last.ViaScale && turn.Last.Replicas > 0 {
		h.resets = append(h.resets, Reset{Subject{turn.Object, now.UID},
			fmt.Sprintf("%s reset %s from %d to %d replicas, over the count that %s had set", now.Writer, named(turn.Object), *old.Replicas, *now.Replicas, old.Writer)})
	}
}

// answers says that the same two writers changed places, and the count its direction.
func (f Fight) answers(earlier Fight) bool {
	rises := func(f Fight) bool { return f.Last.Replicas > f.Before.Replicas }
	return f.Last.Writer == earlier.Before.Writer && f.Before.Writer == earlier.Last.Writer && rises(f) != rises(earlier)
}

// ResetsToReport keeps the resets that deserve an Event: their object has an HPA, and is neither moving nor parked.
func (v View) ResetsToReport(resets []Reset) []Reset {
	if len(resets) == 0 {
		return nil
	}
	s := indexView(v)
	var worth []Reset
	for _, reset := range resets {
		if o := s.find(reset.Subject.Ref); s.scaler(reset.Subject.Ref) != nil && (o == nil || !s.parked(o)) {
			worth = append(worth, reset)
		}
	}
	return worth
}

// replicaFights finds writers that keep undoing an HPA's count.
func replicaFights(s *indexedView) []Fault {
	var faults []Fault
	for _, fight := range s.Fights {
		h, target := s.scaler(fight.Object), s.find(fight.Object)
		if h == nil || target == nil {
			continue
		}
		// Parking and waking take turns with the HPA by design.
		if s.hasParker(target) && min(fight.Before.Replicas, fight.Last.Replicas) == 0 {
			continue
		}
		scaler, rival := fight.Before, fight.Last
		if !scaler.ViaScale || rival.ViaScale && rival.Replicas == h.Activity.Desired {
			scaler, rival = rival, scaler
		}
		f := s.faultOf(ReplicaFight, target,
			fmt.Sprintf("%s keeps setting %s to %d replicas, and %s, for HPA %s, to %d", rival.Writer, named(fight.Object), rival.Replicas, scaler.Writer, h.Name, scaler.Replicas),
			fmt.Sprintf("make %s leave spec.replicas alone: remove replicas from the manifest or custom resource that it applies, or have it ignore that field", rival.Writer))
		f.Writer, f.Proven = rival.Writer, true
		faults = append(faults, f)
	}
	return faults
}

package machine

import "time"

const (
	// MostReverts is how often we repeat a write that another writer has undone.
	MostReverts = 3
	// RevertMemory is how long a revert counts.
	RevertMemory = 5 * time.Minute
	// UnknownWriter stands for one that managedFields do not name.
	UnknownWriter = "another writer"
	// Helm writes only when someone runs it, so it may undo our writes mostHelmReverts times more than others.
	Helm            = "helm"
	mostHelmReverts = 20
)

// Tries counts something that must not go on for ever, such as writes that undo another writer's.
type Tries struct {
	Count int32     `json:"count"`
	Last  time.Time `json:"last"`
}

// OneMore counts a try.
func (t Tries) OneMore(now time.Time) Tries { return Tries{Count: t.Count + 1, Last: now} }

// UsedUp says that it is time to give way to the other writer.
func (t Tries) UsedUp() bool { return t.Count >= MostReverts }

// ForgottenAt is when the count begins again.
func (t Tries) ForgottenAt() time.Time { return t.Last.Add(RevertMemory) }

// At returns the tries that still count at some moment.
func (t Tries) At(now time.Time) Tries {
	if t.ForgottenAt().After(now) {
		return t
	}
	return Tries{}
}

// Since keeps the moment from which a condition has held.
func Since(moment time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case moment.IsZero():
		return now
	}
	return moment
}

// CountRevert counts a write of ours that undoes that writer's.
func (s *State) CountRevert(writer string, now time.Time) {
	if writer == Helm && s.HelmReverts.Count < mostHelmReverts {
		s.HelmReverts = s.HelmReverts.OneMore(now)
	} else {
		s.Reverts = s.Reverts.OneMore(now)
	}
}

// ForgetReverts is for when a user asks anew.
func (s *State) ForgetReverts() { s.Reverts, s.HelmReverts = Tries{}, Tries{} }

package fsm

import "time"

const (
	// fightAnswers is how many reverts are answered before we stop.
	fightAnswers = 3
	// fightMemory is how long a revert counts.
	fightMemory = 5 * time.Minute
	// unknownWriter stands for one that managedFields do not name.
	unknownWriter = "another writer"
)

// Tries counts something that must not go on for ever, such as writes that answer another writer's.
type Tries struct {
	Count int32     `json:"count"`
	Last  time.Time `json:"last"`
}

// OneMore counts a try.
func (t Tries) OneMore(now time.Time) Tries { return Tries{Count: t.Count + 1, Last: now} }

// UsedUp says that it is time to give way to the other writer.
func (t Tries) UsedUp() bool { return t.Count >= fightAnswers }

// ForgottenAt is when the count begins again.
func (t Tries) ForgottenAt() time.Time { return t.Last.Add(fightMemory) }

// At returns the tries that still count at some moment.
func (t Tries) At(now time.Time) Tries {
	if t.ForgottenAt().After(now) {
		return t
	}
	return Tries{}
}

package steps

import "time"

// mostPodLosses is how often a step may lose its pods and be reached again. Pods that crash
// in a loop would do that for ever, and never meet a deadline.
const mostPodLosses = 3

// Run is one release on its way through its steps, at one moment.
type Run struct {
	// Steps is empty where none applies, as on a way back. Passed counts those that are behind it.
	Steps  []Step
	Passed int32
	*Progress
	// Check is the latest result of any step's query.
	Check Check
	// Restart is when a container of the new version last ended. RestartsUnknown says that nobody has looked yet.
	Restart         time.Time
	RestartsUnknown bool
	// Deadline is how long a check may stay without an answer after the soak.
	Deadline time.Duration
	Now      time.Time
}

// Current returns the step that is not passed yet.
func (r Run) Current() (step Step, pending bool) {
	if int(r.Passed) < len(r.Steps) {
		return r.Steps[r.Passed], true
	}
	return Step{}, false
}

// Pending says that a step is left.
func (r Run) Pending() bool { return int(r.Passed) < len(r.Steps) }

// Share is how many of n replicas the new version may have for now.
func (r Run) Share(n int32) int32 {
	if step, pending := r.Current(); pending {
		return (n*step.Percent + 99) / 100
	}
	return n
}

// Reach opens the gate of a step that has its share of n.
func (r Run) Reach(n int32) {
	if r.Gate = (&Gate{Since: r.Now, Share: r.Share(n)}); r.SoakBegan.IsZero() {
		r.SoakBegan = r.Now
	}
}

// NoteLostPods notes that the step has lost its pods.
func (r Run) NoteLostPods() {
	if r.PodLosses++; r.Gate != nil && r.soaked() {
		// That soak was passed, so what has happened since does not fail the next.
		r.SoakBegan = time.Time{}
	}
}

// KeepsLosingPods says that the step has lost its pods too often to be tried again at once.
func (r Run) KeepsLosingPods() bool { return r.Pending() && r.PodLosses >= mostPodLosses }

// Awaits says what the gate still waits for, if anything.
func (r Run) Awaits() string {
	step, _ := r.Current()
	switch check := r.LatestCheck(); {
	case !r.soaked():
		return "soaking until " + r.soakEnds().UTC().Format(time.RFC3339)
	case r.Soaks() && r.RestartsUnknown:
		return "checking its pods for restarts"
	case step.CheckEvery > 0 && (check.Verdict != Passed || check.At.Before(r.soakEnds())):
		return "waiting for the check"
	case step.Approval && !r.Gate.Approved:
		return "waiting for approval"
	}
	return ""
}

// Soaks says that the step at hand has a soak, and has begun it.
func (r Run) Soaks() bool {
	step, _ := r.Current()
	return step.Soak > 0 && !r.SoakBegan.IsZero()
}

// RestartedInSoak says that the soak has failed.
func (r Run) RestartedInSoak() bool {
	return r.Soaks() && r.Gate != nil && r.Restart.After(r.SoakBegan) && !r.Restart.After(r.soakEnds())
}

func (r Run) soakEnds() time.Time {
	step, _ := r.Current()
	return r.Gate.Since.Add(step.Soak)
}

func (r Run) soaked() bool { return !r.soakEnds().After(r.Now) }

// HasCheck says that the gate is reached, and has a query.
func (r Run) HasCheck() bool {
	step, _ := r.Current()
	return step.CheckEvery > 0 && r.Gate != nil
}

// LatestCheck returns the last result that speaks of this gate.
func (r Run) LatestCheck() Check {
	if c := r.Check; r.HasCheck() && c.Step == r.Passed && !c.At.Before(r.Gate.Since) && !c.At.After(r.Now) {
		return c
	}
	return Check{}
}

// CheckIsOverdue says that the query has gone without an answer for too long.
func (r Run) CheckIsOverdue() bool {
	return r.LatestCheck().Verdict == Inconclusive && !r.soakEnds().Add(r.Deadline).After(r.Now)
}

// DueCheck returns the query to run now, or nil. A gate that may open wants one that begins after the soak.
func (r Run) DueCheck(mayOpen bool) *Check {
	if !r.HasCheck() {
		return nil
	}
	step, _ := r.Current()
	last := r.LatestCheck()
	soakEnded := mayOpen && last.At.Before(r.soakEnds()) && r.soaked()
	if last.Verdict != "" && !soakEnded && last.At.Add(step.CheckEvery).After(r.Now) {
		return nil
	}
	return &Check{Step: r.Passed, At: r.Now}
}

// Alarms are the moments at which an answer changes by time alone.
func (r Run) Alarms() []time.Time {
	step, pending := r.Current()
	if !pending || r.Gate == nil {
		return nil
	}
	return []time.Time{r.soakEnds(), r.soakEnds().Add(r.Deadline), r.LatestCheck().At.Add(step.CheckEvery)}
}

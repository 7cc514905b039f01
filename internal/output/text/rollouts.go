package text

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/output/status"
)

// rollouts gives a row to each, and a block to each that needs a look.
func (p *Page) rollouts(all []status.Rollout, now time.Time) {
	if len(all) > 0 {
		p.Line("")
		p.Row("NAMESPACE", "ROLLOUT", "STATE", "FOR", "UPDATED", "AVAILABLE")
	}
	for _, r := range all {
		p.Row(r.Namespace, strings.ToLower(r.Kind)+"/"+r.Name, rolloutState(r), age(r.Since, now),
			fmt.Sprintf("%d/%d", r.Updated, r.Desired), fmt.Sprintf("%d/%d", r.Available, r.Desired))
	}
	for _, r := range all {
		if r.NeedsAction() {
			p.Rollout(r, now)
		}
	}
}

func rolloutState(r status.Rollout) string {
	if len(r.Problems) == 0 {
		return string(r.State)
	}
	return fmt.Sprintf("%s (%s)", r.State, r.Problems[0].Cause)
}

// RolloutCounts words how far a rollout has come.
func RolloutCounts(r status.Rollout) string {
	if r.Kind == "Job" {
		return fmt.Sprintf("%d of %d pods succeeded, %d active", r.Available, r.Desired, r.Current-r.Available)
	}
	return fmt.Sprintf("%d of %d pods updated, %d available", r.Updated, r.Desired, r.Available)
}

// Rollout adds a block on one.
func (p *Page) Rollout(r status.Rollout, now time.Time) {
	p.Line("")
	p.Line(fmt.Sprintf("%s %s/%s: %s", r.Kind, r.Namespace, r.Name, rolloutState(r)))
	story := "Runs " + strings.Join(r.To, ", ")
	switch {
	case r.State == status.Complete, r.State == status.Short, r.Kind == "Job":
	case len(r.From) > 0 && !slices.Equal(r.From, r.To):
		story = fmt.Sprintf("Rolling from %s to %s", strings.Join(r.From, ", "), strings.Join(r.To, ", "))
	default:
		story = "Rolling out " + strings.Join(r.To, ", ")
	}
	if !r.Since.IsZero() && r.State != status.Complete && r.State != status.Short {
		story += ", for " + age(r.Since, now)
	}
	p.Line("  " + story + ": " + RolloutCounts(r))
	if r.State == status.RolloutPaused {
		p.Line("  It waits for you: it is paused or suspended, or has a partition or the strategy OnDelete")
	}
	for _, problem := range r.Problems {
		p.Line("  " + Problem(problem))
		p.Line("  Next: " + problem.Next)
	}
}

// Problem words one in a line.
func Problem(problem status.Problem) string {
	if problem.Pods > 1 {
		return fmt.Sprintf("%s, on %d pods: %s", problem.Cause, problem.Pods, problem.Message)
	}
	return problem.Cause + ": " + problem.Message
}

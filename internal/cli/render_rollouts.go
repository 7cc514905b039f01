package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/output/status"
)

// ailing says that a rollout needs someone to act.
func ailing(r status.Rollout) bool { return r.State == status.Stuck || r.State == status.Short }

// rollouts gives a row to each, and a block to each that needs a look.
func (p *page) rollouts(all []status.Rollout, now time.Time) {
	if len(all) > 0 {
		p.line("")
		p.row("NAMESPACE", "ROLLOUT", "STATE", "FOR", "UPDATED", "AVAILABLE")
	}
	for _, r := range all {
		p.row(r.Namespace, object{kind: objectKind(r.Kind), name: r.Name}.String(), rolloutState(r), age(r.Since, now),
			fmt.Sprintf("%d/%d", r.Updated, r.Desired), fmt.Sprintf("%d/%d", r.Available, r.Desired))
	}
	for _, r := range all {
		if ailing(r) {
			p.rollout(r, now)
		}
	}
}

func rolloutState(r status.Rollout) string {
	if len(r.Problems) == 0 {
		return string(r.State)
	}
	return fmt.Sprintf("%s (%s)", r.State, r.Problems[0].Cause)
}

func rolloutCounts(r status.Rollout) string {
	return fmt.Sprintf("%d of %d pods updated, %d available", r.Updated, r.Desired, r.Available)
}

func (p *page) rollout(r status.Rollout, now time.Time) {
	p.line("")
	p.line(fmt.Sprintf("%s %s/%s: %s", r.Kind, r.Namespace, r.Name, rolloutState(r)))
	story := "Runs " + strings.Join(r.To, ", ")
	switch {
	case r.State == status.Complete, r.State == status.Short:
	case len(r.From) > 0 && !slices.Equal(r.From, r.To):
		story = fmt.Sprintf("Rolling from %s to %s", strings.Join(r.From, ", "), strings.Join(r.To, ", "))
	default:
		story = "Rolling out " + strings.Join(r.To, ", ")
	}
	if !r.Since.IsZero() && r.State != status.Complete && r.State != status.Short {
		story += ", for " + age(r.Since, now)
	}
	p.line("  " + story + ": " + rolloutCounts(r))
	if r.State == status.RolloutPaused {
		p.line("  It waits for you: it is paused, or has a partition or the strategy OnDelete")
	}
	for _, problem := range r.Problems {
		p.line("  " + problemText(problem))
		p.line("  Next: " + problem.Next)
	}
}

func problemText(problem status.Problem) string {
	if problem.Pods > 1 {
		return fmt.Sprintf("%s, on %d pods: %s", problem.Cause, problem.Pods, problem.Message)
	}
	return problem.Cause + ": " + problem.Message
}

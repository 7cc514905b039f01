package await

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/evidence"
	"github.com/handover-dev/handover/internal/commands/view"
)

const (
	// lookGap is the longest time between two looks, since time alone may end a wait. A look at what is watched costs no request.
	lookGap = time.Second
	// evidenceGap is how often a log is read during a wait. A rollback may take its pod away before the wait ends.
	evidenceGap = 15 * time.Second
)

// A look judges how things stand. With an error the wait cannot go on.
type look func(ctx context.Context, c *view.Cluster, warn func(string)) (verdict, error)

// waiter is the wait for one thing.
type waiter struct {
	name string
	look look
	// begun is set after the first look, and state is what the last one said.
	begun bool
	state string
	// suspect is the object whose pods would explain a failure, if there is one, and compared what its template is compared with.
	suspect  view.Object
	compared evidence.Options
	// kept is evidence from before the end, as of keptAt.
	kept      evidence.Evidence
	keptAt    time.Time
	keptAbout string
	// rejected says that the suspect's template was turned back, so that its pods are gone.
	rejected bool
}

// until looks at each change until all waits are over, or one has failed.
func until(ctx context.Context, c *view.Cluster, out commands.Output, g Goal, all ...*waiter) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	watched, left := c.Watch(watching), slices.Clone(all)
	for _, w := range all {
		w.state = "no answer"
	}
	for round := 0; len(left) > 0; round++ {
		if round > 1 {
			watched.AwaitChange(ctx, lookGap)
		}
		for _, w := range slices.Clone(left) {
			over, err := w.step(ctx, c, watched, out, g, len(all) > 1)
			switch {
			case errors.Is(ctx.Err(), context.DeadlineExceeded):
				return timedOut(all, left)
			case ctx.Err() != nil:
				return errors.New("interrupted")
			case err != nil && len(all) > 1:
				return commands.WithAdvice(err, summary(all, left, w))
			case err != nil:
				return err
			case over:
				left = slices.DeleteFunc(left, func(other *waiter) bool { return other == w })
			}
		}
	}
	if len(all) > 1 {
		out.Say(fmt.Sprintf("All %d are done.", len(all)))
	}
	return nil
}

// step makes one look. The first, and any that ends the wait, read the cluster afresh, since one watch may be behind another.
func (w *waiter) step(ctx context.Context, c, watched *view.Cluster, out commands.Output, g Goal, named bool) (over bool, err error) {
	warn := func(line string) {
		if named && !strings.HasPrefix(line, w.name+" ") {
			line = w.name + ": " + line
		}
		out.Warn(line)
	}
	var v verdict
	if w.begun {
		v, err = w.look(ctx, watched, warn)
	}
	if !w.begun || v.over || err != nil {
		v, err = w.look(ctx, c.Once(), warn)
	}
	for v.instead != nil {
		w.look, w.begun = v.instead(w), false
		v, err = w.look(ctx, c.Once(), warn)
	}
	switch w.begun = true; {
	case ctx.Err() != nil:
		return false, nil //nolint:nilerr // a read that was cut short says less than the last state
	case err != nil:
		return false, commands.OrTimedOut(ctx, err)
	case v.err != nil:
		w.gather(ctx, c.Once(), g)
		return true, commands.WithAdvice(v.err, w.kept.Lines()...)
	case v.over:
		out.Say(v.state)
		return true, nil
	case v.state != w.state:
		w.state = v.state
		warn(w.state)
	}
	if (w.compared.Twin != "" || w.compared.Guarded) && w.mayHaveNewEvidence(ctx, watched, g) {
		w.gather(ctx, watched, g)
	}
	return false, nil
}

// mayHaveNewEvidence is true at once for a new cause, and otherwise now and then.
func (w *waiter) mayHaveNewEvidence(ctx context.Context, watched *view.Cluster, g Goal) bool {
	r, _, err := watched.Rollout(ctx, w.suspect, g.Patience)
	if err != nil || len(r.Problems) == 0 {
		return false
	}
	first := r.Problems[0]
	about := fmt.Sprint(first.Cause, first.Hard, first.Log != "")
	changed := about != w.keptAbout
	w.keptAbout = about
	return (changed || time.Since(w.keptAt) > evidenceGap) && (first.Hard || first.Log != "")
}

// gather reads the evidence, if the suspect has a problem now.
func (w *waiter) gather(ctx context.Context, c *view.Cluster, g Goal) {
	if w.suspect.Name == "" {
		return
	}
	r, _, err := c.Rollout(ctx, w.suspect, g.Patience)
	if err != nil || len(r.Problems) == 0 && !w.rejected {
		return
	}
	w.compared.NoLogs = g.NoLogs
	now := evidence.Of(ctx, c, r.Rollout, w.compared)
	// The pod may have gone since its log was read.
	if now.Log == nil && w.kept.Log != nil {
		now.Log, now.Notes = w.kept.Log, w.kept.Notes
	}
	w.kept, w.keptAt = now, time.Now()
}

func timedOut(all, left []*waiter) error {
	var lines []string
	for _, w := range left[1:] {
		lines = append(lines, "and for "+w.name+": "+w.state)
	}
	if len(all) > 1 {
		lines = append(lines, fmt.Sprintf("%d of %d are done.", len(all)-len(left), len(all)))
	}
	return commands.WithAdvice(fmt.Errorf("%w waiting for %s: %s", commands.ErrTimedOut, left[0].name, left[0].state), lines...)
}

func summary(all, left []*waiter, failed *waiter) string {
	line := fmt.Sprintf("%d of %d are done, and %s has failed.", len(all)-len(left), len(all), failed.name)
	var others []string
	for _, w := range left {
		if w != failed {
			others = append(others, w.name)
		}
	}
	if len(others) > 0 {
		line += " No longer waiting for " + strings.Join(others, ", ") + "."
	}
	return line
}

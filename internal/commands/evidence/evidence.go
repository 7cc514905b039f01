// Package evidence reads what a person would look at next when a rollout is stuck: a container's last lines, and what has changed.
// It reads with the caller's rights, and only commands import it: no log reaches the coordinator, an Event or the page.
package evidence

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Evidence is what was found for one rollout. Either part may be nil.
type Evidence struct {
	Namespace string  `json:"namespace"`
	Kind      string  `json:"kind"`
	Name      string  `json:"name"`
	Log       *Log    `json:"log,omitempty"`
	Change    *Change `json:"change,omitempty"`
	// Notes say what could not be read.
	Notes []string `json:"notes,omitempty"`
}

// Options say what to read.
type Options struct {
	NoLogs bool
	// Paired says that it is half of a pair, whose own earlier revisions say nothing. Twin is the Deployment to compare it with, if any.
	Paired bool
	Twin   string
	// Guarded says that Handover has its own way back for it.
	Guarded bool
}

// Of reads the evidence for a rollout's first problem. What cannot be read costs only itself.
func Of(ctx context.Context, c *view.Cluster, r status.Rollout, options Options) Evidence {
	e := Evidence{Namespace: r.Namespace, Kind: r.Kind, Name: r.Name}
	client, err := c.Client()
	if err != nil {
		return e
	}
	if len(r.Problems) == 0 {
		// A release that was turned back has left only its template.
		r.Problems = []status.Problem{{}}
	}
	ctx, cancel := context.WithTimeout(ctx, commands.AnswerTimeout)
	defer cancel()
	if r.State != status.Short {
		if e.Change, err = readChange(ctx, client, r, options); err != nil {
			e.Notes = append(e.Notes, "What has changed is not shown: "+whyNot(err, "list its revisions"))
		}
	}
	if problem := r.Problems[0]; problem.Log != "" && !options.NoLogs {
		if e.Log, err = readLog(ctx, client, r.Namespace, problem); err != nil {
			e.Notes = append(e.Notes, "The log is not shown: "+whyNot(err, "get pods/log"))
		}
	}
	return e
}

func whyNot(err error, right string) string {
	if apierrors.IsForbidden(err) {
		return "you may not " + right + "."
	}
	return plaintext.Clip(err.Error())
}

// Lines words it for a terminal.
func (e Evidence) Lines() (lines []string) {
	if e.Log != nil {
		lines = e.Log.lines()
	}
	if e.Change != nil {
		lines = append(lines, e.Change.lines()...)
	}
	return append(lines, e.Notes...)
}

package exclusive

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Statements are those of the last look, oldest first.
func (c *Command) Statements() []record.Statement { return c.statements }

// Sign returns the statement of a command that has a Verb and a To.
func (c *Command) Sign(ctx context.Context, reason string) record.Statement {
	s := Sign(ctx, c.Client, c.statements, c.Verb, reason)
	s.To = c.To
	return s
}

// Sign returns the caller's statement. It comes after all earlier ones, whatever the callers' clocks say.
func Sign(ctx context.Context, client *kube.Client, earlier []record.Statement, verb, reason string) record.Statement {
	s := record.Statement{At: time.Now().UTC(), Verb: verb, By: client.Caller(ctx), Reason: plaintext.Clip(reason)}
	if len(earlier) > 0 && !s.At.After(earlier[len(earlier)-1].At) {
		s.At = earlier[len(earlier)-1].At.Add(time.Millisecond)
	}
	return s
}

// Stating returns the annotation that adds a statement to the earlier ones.
func Stating(earlier []record.Statement, s record.Statement) machine.Annotate {
	text, _ := json.Marshal(append(slices.Clip(earlier), s)) // plain fields: it cannot fail
	return machine.Annotate{Key: keys.By, Value: string(text)}
}

// Asking returns the annotations of a request, such as "switch green". They belong in one write, to any object of the workload.
func Asking(earlier []record.Statement, request string, s record.Statement) []machine.Annotate {
	return []machine.Annotate{{Key: keys.Request, Value: request + " " + s.At.Format(time.RFC3339Nano)}, Stating(earlier, s)}
}

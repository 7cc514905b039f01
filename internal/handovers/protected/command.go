package protected

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/keys"
)

// commandTries outlasts the HPA controller's status updates, each of which makes a write conflict.
const commandTries = 10

// SetPause leaves a pause by hand on the autoscaler, or with nil removes it.
func (c Cluster) SetPause(ctx context.Context, pause *fsm.Pause) error {
	change := fsm.Annotate{Key: keys.ManualPause}
	if pause != nil {
		text, _ := json.Marshal(pause) // plain fields: it cannot fail
		change.Value = string(text)
	}
	h := c.Objects.HPA
	return c.Client.Annotate(ctx, c.writable().Target(h.Object(h.Kind())), kube.CommandManager, change)
}

// Command runs the machine from the cluster alone, with the caller's rights, until it has nothing to write.
type Command struct {
	// Restore ends the protection or the pause, and leaves the autoscaler as its user wrote it.
	Restore bool
	DryRun  bool
	// Did hears of each write.
	Did func(fsm.Action)

	state    fsm.State
	decision fsm.Decision
	begun    bool
}

// Run writes until the machine is content.
func (c *Command) Run(ctx context.Context, cluster Cluster) (err error) {
	var writer driver.Writer
	for range commandTries {
		err = (&driver.Driver[fsm.Protected]{Cluster: cluster, Machine: c, Writer: &writer}).Run(ctx)
		if err == nil || kube.Denied(err) || errors.Is(err, ctx.Err()) {
			break
		}
	}
	return err
}

// Decide implements [driver.Machine].
func (c *Command) Decide(obs fsm.Protected) (plan driver.Plan, err error) {
	// Starting a protection is the coordinator's, which alone would end it.
	obs.Adopt, obs.Restore, obs.Protect = !c.begun, c.Restore, false
	if c.decision, err = fsm.Protect(c.state, obs, time.Now()); !c.DryRun {
		return driver.Plan{Actions: c.decision.Actions}, err
	}
	for _, action := range c.decision.Actions {
		c.Did(action)
	}
	return driver.Plan{}, err
}

// Save implements [driver.Machine].
func (c *Command) Save() { c.state, c.begun = c.decision.State, true }

// Learn implements [driver.Machine].
func (c *Command) Learn(attempt driver.Attempt) {
	if c.state = attempt.After(c.state, time.Now()); attempt.Answer == driver.Accepted && c.Did != nil {
		c.Did(attempt.Action)
	}
}

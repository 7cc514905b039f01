package protected

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
)

// commandTries outlasts the HPA controller's status updates, each of which makes a write conflict.
const commandTries = 10

// Pause leaves a pause by hand on the autoscaler, and freezes it.
func (c Cluster) Pause(ctx context.Context, pause record.Pause) error {
	before := c.Objects.HPA.Annotations[keys.ManualPause]
	text, _ := json.Marshal(pause) // plain fields: it cannot fail
	if err := c.replacePause(ctx, before, string(text)); err != nil {
		return err
	}
	err := new(Command).Run(ctx, c)
	if err != nil && before == "" {
		// A request that is left would come true at a time that nobody expects.
		return errors.Join(err, c.replacePause(ctx, string(text), ""))
	}
	return err
}

// Unpause removes the pause by hand that was read, and leaves the thaw to the machine.
func (c Cluster) Unpause(ctx context.Context) error {
	return c.replacePause(ctx, c.Objects.HPA.Annotations[keys.ManualPause], "")
}

// replacePause keeps the rule of package exclusive. There is one object, and the pause is its own mark.
func (c Cluster) replacePause(ctx context.Context, read, pause string) error {
	return exclusive.Retry(ctx, func() error {
		h := c.Objects.HPA
		_, err := kubewrite.EditIf(ctx, c.Client, c.writable().Target(h.Object(h.Kind())), machine.Annotate{Key: keys.ManualPause, Value: read}, []machine.Annotate{{Key: keys.ManualPause, Value: pause}})
		if !apierrors.IsConflict(err) {
			return err
		}
		obs, _, err := c.Read(ctx, false)
		if err != nil || obs.Autoscaler == nil {
			return cmp.Or(err, errors.New("it has just been deleted"))
		}
		if other, holds := obs.Autoscaler.ManualPause(time.Now()); holds && obs.Autoscaler.Pause != read {
			return fmt.Errorf("another command came first: %s; run this one again if it is still needed", other)
		}
		read = obs.Autoscaler.Pause
		return exclusive.ErrChanged
	})
}

// Command runs the machine from the cluster alone, with the caller's rights, until it has nothing to write.
type Command struct {
	// Restore ends the protection or the pause, and leaves the autoscaler as its user wrote it.
	Restore bool
	DryRun  bool
	// Did hears of each write.
	Did func(machine.Action)

	state    machine.State
	decision machine.Decision
	begun    bool
}

// Run writes until the machine is content.
func (c *Command) Run(ctx context.Context, cluster Cluster) (err error) {
	var writer driver.Writer
	before := workload.Autoscaler(cluster.Objects.HPA)
	for range commandTries {
		err = (&driver.Driver[protection.Observation]{Cluster: cluster, Machine: c, Writer: &writer}).Run(ctx)
		if err == nil || kubewrite.Denied(err) || ctx.Err() != nil {
			break
		}
	}
	if stall := c.decision.State.Stall; err == nil && stall != nil && stall.Reason == machine.NewerRecord {
		return fmt.Errorf("%s; %s", stall.Message, stall.Next)
	}
	if err == nil && c.Restore && !c.DryRun {
		return before.LostMinimum(cluster.Objects.HPA.Namespace)
	}
	return err
}

// Decide implements [driver.Machine].
func (c *Command) Decide(obs protection.Observation) (plan driver.Plan, err error) {
	// Starting a protection is the coordinator's, which alone would end it.
	obs.Adopt, obs.Restore, obs.Protect = !c.begun, c.Restore, false
	if c.decision, err = protection.Decide(c.state, obs, time.Now()); !c.DryRun {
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

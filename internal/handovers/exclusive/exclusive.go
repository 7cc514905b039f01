// Package exclusive is the one rule for commands that run at once: a command writes only if no other
// has written since it first looked. Otherwise it writes nothing, and is told who came first.
//
// Kubernetes can make a write depend on one object only, and commands write to either of two. So a command
// puts a mark of its own on each object, last on the one that it writes to, and each time only over the mark
// that it has read. Of two commands, at most one gets through. There is no lock, so one that is killed blocks nobody.
package exclusive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// ErrChanged says that nothing has been asked for, and that another look may do better.
var ErrChanged = errors.New("its Deployments keep changing, or the coordinator has not seen their last change")

// Object is one that commands write to, as it was read.
type Object struct {
	kubewrite.Target
	Annotations map[string]string
}

// Deployments describes those that are not nil.
func Deployments(all ...*appsv1.Deployment) (objects []Object) {
	for _, d := range all {
		if d != nil {
			object := machine.Object{Kind: machine.KindSlot, Name: d.Name, UID: string(d.UID)}
			objects = append(objects, Object{kubewrite.Target{Resource: kube.DeploymentResource, Namespace: d.Namespace, Object: object}, d.Annotations})
		}
	}
	return objects
}

// Command is one run of a command, through all its looks and tries.
type Command struct {
	Client *kube.Client
	// Verb and To are set for a command whose job another run can share: one with the same two is no rival.
	Verb, To string

	objects []Object
	// marks are those that the objects are known to have, by UID.
	marks map[string]string
	own   string
	// known is the time of the last statement that is no news, and statements are those of the last look.
	known      time.Time
	statements []record.Statement
}

// Look takes in what the next write will be decided on.
func (c *Command) Look(objects ...Object) {
	first := c.marks == nil
	c.objects, c.marks, c.own = objects, map[string]string{}, rand.Text()
	var texts []string
	for _, o := range objects {
		c.marks[o.UID], texts = o.Annotations[keys.Command], append(texts, o.Annotations[keys.By])
	}
	if c.statements = record.ReadStatements(texts...); first {
		c.noteKnown()
	}
}

func (c *Command) noteKnown() {
	if len(c.statements) > 0 {
		c.known = c.statements[len(c.statements)-1].At
	}
}

// StartOver makes the next look the first, for a command that has waited and is about to judge anew.
func (c *Command) StartOver() { c.marks = nil }

// Overtaken names the command that has written since the first look, or is nil.
func (c *Command) Overtaken() error {
	for _, s := range slices.Backward(c.statements) {
		if s.At.After(c.known) && (c.To == "" || s.Verb != c.Verb || s.To != c.To) {
			return fmt.Errorf("another command came first: %s at %s. See what it did with `handover status -n %s`, and run this one again if it is still needed",
				s, s.At.UTC().Format(time.RFC3339), c.objects[0].Namespace)
		}
	}
	return nil
}

// Mark is the one that an object has unless another command has begun to write.
func (c *Command) Mark(uid string) string { return c.marks[uid] }

// Write changes the annotations of one of the objects, and whatever more edits say.
func (c *Command) Write(ctx context.Context, uid string, changes []machine.Annotate, more ...kube.Edit) error {
	_, err := c.write(ctx, uid, changes, more...)
	return err
}

// WriteTemplate also gives a Deployment a template, unless anything in its spec has changed since it was read.
// It returns the template's fingerprint, as admission has left it.
func (c *Command) WriteTemplate(ctx context.Context, d *appsv1.Deployment, template kube.Template, changes []machine.Annotate) (fingerprint string, err error) {
	text, err := c.write(ctx, string(d.UID), changes, kube.Test(d.Generation, "metadata", "generation"), kube.SetTemplate(template))
	if err != nil {
		return "", err
	}
	var written appsv1.Deployment
	err = json.Unmarshal(text, &written)
	return kube.Fingerprint(&written.Spec.Template), err
}

func (c *Command) write(ctx context.Context, uid string, changes []machine.Annotate, more ...kube.Edit) (json.RawMessage, error) {
	if err := c.Reserve(ctx, uid); err != nil {
		return nil, err
	}
	written, err := c.edit(ctx, c.objects[slices.IndexFunc(c.objects, func(o Object) bool { return o.UID == uid })], changes, more)
	if i := slices.IndexFunc(changes, func(change machine.Annotate) bool { return change.Key == keys.By }); i >= 0 && err == nil {
		c.statements = record.ReadStatements(changes[i].Value)
		c.noteKnown()
	}
	return written, err
}

// Reserve marks all objects but one. The caller's write to that must fail if its mark has changed.
func (c *Command) Reserve(ctx context.Context, except string) error {
	if err := c.Overtaken(); err != nil {
		return err
	}
	for _, o := range c.objects {
		if o.UID == except || c.marks[o.UID] == c.own {
			continue
		}
		if _, err := c.edit(ctx, o, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *Command) edit(ctx context.Context, o Object, changes []machine.Annotate, more []kube.Edit) (json.RawMessage, error) {
	changes = append(slices.Clip(changes), machine.Annotate{Key: keys.Command, Value: c.own})
	written, err := kubewrite.EditIf(ctx, c.Client, o.Target, machine.Annotate{Key: keys.Command, Value: c.marks[o.UID]}, changes, more...)
	switch {
	case kubewrite.Outdated(err):
		return nil, ErrChanged
	case err != nil:
		return nil, fmt.Errorf("cannot write to %s %s: %w", o.Kind, o.Name, err)
	}
	c.marks[o.UID] = c.own
	return written, nil
}

// patience is how long a command goes on trying while objects change under it.
const patience = 30 * time.Second

// Retry calls try, which looks and then writes, until it returns something else than ErrChanged.
// The waits are random, so that two commands which have got in each other's way do not again.
func Retry(ctx context.Context, try func() error) error {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 5, Cap: 500 * time.Millisecond}
	for began := time.Now(); ; {
		err := try()
		if !errors.Is(err, ErrChanged) || time.Since(began) > patience {
			return err
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
			return err
		}
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/keys"
)

func (t *story) guard(ctx context.Context) error {
	const name, object, crashes, fixed = "cart", "deployment/cart", "shop:crashloop", "shop:2"
	t.say("An ordinary Deployment has 6 pods. Annotations give it a canary and a rollback.")
	recorder, err := checks.Record(ctx, t.plane, checks.Workload{Namespace: namespace, Slots: [2]string{name}, Users: []string{user}})
	if err != nil {
		return err
	}
	if _, err := t.plane.Client.AppsV1().Deployments(namespace).Create(ctx, scenario.AppOptions{Name: name}.Deployment(), metav1.CreateOptions{}); err != nil {
		return err
	}
	var mark checks.Mark
	setImage := func(image string) func() error {
		return func() error { return t.show(ctx, t.kubectl, "set", "image", object, "app="+image) }
	}
	for _, step := range []func() error{
		func() error { return t.awaitRolledOut(ctx, object) },
		func() error {
			return t.show(ctx, t.kubectl, "annotate", object, keys.OnStall+"=rollback", keys.Steps+"=[{percent: 10, approval: true}]", keys.WarmUp+"="+warmUp.String())
		},
		func() error { return t.program(ctx, t.binary, "wait", object).Run() },
		func() (err error) { mark, err = recorder.Mark(ctx); return err },
		setImage(crashes),
		func() error { return t.showOnceItSays(ctx, "was turned back", "status", name) },
		setImage(fixed),
		func() error { return t.showOnceItSays(ctx, "waiting for approval", "status", name) },
		func() error {
			history, err := recorder.Since(ctx, mark)
			return errors.Join(err, checks.Serves(history, scenario.FirstImage, usualPods), checks.Share(history, crashes, 1), checks.Share(history, fixed, 1))
		},
		func() error { return t.show(ctx, t.binary, "continue", object) },
		func() error { return t.show(ctx, t.binary, "wait", object) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	t.verified("each version was tried on one pod, and all 6 old pods served until the approval")
	return nil
}

// showOnceItSays runs a command of Handover's that only reads, until its output has a text.
func (t *story) showOnceItSays(ctx context.Context, text string, args ...string) error {
	var out []byte
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (done bool, err error) {
		out, err = t.program(ctx, t.binary, args...).CombinedOutput()
		return strings.Contains(string(out), text), err
	})
	t.command(append([]string{"handover"}, args...)...)
	if t.say(string(out)); err != nil {
		return fmt.Errorf("handover %s did not say %q: %w", args[0], text, err)
	}
	return nil
}

package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	plainName = "api"
	goodImage = "shop/api:1.4"
	// badImage is one that the simulated node cannot pull.
	badImage = "shop/api:imagepull"
)

func (s *stage) awaitRolledOut(ctx context.Context, object string) error {
	if out, err := s.program(ctx, s.kubectl, "rollout", "status", object, "--timeout", patience.String()).CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl rollout status: %w\n%s", err, out)
	}
	return nil
}

func (t *story) diagnose(ctx context.Context) error {
	const object = "deployment/" + plainName
	t.say("Handover also watches what has no label and no second slot.")
	if err := t.show(ctx, t.kubectl, "create", "deployment", plainName, "--image", goodImage, "--replicas", "3"); err != nil {
		return err
	}
	if err := t.awaitRolledOut(ctx, object); err != nil {
		return err
	}
	if err := t.show(ctx, t.kubectl, "set", "image", object, plainName+"="+badImage); err != nil {
		return err
	}
	var out []byte
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (done bool, err error) {
		out, err = t.program(ctx, t.binary, "explain", object, "--config", t.file("handover.yaml")).CombinedOutput()
		return strings.Contains(strings.ToLower(string(out)), "stuck") && strings.Contains(string(out), "ImagePull"), err
	})
	t.command("handover explain", object, "--config handover.yaml")
	t.say(string(out))
	if err != nil {
		return fmt.Errorf("handover explain did not name the cause: %w", err)
	}
	t.verified("the rollout is stuck, and Handover names the cause")
	return nil
}

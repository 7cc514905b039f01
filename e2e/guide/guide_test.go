//go:build e2e

// Package guide runs the getting-started page and the README's transcript as they are written.
package guide

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// holdUntilProtected keeps the pods of an image from getting ready until a protection has begun.
// Real pods take seconds, and on a busy machine these could be rolled out before Handover looks.
func holdUntilProtected(s *scenario.Scenario, image string) {
	s.Node.SetNeverReady("shop", actors.ImageContains(image))
	go func() {
		// It fails only once the test has ended.
		_ = wait.PollUntilContextCancel(s.Ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			events, err := s.Plane.Client.CoreV1().Events("shop").List(ctx, metav1.ListOptions{FieldSelector: "reason=ProtectionStarted"})
			return err == nil && len(events.Items) > 0, nil
		})
		s.Node.SetNeverReady("shop", nil)
	}()
}

func TestGettingStarted(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	holdUntilProtected(s, "nginx:1.27")
	said := s.FollowPage("getting-started.md", "# Getting started")
	for command, parts := range map[string][]string{
		"handover wait deployment/web -n shop --patience": {"ImagePull"},
		"handover explain": {"ImagePull", "nginx:imagepull"},
		"handover status":  {"web"},
		"handover wait deployment/web -n shop    # exits": {"was turned back from nginx:imagepull to nginx:1.27", "ImagePull"},
		"handover history": {"rolled_back", "nginx:imagepull goes out to step 1", "nginx:1.28", "completed"},
	} {
		scenario.MustContain(t, said(command), parts...)
	}
	events, err := s.Plane.Client.CoreV1().Events("shop").List(s.Ctx, metav1.ListOptions{FieldSelector: "reason=ProtectionStarted"})
	if s.Must(err); len(events.Items) == 0 {
		t.Error("the rollout was not protected")
	}

	deployments, err := s.Plane.Client.AppsV1().Deployments("shop").List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	var serving []string
	for _, d := range deployments.Items {
		if *d.Spec.Replicas > 0 {
			serving = append(serving, d.Name+" "+d.Spec.Template.Spec.Containers[0].Image)
		}
	}
	if got, want := strings.Join(serving, ", "), "web nginx:1.28"; got != want {
		t.Errorf("in the end there are pods of %s, want %s", got, want)
	}
}

//go:build e2e

// Package guide runs the getting-started page as it is written.
package guide

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

func TestGettingStarted(t *testing.T) {
	s := scenario.New(t)
	said := s.FollowPage("getting-started.md")
	for command, parts := range map[string][]string{
		"handover wait deployment/web -n shop --patience": {"ImagePull"},
		"handover explain": {"ImagePull", "nginx:imagepull"},
		"handover status":  {"web"},
		"handover release web -n shop --image nginx:1.28 --dry-run": {"nginx:1.27", "nginx:1.28"},
		"handover history": {"release by person (first release)", "rollback by person (only trying)"},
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
	if got, want := strings.Join(serving, ", "), "store-green nginx:1.27, web nginx:1.27"; got != want {
		t.Errorf("in the end there are pods of %s, want %s", got, want)
	}
}

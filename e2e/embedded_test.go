//go:build e2e

package e2e

import (
	"context"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/handover-dev/handover/coordinator"
	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

func TestRunAsALibraryWithOptionsLeftOut(t *testing.T) {
	t.Parallel()
	for name, elect := range map[string]bool{"alone": false, "with election": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenario.New(t)
			web := s.Pair(scenario.PairOptions{Replicas: 3})
			cluster, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig(s.User, ""))
			s.Must(err)
			// The defaults of these three would reach beyond the test.
			options := coordinator.Options{Cluster: cluster, Namespaces: []string{s.Namespace}, StateDir: t.TempDir(), Listen: plane.Address(0)}
			if elect {
				options.LeaseNamespace = s.Namespace
			}
			s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
			web.Release(green, "shop:2")
			web.Annotate(blue, "handover.dev/active", web.Slots[green])

			ctx, stop := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			go func() { ended <- coordinator.Run(ctx, options); close(ended) }()
			defer func() { stop(); s.Must(<-ended) }()
			var text string
			s.Await("an undo record", func() bool {
				if len(ended) > 0 {
					t.Fatalf("Run returned %v", <-ended)
				}
				text = web.HPA(0).Annotations[keys.Undo]
				return text != ""
			})
			if _, err := record.Parse(text); err != nil || !strings.Contains(text, `"coordinator":"handover"`) {
				t.Fatalf("the record is %s: %v", text, err)
			}

			s.Node.SetNeverReady(s.Namespace, nil)
			web.AwaitAllOn(green, 3)
			s.Await("the HPA to be given back with the user's minimum", func() bool {
				hpa := web.HPA(0)
				return hpa.Annotations[keys.Undo] == "" && hpa.Spec.ScaleTargetRef.Name == web.Slots[green] && *hpa.Spec.MinReplicas == 2
			})
		})
	}
}

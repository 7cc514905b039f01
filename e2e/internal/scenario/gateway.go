package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

// GuideRule returns the config of docs/operators.md that is about a resource.
func (s *Scenario) GuideRule(resource string) string {
	s.Helper()
	root, err := tools.Root()
	s.Must(err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "operators.md"))
	s.Must(err)
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		if rule, _, _ := strings.Cut(block, "```"); strings.Contains(rule, "resource: "+resource) {
			return rule
		}
	}
	s.Fatalf("the guide has no example for %s", resource)
	return ""
}

// Gateway is an object of that guide's made-up operator.
type Gateway struct {
	// Pair is its slots, and is named as the object.
	Pair *Pair

	s *Scenario
}

// Gateway starts the operator, and creates the Gateway edge with six replicas under a lone HPA.
func (s *Scenario) Gateway() *Gateway {
	s.Helper()
	_, err := actors.StartGatewayOperator(s.Ctx, s.Plane, s.Namespace)
	s.Must(err)
	g := &Gateway{Pair: s.Follow("edge", [2]string{"edge-blue", "edge-green"}, labels.Set{"example.com/gateway": "edge"}), s: s}
	g.Pair.add(actors.GatewayResource, fmt.Sprintf("{apiVersion: example.com/v1, kind: Gateway, metadata: {name: edge}, spec: {image: %q, replicas: 6, scaling: external}}", FirstImage))
	g.Pair.AwaitCounts(6, 0)
	g.AwaitReady("blue")
	g.Pair.Autoscale(LoneHPA)
	return g
}

// Edit applies a JSON merge patch.
func (g *Gateway) Edit(patch string) {
	g.s.Helper()
	g.s.PatchObject(actors.GatewayResource, g.Pair.Name, patch)
}

// Upgrade sets the image.
func (g *Gateway) Upgrade(image string) {
	g.s.Helper()
	g.Edit(fmt.Sprintf(`{"spec":{"image":%q}}`, image))
}

// AwaitReady waits until the operator is done with a color, and Handover has no mark on the object.
func (g *Gateway) AwaitReady(color string) {
	g.s.Helper()
	g.s.Await("the Gateway to be Ready on "+color+", with no mark of ours", func() bool {
		object := g.s.Object(actors.GatewayResource, g.Pair.Name)
		return Field(object, "status", "color") == color && Field(object, "status", "phase") == "Ready" && len(Marks(object)) == 0
	})
}

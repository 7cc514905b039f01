//go:build e2e

package guards

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

const hpaKind = "HorizontalPodAutoscaler"

// checkAfter looks once, with a patience.
func (s *story) checkAfter(patience string, args ...string) scenario.Result {
	s.Helper()
	file := filepath.Join(s.TempDir(), "config.yaml")
	s.Must(os.WriteFile(file, []byte("guards: {patience: "+patience+"}"), 0o600))
	return s.Exec([]string{"KUBECONFIG=" + s.Kubeconfig(plane.Privileged("person"), "")}, append([]string{"check", "-n", s.Namespace, "--config", file}, args...)...)
}

func TestAnAutoscalerIsBlindWhileMetricsAreAway(t *testing.T) {
	s := begin(t)
	s.Metrics.SetSteady(s.Namespace, 0)
	s.autoscaled("web", 1, 1, 3)
	s.run(impatient)
	finding := s.found("AutoscalerBlind", hpaKind, "web", "FailedGetResourceMetric")
	s.says(s.handover.Paste(finding.Cure), "FailedGetResourceMetric")

	scenario.MustExit(t, s.checkAfter("1h"), 0, "counts as AutoscalerBlind if this lasts")
	scenario.MustExit(t, s.checkAfter("1s"), 1, "AutoscalerBlind: ")
	scenario.MustExit(t, s.checkAfter("1s", "--ignore", "AutoscalerBlind"), 0, "No findings")
	scenario.MustExit(t, s.checkAfter("1s", "--ignore", "Blind"), 2, `"Blind" is no finding`)

	s.Metrics.SetSteady(s.Namespace, 80)
	s.cleared("AutoscalerBlind", hpaKind, "web")
}

func TestABlindAutoscalerNamesTheContainer(t *testing.T) {
	s := begin(t)
	s.add(deployments, "web", strings.Replace(pods("web", 1), "}}}]", "}}}, {name: proxy, image: proxy}]", 1))
	s.hpa("web", "web", 1, 3)
	s.run(impatient)
	cure, evidence := "set resources.requests.cpu on ", "missing request for cpu"
	// Older HPA controllers name no container.
	if s.AtLeast("1.28") {
		cure, evidence = cure+"container proxy", evidence+" in container proxy"
	}
	finding := s.found("AutoscalerBlind", hpaKind, "web", cure)
	s.says(s.handover.Paste(finding.Cure), evidence)

	s.patch(hpas, "web", "metadata: {annotations: {handover.dev/ignore: AutoscalerBlind}}")
	s.cleared("AutoscalerBlind", hpaKind, "web")
}

func TestAnAutoscalerAtItsMaximum(t *testing.T) {
	s := begin(t)
	s.loadFor("fixed", 6)
	s.loadFor("web", 6)
	s.autoscaled("fixed", 2, 2, 2)
	s.autoscaled("web", 2, 1, 2)
	s.run(impatient)
	finding := s.found("AutoscalerAtMaximum", hpaKind, "web", "its maximum of 2")
	s.says(s.handover.Paste(finding.Cure), "TooManyReplicas")
	s.only("AutoscalerAtMaximum web")
	scenario.MustExit(t, s.checkAfter("1s"), 1, "AutoscalerAtMaximum: ")
	scenario.MustExit(t, s.checkAfter("1h"), 0, "counts as AutoscalerAtMaximum if this lasts for 15h")

	s.loadFor("web", 2)
	s.cleared("AutoscalerAtMaximum", hpaKind, "web")
}

func TestAnAutoscalerThatIsLeftFrozen(t *testing.T) {
	s := begin(t)
	s.loadFor("web", 2)
	s.autoscaled("web", 2, 1, 4)
	s.patch(hpas, "web", "spec: {behavior: {scaleUp: {selectPolicy: Disabled}, scaleDown: {selectPolicy: Disabled}}}")
	s.run(impatient)
	s.handover.Paste(s.found("AutoscalerFrozen", hpaKind, "web", "neither up nor down").Cure)
	s.cleared("AutoscalerFrozen", hpaKind, "web")
}

//go:build e2e

package guide

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	// varying matches what differs from run to run: the names of pods, times and durations.
	varying = regexp.MustCompile(`\bweb-\w+-\w{5}\b|\d{4}-[\d-]+T[\d:]+Z|\b(\d+[hms])+\b`)
)

func constantPart(output string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(output, "*")), " ")
}

// The README's namespace is shop, and its minute of patience is a second here.
func TestTheTranscriptInTheReadme(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	readme, err := os.ReadFile("../../README.md")
	s.Must(err)
	var transcript string
	for _, block := range consoleBlock.FindAllStringSubmatch(string(readme), -1) {
		transcript += "\n" + block[1]
	}
	if transcript == "" {
		t.Fatal("README.md has no transcript")
	}

	s.Metrics.SetSteady(s.Namespace, 50)
	handover := s.Run(scenario.RunOptions{Config: "guards: {patience: 1s}"})
	handover.Paste("kubectl apply -f ../../examples/web.yaml -n " + s.Namespace)
	handover.Paste("kubectl wait deployment/web --for jsonpath={.status.availableReplicas}=3 -n " + s.Namespace)

	for _, exchange := range strings.Split(transcript, "\n$ ")[1:] {
		line, want, _ := strings.Cut(exchange, "\n")
		var last string
		s.Await("the README's output of "+line, func() bool {
			got := strings.ReplaceAll(handover.Paste(strings.ReplaceAll(line, "-n shop", "-n "+s.Namespace)), s.Namespace, "shop")
			if constantPart(got) != constantPart(last) {
				t.Logf("$ %s\n%s", line, got)
			}
			last = got
			// Handover's commands here only read, so they can be asked again.
			return constantPart(got) == constantPart(want) || strings.HasPrefix(line, "kubectl")
		})
	}
}

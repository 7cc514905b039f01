package guard_test

import (
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/input/config"
)

func TestFilesNameTheContainerThatLacksARequest(t *testing.T) {
	const app, bare = "{name: app, image: a, resources: {requests: {cpu: 1}}}", "{name: proxy, image: p}"
	pod := func(spec string) string {
		return object("apps/v1 Deployment", "web", "spec: {template: {spec: {"+spec+"}}}")
	}
	on := func(metric string) string {
		return object("autoscaling/v2 HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, metrics: ["+metric+"]}")
	}
	both, cpu := pod("containers: ["+app+", "+bare+"]"), on("")
	for name, c := range (cases{
		"the default metric":    {"cpu, since container proxy", both, cpu},
		"memory":                {"memory, since container app", both, on("{resource: {name: memory, target: {averageUtilization: 80}}}")},
		"a sidecar":             {"container proxy", pod("containers: [" + app + "], initContainers: [{name: proxy, image: p, restartPolicy: Always}]"), cpu},
		"an init container":     {"", pod("containers: [" + app + "], initContainers: [" + bare + "]"), cpu},
		"a limit":               {"", pod("containers: [{name: app, image: a, resources: {limits: {cpu: 1}}}]"), cpu},
		"the whole pod":         {"", pod("resources: {requests: {cpu: 1}}, containers: [" + bare + "]"), cpu},
		"a value":               {"", both, on("{resource: {name: cpu, target: {averageValue: 80m}}}")},
		"another container":     {"", both, on("{containerResource: {name: cpu, container: app, target: {averageUtilization: 80}}}")},
		"a LimitRange":          {"", both, cpu, object("v1 LimitRange", "l", "spec: {limits: [{type: Container, default: {cpu: 1}}]}")},
		"a patch that adds it":  {"", both, cpu, pod("containers: [{name: proxy, resources: {requests: {cpu: 1}}}]")},
		"a patch with no base":  {"", pod("containers: [{name: proxy}]"), cpu},
		"a target that is away": {"", cpu},
	}) {
		var got string
		for _, f := range scan.Files(parse(t, c[1:]), &config.Config{}).Findings {
			got += f.Message
		}
		if !strings.Contains(got, c[0]) || c[0] == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c[0])
		}
	}
}

func TestTheCureGoesByWhatTheHPAControllerSays(t *testing.T) {
	for message, want := range map[string]string{
		"missing request for cpu in container proxy of Pod web-1": "resources.requests.cpu on container proxy,",
		"missing request for memory":                              "resources.requests.memory on every container,",
	} {
		view := live(t, deployment("web", 2), hpa("h", "web"))
		view.HPAs[0].Activity.Failure = kube.Failure{Reason: "FailedGetResourceMetric", Message: message}
		if faults := guard.Inspect(view); len(faults) != 1 || !strings.Contains(faults[0].Cure, want) {
			t.Errorf("%s: got %+v, want a cure with %q", message, faults, want)
		}
	}
}

func TestTheAnnotationSilencesOneObject(t *testing.T) {
	ignore := func(text string) string {
		return `annotations: {handover.dev/repair: "true", handover.dev/ignore: "` + text + `"}`
	}
	cases{
		"all, and the repair": {"", deployment("web", 0, ignore("true")), hpa("web", "web")},
		"a list":              {"", deployment("web", 0, ignore("CrashLoop, StuckAtZero")), hpa("web", "web")},
		"another finding":     {"StrandedAutoscaler web", hpa("web", "web", ignore("StuckAtZero"))},
		"one of two":          {"DuplicateAutoscalers b", deployment("web", 2), hpa("a", "web", ignore("true")), hpa("b", "web")},
	}.run(t)
}

func TestTheMaximumTakesFifteenPatiences(t *testing.T) {
	view := live(t, deployment("web", 10), hpa("web", "web"), deployment("fixed", 10), hpaOn("apps/v1 Deployment", "fixed", "fixed", 10, 10))
	for _, h := range view.HPAs {
		h.Activity.AtMaximum = true
	}
	var ledger guard.Ledger
	start := time.Now()
	for minute, want := range append(make([]int, 15), 1) {
		if got := ledger.Review(guard.Inspect(view), start.Add(time.Duration(minute)*time.Minute), time.Minute, false).Findings; len(got) != want {
			t.Errorf("after %d minutes: %v", minute, got)
		}
	}
}

package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/input/config"
)

const healthy = ""

func milvusSlot(id, replicas int) string {
	return deployment(fmt.Sprint("q-", id), replicas, ownedBy("milvus.io/v1beta1 Milvus", "m"),
		fmt.Sprintf(`labels: {app.kubernetes.io/component: querynode, milvus.io/querynode-group-id: "%d"}`, id))
}

var shopService = object("v1 Service", "shop", `spec: {selector: {shop: "yes"}}`)

func TestStuckAtZero(t *testing.T) {
	perSlot := func(want string, objects ...string) []string {
		return append([]string{want, hpa("blue", "blue", repair), hpa("green", "green", repair)}, objects...)
	}
	cases{
		"running":        {healthy, deployment("web", 1), hpa("h", "web")},
		"no HPA":         {healthy, deployment("web", 0)},
		"at zero":        {"StuckAtZero web", deployment("web", 0), hpa("h", "web")},
		"repaired":       {"StuckAtZero web > web /spec/replicas=2", deployment("web", 0), hpa("h", "web", repair)},
		"refusal wins":   {"StuckAtZero web", deployment("web", 0, noRepair), hpa("h", "web", repair)},
		"StatefulSet":    {"StuckAtZero db", running("apps/v1 StatefulSet", "db", 0), hpaOn("apps/v1 StatefulSet", "h", "db", 1, 0)},
		"minimum of 0":   {healthy, deployment("web", 0), hpaOn("apps/v1 Deployment", "h", "web", 0, 0)},
		"KEDA":           {healthy, deployment("web", 0), hpa("h", "web", ownedBy("keda.sh/v1alpha1 ScaledObject", "web"))},
		"our pause":      {healthy, deployment("web", 0), hpa("h", "web_handover-paused_7")},
		"in flight":      {healthy, deployment("web", 0), hpa("h", "web", "annotations: {handover.dev/undo: x}")},
		"paused by hand": {healthy, deployment("web", 0, repair), hpa("h", "web", "annotations: {handover.dev/freeze: x}")},
		"Milvus twins":   {healthy, milvusSlot(0, 3), milvusSlot(1, 0), hpa("a", "q-0"), hpa("b", "q-1")},
		"twin by label":  perSlot(healthy, deployment("blue", 6, inWeb), deployment("green", 0, inWeb)),
		"by Service":     perSlot(healthy, deployment("blue", 6), deployment("green", 0), shopService),
		"wide Service":   perSlot("StuckAtZero green > green /spec/replicas=2", deployment("blue", 6), deployment("green", 0), deployment("red", 1), shopService),
		"both at zero":   perSlot("StuckAtZero blue", deployment("blue", 0, inWeb), deployment("green", 0, inWeb)),
		"both, declared": perSlot("StuckAtZero green > green /spec/replicas=2",
			deployment("blue", 0, inWeb, "annotations: {handover.dev/active: green}"), deployment("green", 0, inWeb)),
	}.run(t)
	cases{
		"named":    {"StuckAtZero web > web /spec/replicas=2", deployment("web", 0, inWeb), hpa("h", "web")},
		"stranger": {"StuckAtZero web", deployment("web", 0), hpa("h", "web")},
		"refused":  {"StuckAtZero web", deployment("web", 0, inWeb, noRepair), hpa("h", "web")},
	}.run(t, func(view *guard.View) { view.Repair = []config.Repairable{guard.StuckAtZero} })
}

func TestKthena(t *testing.T) {
	const api = "workload.serving.volcano.sh/v1alpha1 "
	serving := func(name string, replicas, role int) string {
		return object(api+"ModelServing", name, fmt.Sprintf("spec: {replicas: %d, template: {roles: [{name: decode, replicas: %d}, {name: prefill, replicas: 0}]}}", replicas, role))
	}
	one := func(kind, target string, lowest int) string {
		return object(api+kind, "k", fmt.Sprintf("spec: {homogeneousTarget: {minReplicas: %d, target: {targetRef: {name: a}, %s}}}", lowest, target), repair)
	}
	several := object(api+"AutoscalingPolicyBinding", "k",
		"spec: {heterogeneousTarget: {params: [{cost: 9, target: {targetRef: {name: a}}}, {cost: 2, target: {targetRef: {name: b}}}]}}", repair)
	split := object(api+"AutoscalingPolicy", "k", "spec: {disaggregatedTarget: {targetRef: {name: a}, roles: {decode: {}, prefill: {}}}}", repair)
	const woken, role = "StuckAtZero k > k /spec/homogeneousTarget/minReplicas=1", "subTargets: {kind: Role, name: decode}"
	cases{
		"binding":          {woken, one("AutoscalingPolicyBinding", "", 0), serving("a", 0, 1)},
		"policy":           {woken, one("AutoscalingPolicy", "metricSources: {m: {pod: {}}}", 0), serving("a", 0, 1)},
		"running":          {healthy, one("AutoscalingPolicy", "", 0), serving("a", 1, 1)},
		"minimum of 1":     {healthy, one("AutoscalingPolicy", "", 1), serving("a", 0, 1)},
		"Prometheus":       {healthy, one("AutoscalingPolicy", "metricSources: {m: {prometheus: {query: up}}}", 0), serving("a", 0, 1)},
		"absent":           {healthy, one("AutoscalingPolicy", "", 0)},
		"no target":        {healthy, object(api+"AutoscalingPolicy", "k", "spec: {}")},
		"role":             {woken, one("AutoscalingPolicyBinding", role, 0), serving("a", 1, 0)},
		"role runs":        {healthy, one("AutoscalingPolicyBinding", role, 0), serving("a", 1, 1)},
		"several":          {"StuckAtZero k > k /spec/heterogeneousTarget/params/1/minReplicas=1", several, serving("a", 0, 1), serving("b", 0, 1)},
		"one of them runs": {healthy, several, serving("a", 1, 1), serving("b", 0, 1)},
		"disaggregated": {"StuckAtZero k > k /spec/disaggregatedTarget/roles/decode/minReplicas=1 /spec/disaggregatedTarget/roles/prefill/minReplicas=1",
			split, serving("a", 1, 0)},
	}.run(t)
}

func TestReplicasOverride(t *testing.T) {
	knative := func(field string, replicas int) string {
		return object("operator.knative.dev/v1beta1 KnativeEventing", "k", fmt.Sprintf("spec: {%s: [{name: other}, {name: web, replicas: %d}]}", field, replicas), repair)
	}
	asks := func(replicas int) string {
		return object(widget, "w", fmt.Sprintf("spec: {replicas: %d}", replicas), repair)
	}
	owned := ownedBy(widget, "w")
	web := deployment("web", 2, owned)
	cases{
		"Knative":           {"ReplicasOverride k", knative("workloads", 5), deployment("web", 2), hpa("h", "web")},
		"older field":       {"ReplicasOverride k", knative("deployments", 1), deployment("web", 2), hpa("h", "web")},
		"is the minimum":    {healthy, knative("workloads", 2), deployment("web", 2), hpa("h", "web")},
		"same name only":    {healthy, knative("workloads", 5), deployment("api", 2), hpa("web", "api")},
		"above":             {"ReplicasOverride w > h /spec/minReplicas=12 /spec/maxReplicas=20", asks(12), web, hpa("h", "web")},
		"below":             {"ReplicasOverride w > h /spec/minReplicas=1 /spec/maxReplicas=10", asks(1), web, hpa("h", "web")},
		"within":            {healthy, asks(10), web, hpa("h", "web")},
		"left to others":    {healthy, asks(-1), web, hpa("h", "web")},
		"owned HPA":         {"ReplicasOverride w", asks(12), web, hpa("h", "web", owned)},
		"the CRD's default": {healthy, asks(1), web, hpa("h", "web", owned)},
		"several workloads": {healthy, asks(12), web, deployment("helper", 12, owned), hpa("h", "web")},
	}.run(t)
}

func TestStructure(t *testing.T) {
	selecting := func(replicas int, selector string) string {
		return strings.Replace(deployment("wide", replicas), "matchLabels: {app: wide}", selector, 1)
	}
	overlap := func(want, wide string) []string {
		return []string{want, wide, deployment("web", 2), hpa("a", "wide"), hpa("b", "web")}
	}
	const both = "OverlappingSelectors a; OverlappingSelectors b"
	cases{
		"missing":         {"StrandedAutoscaler h", hpa("h", "web", repair)},
		"unreadable kind": {healthy, hpaOn(widget, "h", "w", 1, 0)},
		"drained twin":    {"StrandedAutoscaler h", deployment("blue", 0, inWeb), deployment("green", 6, inWeb), hpa("h", "blue", repair)},
		"on the live one": {healthy, deployment("blue", 0, inWeb), deployment("green", 6, inWeb), hpa("h", "green")},
		"Milvus":          {`StrandedAutoscaler h > h /spec/scaleTargetRef/name="q-1"`, milvusSlot(0, 0), milvusSlot(1, 3), hpa("h", "q-0", repair)},
		"two HPAs":        {"DuplicateAutoscalers a; DuplicateAutoscalers b", deployment("web", 2), hpa("a", "web"), hpa("b", "web")},
		"two kinds":       {healthy, deployment("web", 2), hpa("a", "web"), hpaOn(widget, "b", "web", 1, 0)},
		"overlap":         overlap(both, selecting(1, `matchLabels: {shop: "yes"}`)),
		"by expression":   overlap(both, selecting(1, "matchExpressions: [{key: app, operator: In, values: [wide, web]}]")),
		"excluded":        overlap(healthy, selecting(1, "matchExpressions: [{key: app, operator: NotIn, values: [web]}]")),
		"apart":           overlap(healthy, deployment("wide", 1)),
		"no pods":         overlap("StuckAtZero wide", selecting(0, `matchLabels: {shop: "yes"}`)),
	}.run(t)
}

// From 1.34 the API server refuses such a target, but keeps those that it has stored.
func TestATargetWithNoGroup(t *testing.T) {
	cases{
		"v1":   {"AutoscalerBlind h", deployment("web", 2), hpaOn("v1 Deployment", "h", "web", 2, 0)},
		"none": {"AutoscalerBlind h", deployment("web", 2), hpaOn(`"" Deployment`, "h", "web", 2, 0)},
	}.run(t)
}

func TestFiles(t *testing.T) {
	const banana = "annotations: {handover.dev/max-surge: banana}"
	quantity := func(text string) string {
		return strings.Replace(hpa("h", "web"), "maxReplicas", "metrics: [{pods: {target: {averageValue: "+text+"}}}], maxReplicas", 1)
	}
	for name, c := range (cases{
		"replicas":          {"ReplicasOverride web:1", deployment("web", 3), hpa("h", "web")},
		"version 1":         {"ReplicasOverride web:1", deployment("web", 3), strings.Replace(hpa("h", "web"), "/v2", "/v1", 1)},
		"KEDA":              {"ReplicasOverride web:1", deployment("web", 3), object("keda.sh/v1alpha1 ScaledObject", "s", "spec: {scaleTargetRef: {name: web}}")},
		"no replicas":       {healthy, object("apps/v1 Deployment", "web", "spec: {}"), hpa("h", "web")},
		"export":            {healthy, deployment("web", 3, "uid: u"), hpa("h", "web")},
		"elsewhere":         {healthy, deployment("web", 3, "namespace: other"), hpa("h", "web")},
		"absent":            {healthy, hpa("h", "web")},
		"absent twin":       {healthy, deployment("green", 0, inWeb), hpa("h", "green")},
		"absent HPA":        {healthy, deployment("green", 0, inWeb), deployment("blue", 6, inWeb), hpa("h", "green")},
		"given twice":       {healthy, hpa("h", "web"), hpa("h", "web")},
		"at zero":           {"ReplicasOverride web:1; StuckAtZero web:1", deployment("web", 0), hpa("h", "web")},
		"spelling":          {"NonCanonicalQuantity h:1", quantity(`"1000"`)},
		"as it stores":      {healthy, quantity("1k")},
		"parked":            {healthy, deployment("web", 0), hpa("h", "web"), object(canary, "c", "spec: {targetRef: {kind: Deployment, name: web}}")},
		"bad setting":       {"InvalidSettings green:3", deployment("blue", 1, inWeb), deployment("green", 0, inWeb, banana)},
		"on the HPA":        {"InvalidSettings h:3", object("apps/v1 Deployment", "blue", "spec: {}", inWeb), hpa("h", "blue", banana)},
		"on a ScaledObject": {"InvalidSettings s:3", deployment("blue", 0, inWeb), object("keda.sh/v1alpha1 ScaledObject", "s", "spec: {scaleTargetRef: {name: blue}}", banana)},
		"protected":         {healthy, object("apps/v1 Deployment", "web", "spec: {}", `annotations: {handover.dev/protect: "true", handover.dev/warm-up: 2m}`), hpa("h", "web")},
		"bad warm-up":       {"InvalidSettings db:1", object("apps/v1 StatefulSet", "db", "spec: {}", `annotations: {handover.dev/protect: "true", handover.dev/warm-up: soon}`), hpaOn("apps/v1 StatefulSet", "h", "db", 1, 0)},
		"protect misspelt":  {"InvalidSettings s:1", object("keda.sh/v1alpha1 ScaledObject", "s", "spec: {scaleTargetRef: {name: web}}", `annotations: {handover.dev/protcet: "true"}`)},
		"three slots":       {"InvalidSettings a:1", deployment("a", 0, inWeb), deployment("b", 0, inWeb), deployment("c", 0, inWeb)},
		"good setting":      {healthy, deployment("blue", 1, inWeb, "annotations: {handover.dev/max-surge: 50%}")},
		"with an owner":     {"InvalidSettings h:5", milvusSlot(0, 0), milvusSlot(1, 0), hpaOn("apps/v1 Deployment", "h", "q-0", 0, 0, banana)},
		"a number":          {healthy, quantity("100")},
	}) {
		var got []string
		for _, f := range scan.Files(parse(t, c[1:]), &config.Config{Profiles: []config.Profile{config.ProfileMilvus}}).Findings {
			got = append(got, fmt.Sprintf("%s %s:%d", f.Finding.Finding, f.Name, f.Line))
		}
		if strings.Join(got, "; ") != c[0] {
			t.Errorf("%s: got %q, want %q", name, got, c[0])
		}
	}
}

// BenchmarkInspect has ten thousand HPAs in one namespace, half of them on idle slots that only a Service explains.
func BenchmarkInspect(b *testing.B) {
	var objects []string
	for i := range 5000 {
		pair := fmt.Sprintf("shop: s%d", i)
		objects = append(objects, object("v1 Service", fmt.Sprint("s", i), "spec: {selector: {"+pair+"}}"))
		for slot, name := range []string{fmt.Sprint("green", i), fmt.Sprint("blue", i)} {
			objects = append(objects, strings.Replace(deployment(name, slot), "shop: yes", pair, 1), hpa(name, name))
		}
	}
	view := live(b, objects...)
	for b.Loop() {
		if faults := guard.Inspect(view); len(faults) > 0 {
			b.Fatal(faults[0])
		}
	}
}

//go:build e2e

package rollouts

import (
	"cmp"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/rollouts"
)

func soonOverdue(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = new(int32(3)) }

func TestEachCauseIsNamedAndItsCommandShowsIt(t *testing.T) {
	t.Parallel()
	const gate = "target-health.elbv2.k8s.aws/shop"
	asItIs := func(*appsv1.Deployment) {}
	cases := []struct {
		name, image string
		edit        func(*appsv1.Deployment)
		// evidence is in the message, and shown in the command's output.
		cause, evidence, shown string
	}{
		{"pull", "shop:imagepull", asItIs, "ImagePull", "not found", ""},
		{"crash", "shop:crashloop", asItIs, "CrashLoop", "Error", actors.LastWords},
		{"flap", "shop:flapping", asItIs, "CrashLoop", "Error", actors.LastWords},
		{"memory", "shop:oom", func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
		}, "OutOfMemory", "64Mi", actors.LastWords},
		{"config", "shop:badconfig", asItIs, "BadConfig", `secret "settings" not found`, "No resources found"},
		{"init", "shop:1", func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "migrate", Image: "shop:crashloop"}}
		}, "CrashLoop", "migrate", actors.LastWords},
		{"full", "shop:unschedulable", asItIs, "Unschedulable", "Insufficient cpu", ""},
		{"refused", "shop:1", func(d *appsv1.Deployment) { d.Spec.Template.Spec.PriorityClassName = "absent" }, "Refused", "no PriorityClass with name absent", ""},
		{"mount", "shop:volume", asItIs, "VolumeMount", `configmap "data" not found`, "No resources found"},
		// amazon-vpc-cni-k8s 1791
		{"address", "shop:sandbox", asItIs, "Sandbox", "failed to assign an IP address", ""},
		{"claim", "shop:unbound", soonOverdue, "VolumeMount", "unbound immediate PersistentVolumeClaims", ""},
		{"probe", "shop:probe", soonOverdue, "ProbeFailing", "statuscode: 503", "still starting"},
		// aws-load-balancer-controller 2061
		{"gate", "shop:gate", func(d *appsv1.Deployment) {
			soonOverdue(d)
			d.Spec.Template.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: gate}}
		}, "ReadinessGate", gate, ""},
		{"silent", "shop:broken", soonOverdue, "Unknown", "is not ready on node simulated", "silent"},
	}
	w := newWatched(t)
	for _, c := range cases {
		w.deploy(c.name, c.image, c.edit)
	}
	for _, c := range cases {
		r := w.awaitState(c.name, status.Stuck, c.cause, c.evidence)
		scenario.MustContain(t, w.paste(cmp.Or(r.Problems[0].Look, r.Problems[0].Next)), cmp.Or(c.shown, c.evidence))
		w.handover.AwaitMetric(1, "handover_rollout_stuck", `kind="Deployment"`, `name="`+c.name+`"`, `cause="`+c.cause+`"`)
		if len(r.Problems) != 1 || r.Since.IsZero() || c.name == "gate" && r.Available != 0 {
			t.Errorf("%s is shown as %+v", c.name, r)
		}
	}
	w.AwaitEvent("RolloutStuck", "ImagePull: Container app of pod pull-")
	w.handover.AwaitLog("ImagePull: Container app of pod pull-")
	w.Await("both pods in one entry", func() bool { return w.shown("pull").Problems[0].Pods == 2 })

	client, err := kube.NewClient(w.Plane.Config)
	w.Must(err)
	for _, c := range cases {
		read, notes, err := rollouts.Read(w.Ctx, client, rollouts.Query{Namespace: w.Namespace, Name: c.name, Patience: 2 * time.Second})
		w.Must(err)
		if len(notes) > 0 || read[0].State != status.Stuck || read[0].Problems[0].Cause != c.cause {
			t.Errorf("one look at %s finds %+v and %q", c.name, read, notes)
		}
	}

	w.setImage("deployments", "pull", "shop:2")
	w.handover.AwaitNoMetric("handover_rollout_stuck", `name="pull"`)
	w.handover.AwaitNoMetric("handover_rollout_start_timestamp_seconds", `name="pull"`)
	flaps := slices.DeleteFunc(w.handover.Log(), func(l scenario.LogLine) bool {
		return l.Reason != "RolloutStuck" || !containsAll(l.Message, "CrashLoop", "pod flap-")
	})
	if len(flaps) != 1 {
		t.Errorf("a container that runs between its crashes was reported %d times", len(flaps))
	}
}

// kubernetes 116891
func TestARolloutWhoseOwnPodsAreInTheWay(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.deploy("spread", "shop:1", func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: d.Spec.Selector, TopologyKey: corev1.LabelHostname}},
		}}
	})
	w.awaitTwoAvailable("deployments", "spread")
	w.setImage("deployments", "spread", "shop:antiaffinity")
	r := w.awaitState("spread", status.Stuck, "Unschedulable", "own old pods are in the way", "maxUnavailable: 1")
	defer func() {
		w.Paste(r.Problems[0].Next)
		w.Await("an old pod to make room", func() bool { return len(w.PodsOf("shop:1")) == 1 })
	}()
	if !slices.Equal(r.From, []string{"shop:1"}) || !slices.Equal(r.To, []string{"shop:antiaffinity"}) {
		t.Errorf("it rolls from %q to %q", r.From, r.To)
	}
}

func TestAFinalizerThatHoldsAnOldPodIsNamed(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.deploy("held", "shop:1", soonOverdue, func(d *appsv1.Deployment) {
		d.Spec.Strategy.Type, d.Spec.Template.Finalizers = appsv1.RecreateDeploymentStrategyType, []string{"example.com/drain"}
	})
	w.awaitTwoAvailable("deployments", "held")
	w.setImage("deployments", "held", "shop:2")
	r := w.awaitState("held", status.Stuck, "Terminating", "example.com/drain")
	scenario.MustContain(t, w.paste(r.Problems[0].Next), "example.com/drain")
}

func TestStatefulSets(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.deploySet("db", "shop:1")
	w.deploySet("refused", "shop:1", func(s *appsv1.StatefulSet) { s.Spec.Template.Spec.PriorityClassName = "absent" })
	w.awaitTwoAvailable("statefulsets", "db")
	w.setImage("statefulsets", "db", "shop:imagepull")
	w.awaitState("db", status.Stuck, "ImagePull", "db-1")
	w.handover.AwaitMetric(1, "handover_rollout_stuck", `kind="StatefulSet"`, `name="db"`)

	w.setImage("statefulsets", "db", "shop:1")
	cure := "kubectl delete pod db-1 -n " + w.Namespace
	w.awaitState("db", status.Stuck, "ImagePull", "earlier template", cure)
	w.paste(cure)
	w.awaitState("db", "", "")

	// Earlier controllers may write no status while a pod is refused.
	if w.AtLeast("1.26") {
		r := w.awaitState("refused", status.Stuck, "Refused", "no PriorityClass")
		scenario.MustContain(t, w.paste(r.Problems[0].Next), "no PriorityClass")
	}
}

func TestWhatWaitsIsNotStuck(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	ignoring := func(value string) func(*appsv1.Deployment) {
		return func(d *appsv1.Deployment) { d.Annotations = map[string]string{"handover.dev/ignore": value} }
	}
	w.deploy("node", "shop:newnode")
	w.deploy("slow", "shop:probe")
	w.deploy("silenced", "shop:imagepull", ignoring("true"))
	w.deploy("excused", "shop:imagepull", ignoring("CrashLoop, ImagePull"))
	w.deploy("paused", "shop:1")
	w.deploy("short", "shop:1")
	w.deploySet("canary", "shop:1", func(s *appsv1.StatefulSet) {
		s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
	})
	w.deploySet("manual", "shop:1", func(s *appsv1.StatefulSet) { s.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType })
	w.awaitTwoAvailable("deployments", "paused")
	w.patch("deployments", "paused", `{"spec":{"paused":true}}`)
	for name, kind := range map[string]string{"paused": "deployments", "canary": "statefulsets", "manual": "statefulsets"} {
		w.awaitTwoAvailable(kind, name)
		w.setImage(kind, name, "shop:2")
		w.awaitState(name, status.RolloutPaused, "")
	}
	w.awaitState("node", status.Rolling, "Unschedulable", "A node is on its way")
	w.awaitState("slow", status.Rolling, "ProbeFailing")

	// When a later failure is stuck, the others have had their patience.
	w.deploy("control", "shop:imagepull", ignoring("CrashLoop"))
	w.awaitState("control", status.Stuck, "ImagePull")
	w.awaitState("excused", status.Rolling, "")
	w.awaitState("silenced", "", "")

	w.awaitTwoAvailable("deployments", "short")
	w.Node.SetNeverReady(w.Namespace, func(pod *corev1.Pod) bool { return pod.Labels["app"] == "short" })
	w.FailProbes("short")
	w.awaitState("short", status.Short, "ProbeFailing")
	for _, line := range w.handover.Log() {
		if line.Reason == "RolloutStuck" && !containsAll(line.Message, "pod control-") {
			t.Errorf("a false report: %s", line.Text)
		}
	}
}

package guard_test

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
)

const (
	canary     = "flagger.app/v1beta1 Canary"
	rollout    = "argoproj.io/v1alpha1 Rollout"
	downscaled = `annotations: {downscaler/original-replicas: "3"}`
	wakes      = "StuckAtZero web > web /spec/replicas=2"
)

func TestParked(t *testing.T) {
	h, zero := hpa("h", "web", repair), deployment("web", 0)
	marked := func(want, meta string) []string { return []string{want, h, deployment("web", 0, meta)} }
	setBy := func(manager string) string {
		return "managedFields: [{manager: " + manager + `, operation: Apply, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:replicas": {}}}}]`
	}
	primary := func(replicas int) string { return deployment("web-primary", replicas, ownedBy(canary, "c")) }
	cases{
		"Flagger":             {healthy, h, zero, primary(2), hpa("p", "web-primary")},
		"with one Service":    {healthy, h, zero, primary(2), shopService},
		"its Canary":          {healthy, h, zero, object(canary, "c", "spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")},
		"its primary at zero": {"StuckAtZero web-primary", h, zero, primary(0), hpa("p", "web-primary", ownedBy(canary, "c"))},
		"only a name":         {wakes, h, zero, deployment("web-primary", 2)},
		"Argo Rollouts":       {healthy, h, zero, object(rollout, "r", "spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")},
		"another's Rollout":   {wakes, h, zero, object(rollout, "web", "spec: {replicas: 1}")},
		"a Rollout at zero":   {"StuckAtZero r", running(rollout, "r", 0), hpaOn(rollout, "h", "r", 1, 0)},
		"KubeElasti": {healthy, running(rollout, "r", 0), hpaOn(rollout, "h", "r", 1, 0),
			object("elasti.truefoundry.com/v1alpha1 ElastiService", "e", "spec: {scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: rollouts, name: r}}")},
		"KEDA beside an HPA": {"DuplicateAutoscalers h; DuplicateAutoscalers k", h, zero, hpa("k", "web", ownedBy("keda.sh/v1alpha1 ScaledObject", "s"))},
		"Knative":            marked(healthy, ownedBy("serving.knative.dev/v1 Revision", "r")),
		"kube-downscaler":    marked(healthy, downscaled),
		"kube-green":         marked(healthy, setBy("kube-green")),
		"a person":           marked(wakes, setBy("kubectl")),
		"OpenShift":          marked(healthy, `annotations: {idling.alpha.openshift.io/previous-scale: "2"}`),
		"Osiris":             marked(healthy, `annotations: {osiris.dm.gg/enableScaling: "true"}`),
		"Sablier":            marked(healthy, `labels: {sablier.enable: "true"}`),
		"Sablier is off":     marked(wakes, `labels: {sablier.enable: "false"}`),
		"a StatefulSet":      {healthy, running("apps/v1 StatefulSet", "db", 0, downscaled), hpaOn("apps/v1 StatefulSet", "h", "db", 1, 0)},
		"its owner":          {healthy, h, deployment("web", 0, ownedBy(widget, "w")), object(widget, "w", "spec: {replicas: 0}", downscaled)},
		"its twin":           {healthy, h, deployment("web", 0, inWeb), deployment("x", 0, inWeb, downscaled), hpa("x", "x")},
		"its HPA":            {healthy, hpa("h", "web", downscaled), deployment("web", 2, ownedBy(widget, "w")), object(widget, "w", "spec: {replicas: 12}", repair)},
		"a collector's pods": {healthy, hpaOn(collector, "h", "c", 1, 3), object(collector, "c", "spec: {replicas: 3, autoscaler: {minReplicas: 1}}", repair),
			deployment("c-collector", 0, ownedBy(collector, "c"), downscaled)},
	}.run(t)

	unread := func(err error) func(*guard.View) {
		return func(view *guard.View) { view.Unread[schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}] = err }
	}
	cases{"Rollouts are forbidden": {"StuckAtZero web", h, zero}}.run(t, unread(errors.New("forbidden")))
	cases{"Rollouts are on their way": {healthy, h, zero}}.run(t, unread(kube.ErrNotListed))

	fightDownTo := func(count int32) func(*guard.View) {
		return func(view *guard.View) {
			view.Fights = []guard.Fight{{
				Object: kube.Ref{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"},
				Last:   guard.Write{Writer: "other", Replicas: count}, Before: guard.Write{Writer: "hpa", ViaScale: true, Replicas: 4},
			}}
		}
	}
	cases{"one canary after another": {healthy, h, zero, primary(2)}}.run(t, fightDownTo(0))
	cases{"a fight over a canary": {"ReplicaFight web", h, deployment("web", 1), primary(2)}}.run(t, fightDownTo(1))
}

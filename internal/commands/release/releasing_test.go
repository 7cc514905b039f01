package release

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func parse[T corev1.PodTemplateSpec | corev1.ResourceQuota](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

// slot makes web, whose selector also matches its twin's pods, or that twin. A version is IMAGE or IMAGE/MODE.
func slot(name, version string) kube.WholeDeployment {
	labels := map[string]string{"app": "web"}
	if name != "web" {
		labels["slot"] = name
	}
	image, mode, _ := strings.Cut(version, "/")
	return kube.WholeDeployment{Deployment: &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: maps.Clone(labels)},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "app", Image: image, Env: []corev1.EnvVar{{Name: "MODE", Value: mode}}}},
		}},
	}}}
}

func TestApply(t *testing.T) {
	active := parse[corev1.PodTemplateSpec](t, `spec: {initContainers: [{name: setup, image: "s:1"}], containers: [
  {name: app, image: "a:1", env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: $(A)}]}, {name: proxy, image: "p:1"}]}`)
	for _, c := range []struct {
		change Change
		want   string
	}{
		{Change{Images: []string{"setup=s:2", "proxy=p@sha256:1"}}, "a:1, p@sha256:1, s:2"},
		{Change{Images: []string{"a:2"}}, "the containers are app, proxy, setup; say which"},
		{Change{Images: []string{"app=a:"}}, "is not an image"},
		{Change{Images: []string{""}}, "is not an image"},
		{Change{Images: []string{"app=a:2", "app=a:3"}}, "two images"},
		{Change{Env: []string{"A=x=1,y-"}}, "[{A x=1,y- nil} {B $(A) nil}] [{A x=1,y- nil}]"},
		{Change{Env: []string{"A-", "C="}}, "[{B $(A) nil} {C  nil}] [{C  nil}]"},
		{Change{Env: []string{"A"}}, "give KEY=VALUE"},
	} {
		template, err := c.change.Apply(kube.Template{PodTemplateSpec: active})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(Images(template), template.Spec.Containers[0].Env, template.Spec.Containers[1].Env)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s, want %s", c.change, got, c.want)
		}
	}
}

func TestFitKeepsOnlyWhatTellsTheSlotsApart(t *testing.T) {
	s := Slots{From: slot("web-b", "2"), To: slot("web", "1"), Service: map[string]string{"color": "green"}}
	maps.Copy(s.From.Spec.Template.Labels, map[string]string{"color": "green", "team": "new"})
	maps.Copy(s.To.Spec.Template.Labels, map[string]string{"color": "blue", "team": "old", "stale": "yes"})
	if got := fmt.Sprint(s.Fit(s.From.Template()).Labels); got != "map[app:web color:blue team:new]" {
		t.Error(got)
	}
}

func TestEarlier(t *testing.T) {
	on := func(name, version string) string { return Fingerprint(slot(name, version).Template()) }
	ran := func(name string, versions ...string) (sets []kube.WholeReplicaSet) {
		for _, version := range versions {
			d := slot(name, version)
			d.Spec.Template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "hash"
			owner := metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))
			sets = append(sets, kube.WholeReplicaSet{ReplicaSet: &appsv1.ReplicaSet{
				ObjectMeta: metav1.ObjectMeta{Generation: 2, OwnerReferences: []metav1.OwnerReference{*owner}},
				Spec:       appsv1.ReplicaSetSpec{Template: d.Spec.Template},
			}})
		}
		return sets
	}
	released := func(old, now string) []record.Ending {
		return []record.Ending{{Outcome: record.Completed, To: "web-b", OldVersion: "1", OldTemplate: old, NewTemplate: now}}
	}
	for name, c := range map[string]struct {
		past Past
		want string
	}{
		"a twin that never ran":  {Past{}, ErrNoVersion.Error()},
		"a switch between twins": {Past{Endings: released(on("web", "2"), on("web-b", "2")), ReplicaSets: ran("web", "2")}, ErrNoVersion.Error()},
		"in a ReplicaSet":        {Past{Endings: released(on("web", "1/a"), ""), ReplicaSets: ran("web", "1/a", "1/b")}, "1/a"},
		"pruned":                 {Past{Endings: released(on("web", "1/a"), ""), ReplicaSets: ran("web", "1/b")}, "(1) is no longer in web or its ReplicaSets"},
		"rejected since":         {Past{Endings: released(on("web", "1/a"), ""), ReplicaSets: ran("web", "1/a"), Rejected: on("web", "1/a")}, ErrNoVersion.Error()},
		"only images are known":  {Past{Endings: released("", ""), ReplicaSets: ran("web", "0", "1/a")}, "1/a"},
		"images do not tell":     {Past{Endings: released("", ""), ReplicaSets: ran("web", "1/a", "1/b")}, "does not say which served"},
		"updated in place":       {Past{Endings: released("", on("web-b", "1/c")), ReplicaSets: ran("web-b", "1/c", "2")}, "1/c"},
		"edited while settling":  {Past{Settling: record.Completed, ReplicaSets: ran("web", "0", "1/a")}, "1/a"},
	} {
		c.past.Slots = Slots{From: slot("web-b", "2"), To: slot("web", "untried")}
		earlier, err := c.past.Earlier()
		got := fmt.Sprint(err)
		if err == nil {
			got = Images(earlier.Template) + "/" + earlier.Template.Spec.Containers[0].Env[0].Value
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestQuota(t *testing.T) {
	asking := func(resources string) *appsv1.Deployment {
		return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Template: *parse[corev1.PodTemplateSpec](t, "spec: {containers: [{resources: "+resources+"}]}")}}
	}
	p := Plan{From: asking("{requests: {cpu: 1}}"), To: asking("{limits: {cpu: 2}}"), Forecast: handover.Forecast{N: 4, MostPods: 5}}
	for quota, want := range map[string]string{
		"spec: {hard: {cpu: 9}}\nstatus: {used: {cpu: 4}}":   "has room",
		"spec: {hard: {cpu: 8}}\nstatus: {used: {cpu: 4}}":   "cpu needs 5 more, and 4 is free",
		"spec: {hard: {pods: 4}}\nstatus: {used: {pods: 4}}": "pods needs 1 more, and 0 is free",
		"spec: {hard: {limits.memory: 1Gi}}":                 "the template does not set",
		"spec: {hard: {pods: 0}, scopes: [BestEffort]}":      "not judged",
	} {
		p.Quotas = []corev1.ResourceQuota{*parse[corev1.ResourceQuota](t, quota)}
		if got := strings.Join(p.quota(), "\n"); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", quota, got, want)
		}
	}
}

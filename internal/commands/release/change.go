package release

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/drift"
)

// defaultContainer is kubectl's annotation.
const defaultContainer = "kubectl.kubernetes.io/default-container"

// Change is what a release does to the active template, in the order of its fields.
type Change struct {
	// Template, if set, takes its place.
	Template *kube.Template
	// Images are each [CONTAINER=]IMAGE, and Env each KEY=VALUE or KEY-.
	Images, Env []string
	// Restart is the time of a restart, or empty.
	Restart string
}

// Apply returns a changed copy of the active template.
func (c Change) Apply(active kube.Template) (kube.Template, error) {
	template := active.Copy()
	if c.Template != nil {
		template = c.Template.Copy()
		// No manifest has it, so its absence is no change.
		if at := active.Annotations[kube.RestartedAt]; at != "" && template.Annotations[kube.RestartedAt] == "" {
			metav1.SetMetaDataAnnotation(&template.ObjectMeta, kube.RestartedAt, at)
		}
	}
	if err := setImages(template.PodTemplateSpec, c.Images); err != nil {
		return template, err
	}
	for _, setting := range c.Env {
		if err := setEnv(template.PodTemplateSpec, setting); err != nil {
			return template, err
		}
	}
	if c.Restart != "" {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, kube.RestartedAt, c.Restart)
	}
	return template, nil
}

// Again is the change as an earlier run would have made it, which chose its own time for a restart.
func (c Change) Again(from, to *corev1.PodTemplateSpec) Change {
	if at := to.Annotations[kube.RestartedAt]; c.Restart != "" && at != "" && at != from.Annotations[kube.RestartedAt] {
		c.Restart = at
	}
	return c
}

func setImages(template *corev1.PodTemplateSpec, settings []string) error {
	var names, done []string
	for _, c := range slices.Concat(template.Spec.Containers, template.Spec.InitContainers) {
		names = append(names, c.Name)
	}
	for _, setting := range settings {
		name, image, named := strings.Cut(setting, "=")
		if !named {
			if name, image = template.Annotations[defaultContainer], setting; len(template.Spec.Containers) == 1 {
				name = names[0]
			}
		}
		c := drift.Container(template, name)
		switch {
		case image == "", strings.HasSuffix(image, ":"), strings.ContainsFunc(image, unicode.IsSpace):
			return fmt.Errorf("--image: %.200q is not an image; give [CONTAINER=]IMAGE, such as app=shop:2", image)
		case c == nil && !named:
			return fmt.Errorf("--image: the containers are %s; say which, as in --image CONTAINER=%.200s", strings.Join(names, ", "), image)
		case c == nil:
			return fmt.Errorf("--image: there is no container %.80q, only %s", name, strings.Join(names, ", "))
		case slices.Contains(done, name):
			return fmt.Errorf("--image: container %s is given two images", name)
		}
		c.Image, done = image, append(done, name)
	}
	return nil
}

// setEnv works on every container but the init containers, as `kubectl set env` does.
func setEnv(template *corev1.PodTemplateSpec, setting string) error {
	key, value, sets := strings.Cut(setting, "=")
	removes := false
	if !sets {
		key, removes = strings.CutSuffix(setting, "-")
	}
	if key == "" || !sets && !removes {
		// What was given may be a secret.
		return errors.New("--env: give KEY=VALUE, or KEY- to remove a variable")
	}
	named := func(v corev1.EnvVar) bool { return v.Name == key }
	for i := range template.Spec.Containers {
		env := &template.Spec.Containers[i].Env
		// It keeps its place, since later variables may refer to it.
		place := slices.IndexFunc(*env, named)
		if *env = slices.DeleteFunc(*env, named); place < 0 {
			place = len(*env)
		}
		if sets {
			*env = slices.Insert(*env, place, corev1.EnvVar{Name: key, Value: value})
		}
	}
	return nil
}

package twin

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Claims has the access modes of the PersistentVolumeClaims that are known, by name.
type Claims map[string][]corev1.PersistentVolumeAccessMode

// Warnings name what may keep a second set of pods from running beside a Deployment's own.
func Warnings(d *appsv1.Deployment, claims Claims) (warnings []string) {
	add := func(text string) { warnings = append(warnings, d.Name+" "+text) }
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		add("has the strategy Recreate, but a handover runs old and new pods side by side")
	}
	pod := d.Spec.Template.Spec
	for _, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		name := volume.PersistentVolumeClaim.ClaimName
		switch modes, known := claims[name]; {
		case !known:
			add("mounts the claim " + name + ", which could not be read; if it is ReadWriteOnce, new pods on other nodes cannot mount it")
		case slices.Contains(modes, corev1.ReadWriteOncePod):
			add("mounts the ReadWriteOncePod claim " + name + ", so no new pod can start while an old one runs")
		case !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany):
			add("mounts the ReadWriteOnce claim " + name + ", so new pods can start only on the node of the old ones")
		}
	}
	for _, port := range kube.HostPorts(&pod) {
		add("uses host port " + fmt.Sprint(port) + ", so each new pod needs a node that has no old one")
	}
	return warnings
}

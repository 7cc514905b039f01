//go:build e2e

package install

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// container is a pod's last container, made ready to run on this machine.
type container struct {
	args, env []string
	user      plane.User

	s    site
	pod  corev1.Pod
	root string
}

// pods waits until a Deployment's pods have been admitted.
func (s site) pods(count int) (pods []corev1.Pod) {
	s.Helper()
	s.Await("the pods to be admitted", func() bool {
		list, err := s.Plane.Client.CoreV1().Pods(s.home).List(s.Ctx, metav1.ListOptions{})
		s.Must(err)
		pods = list.Items
		return len(pods) == count
	})
	return pods
}

// admit returns the pod that a template would give, and leaves none behind.
func (s site) admit(name string, template corev1.PodTemplateSpec) corev1.Pod {
	s.Helper()
	template.Name = name + "-tried" // the StatefulSet controller has made the pod with that name
	pod, err := s.Plane.Client.CoreV1().Pods(s.home).Create(s.Ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	s.Must(err)
	return *pod
}

// prepare changes two things in the arguments: mounts move below a folder, and the server to loopback.
func (s site) prepare(pod corev1.Pod) *container {
	s.Helper()
	// Asking for the token would make an account that the manifests lack.
	_, err := s.Plane.Client.CoreV1().ServiceAccounts(pod.Namespace).Get(s.Ctx, pod.Spec.ServiceAccountName, metav1.GetOptions{})
	s.Must(err)
	c := &container{s: s, pod: pod, root: s.TempDir()}
	c.user, err = s.Plane.ServiceAccount(s.Ctx, pod.Namespace, pod.Spec.ServiceAccountName)
	s.Must(err)
	kubeconfig, err := s.Plane.KubeconfigFor(c.user, plane.Access{Namespace: pod.Namespace})
	s.Must(err)
	c.env = []string{"KUBECONFIG=" + kubeconfig}
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace}
	for _, variable := range c.spec().Env {
		c.env = append(c.env, variable.Name+"="+fields[variable.ValueFrom.FieldRef.FieldPath])
	}
	for _, arg := range c.spec().Args {
		switch flag, value, _ := strings.Cut(arg, "="); {
		case flag == "--listen":
			arg = flag + "=" + plane.Address(0)
		case !strings.HasPrefix(value, "/"):
		case slices.ContainsFunc(c.spec().VolumeMounts, func(m corev1.VolumeMount) bool { return strings.HasPrefix(value+"/", m.MountPath+"/") }):
			arg = flag + "=" + filepath.Join(c.root, value)
		default:
			s.Fatalf("%s is on no volume, and the root file system is read-only", arg)
		}
		c.args = append(c.args, arg)
	}
	c.mount()
	// The authorizer learns of roles through a watch.
	s.Await("the pod's rights to take effect", func() bool {
		leads := slices.Contains(c.args, "--dry-run") || s.may(c.user, pod.Namespace, "create coordination.k8s.io/leases")
		return leads && s.may(c.user, s.Namespace, "list apps/deployments")
	})
	return c
}

func (c *container) spec() corev1.Container {
	return c.pod.Spec.Containers[len(c.pod.Spec.Containers)-1]
}

// mount makes the volumes, or brings the ConfigMap's up to date.
func (c *container) mount() {
	c.s.Helper()
	for _, mount := range c.spec().VolumeMounts {
		dir := filepath.Join(c.root, mount.MountPath)
		c.s.Must(os.MkdirAll(dir, 0o755))
		volume := c.pod.Spec.Volumes[slices.IndexFunc(c.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		if volume.ConfigMap == nil {
			continue
		}
		source, err := c.s.Plane.Client.CoreV1().ConfigMaps(c.pod.Namespace).Get(c.s.Ctx, volume.ConfigMap.Name, metav1.GetOptions{})
		c.s.Must(err)
		for name, text := range source.Data {
			c.s.Must(os.Rename(writeFile(c.s, filepath.Join(c.root, "draft"), text), filepath.Join(dir, name)))
		}
	}
}

// start runs a coordinator. From here on the guarantees are checked against its account's writes.
func (c *container) start() *scenario.Coordinator {
	c.s.Helper()
	c.s.User = c.user
	return c.s.Run(scenario.RunOptions{Exactly: c.args, Env: c.env})
}

// may asks the API server about a right, given as "VERB GROUP/RESOURCE".
func (s site) may(user plane.User, namespace, right string) bool {
	s.Helper()
	verb, what, _ := strings.Cut(right, " ")
	group, resource, _ := strings.Cut(what, "/")
	review, err := s.Plane.Client.AuthorizationV1().SubjectAccessReviews().Create(s.Ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Name, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: verb, Group: group, Resource: resource,
		}},
	}, metav1.CreateOptions{})
	s.Must(err)
	return review.Status.Allowed
}

// neverRefused checks that the copy lacked no right that it used.
func (s site) neverRefused(handover *scenario.Coordinator) {
	s.Helper()
	for _, line := range handover.Log() {
		if strings.Contains(line.Text, "forbidden") || strings.Contains(line.Text, "guards skip") {
			s.Error(line.Text)
		}
	}
	writes, err := s.Plane.Writes(s.User.Name)
	s.Must(err)
	for _, write := range writes {
		if write.Code == http.StatusForbidden {
			s.Errorf("refused: %s", write)
		}
	}
}

// handOver releases to green, and checks the guarantees.
func (s site) handOver(handover *scenario.Coordinator, web *scenario.Pair) {
	s.Helper()
	handover.AwaitSeen(web)
	mark := web.Mark()
	web.Release(scenario.Green, "shop:2")
	handover.AwaitEnd(web, mark, scenario.Green)
	handover.Holds(web, mark, scenario.Expect{On: scenario.Green, Floor: 6, Ceiling: 8, Releases: []string{"shop:2"}})
}

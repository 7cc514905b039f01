package scenario

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// FailProbes makes the pods of an app look as if they had served for long, and then failed.
// The node must have been told to keep them from getting ready.
func (s *Scenario) FailProbes(app string) {
	s.Helper()
	pods := s.Plane.Client.CoreV1().Pods(s.Namespace)
	list, err := pods.List(s.Ctx, metav1.ListOptions{LabelSelector: "app=" + app})
	s.Must(err)
	const long = `"2020-01-01T00:00:00Z"`
	patch := `{"status":{"startTime":` + long + `,"conditions":[{"type":"Ready","status":"False"},{"type":"ContainersReady","status":"False"}],` +
		`"containerStatuses":[{"name":"app","ready":false,"state":{"running":{"startedAt":` + long + `}}}]}}`
	for _, pod := range list.Items {
		_, err := pods.Patch(s.Ctx, pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
		s.Must(err)
	}
}

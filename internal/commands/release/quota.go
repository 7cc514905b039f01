package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
)

// quota has a line for each ResourceQuota, or for each bound of it that may be in the way.
func (p Plan) quota() []string {
	if p.QuotaError != nil {
		return []string{"unknown: " + p.QuotaError.Error()}
	}
	var lines []string
	for _, q := range p.Quotas {
		if len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil {
			lines = append(lines, q.Name+" is not judged, since it has scopes")
			continue
		}
		lines = append(lines, orNone(p.shortfalls(q), q.Name+" has room")...)
	}
	return orNone(lines, "none in the namespace")
}

func (p Plan) shortfalls(q corev1.ResourceQuota) (lines []string) {
	before, after := charges(&p.From.Spec.Template), charges(&p.To.Spec.Template)
	for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
		each, charged := after[name]
		if !charged {
			if kind := string(name[strings.LastIndex(string(name), ".")+1:]); kind == "cpu" || kind == "memory" {
				lines = append(lines, fmt.Sprintf("%s bounds %s, which the template does not set; the pods need a default from a LimitRange", q.Name, name))
			}
			continue
		}
		free := q.Spec.Hard[name].DeepCopy()
		free.Sub(q.Status.Used[name])
		if needed := p.peak(before[name], each); needed.Sign() > 0 && needed.Cmp(free) > 0 {
			lines = append(lines, fmt.Sprintf("%s has no room: %s needs %s more, and %s is free", q.Name, name, &needed, &free))
		}
	}
	return lines
}

// peak is the most that both slots use beyond today's. That is when the first new pods have come, or the last.
func (p Plan) peak(oldPod, newPod resource.Quantity) resource.Quantity {
	surge := p.MostPods - p.N
	times := func(q resource.Quantity, count int32) resource.Quantity {
		q = q.DeepCopy()
		q.Mul(int64(count))
		return q
	}
	first, last := times(newPod, surge), times(newPod, p.N)
	if last.Sub(times(oldPod, p.N-surge)); last.Cmp(first) > 0 {
		return last
	}
	return first
}

// charges is what one pod counts against a quota, under each name that a quota may give it.
func charges(template *corev1.PodTemplateSpec) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i, c := range containers {
			// The API server takes a missing request from the limit, for a pod but not for a template.
			requests := corev1.ResourceList{}
			maps.Copy(requests, c.Resources.Limits)
			maps.Copy(requests, c.Resources.Requests)
			containers[i].Resources.Requests = requests
		}
	}
	one := *resource.NewQuantity(1, resource.DecimalSI)
	all := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, amount := range podresource.PodRequests(pod, podresource.PodResourcesOptions{}) {
		all[name], all["requests."+name] = amount, amount
	}
	for name, amount := range podresource.PodLimits(pod, podresource.PodResourcesOptions{}) {
		all["limits."+name] = amount
	}
	return all
}

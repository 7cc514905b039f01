package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/handover-dev/handover/internal/clients/kube"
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
	before, after := kube.QuotaCharges(&p.From.Spec.Template), kube.QuotaCharges(&p.To.Spec.Template)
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

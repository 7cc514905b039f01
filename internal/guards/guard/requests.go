package guard

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// LimitRangeKind gives requests to containers that have none.
var LimitRangeKind = schema.GroupKind{Kind: "LimitRange"}

// Utilization is a target in percent of a request. Container is empty for all of a pod's.
type Utilization struct{ Resource, Container string }

// Container is one of a pod template. It is Partial in a patch, which gives it no image.
type Container struct {
	Name     string
	Line     int
	Partial  bool
	Requests []string
}

// missingRequests finds, in files, the container that will leave an HPA blind.
func missingRequests(s *indexedView) []Fault {
	texts := map[id][]Manifest{}
	var defaults []string
	for _, m := range s.Manifests {
		texts[idOf(m.Object)] = append(texts[idOf(m.Object)], m)
		if m.Object.GroupKind() == LimitRangeKind {
			defaults = append(defaults, m.Requests...)
		}
	}
	var faults []Fault
	for _, h := range s.live {
		own := texts[idOf(h.Ref())]
		if len(own) == 0 {
			continue
		}
		for _, u := range own[len(own)-1].Utilizations {
			container, place := u.lacking(texts[idOf(h.Target())])
			if container == "" || slices.Contains(defaults, u.Resource) {
				continue
			}
			container, resource := plaintext.Clip(container), plaintext.Clip(u.Resource)
			f := s.faultOfHPA(AutoscalerBlind, h,
				fmt.Sprintf("HPA %s cannot work out the utilization of %s, since container %s of %s requests none", h.Name, resource, container, named(h.Target())),
				requestCure(container, resource)+"; if a LimitRange gives one, pass that with -f too")
			f.Place = place
			faults = append(faults, f)
		}
	}
	return faults
}

// lacking takes all the texts of one object, since a patch may add the request.
func (u Utilization) lacking(texts []Manifest) (container string, place Place) {
	has := map[string]bool{}
	for _, m := range texts {
		if u.Container == "" && slices.Contains(m.Requests, u.Resource) {
			return "", Place{}
		}
		for _, c := range m.Containers {
			has[c.Name] = has[c.Name] || slices.Contains(c.Requests, u.Resource)
		}
	}
	for _, m := range texts {
		for _, c := range m.Containers {
			if !has[c.Name] && !c.Partial && (u.Container == "" || u.Container == c.Name) {
				return c.Name, Place{m.File, c.Line}
			}
		}
	}
	return "", Place{}
}

// requestCure takes an empty container for one that is not known.
func requestCure(container, resource string) string {
	where := "container " + container
	if container == "" {
		where = "every container, sidecars included"
	}
	return fmt.Sprintf("set resources.requests.%s on %s, or give the HPA a target of type AverageValue", resource, where)
}

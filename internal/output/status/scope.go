package status

import (
	"fmt"
	"slices"
	"strings"
)

// Scope is what one coordinator looks at. Of anything else its list says nothing.
type Scope struct {
	// Namespaces is empty for all, and Selector for all objects in them.
	Namespaces []string `json:"namespaces,omitempty"`
	Selector   string   `json:"selector,omitempty"`
	// Empty are those of Namespaces that have no Deployment, StatefulSet, DaemonSet or Job, as a mistyped one does.
	Empty      []string     `json:"empty,omitempty"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}

// Unreadable is a resource that a coordinator has no right to list and watch.
type Unreadable struct {
	Resource string `json:"resource"`
	// Loss says what goes without it. With Vital, the whole list is old.
	Loss  string `json:"loss"`
	Vital bool   `json:"vital,omitempty"`
}

// Covers says that some coordinator watches a namespace, or with "" all of them. One that does not say is taken to.
func (l *List) Covers(namespace string) bool {
	return len(l.Watches) == 0 || slices.ContainsFunc(l.Watches, func(s Scope) bool { return s.has(namespace) })
}

func (s Scope) has(namespace string) bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace)
}

// Gaps says in sentences what the coordinators have not seen of a namespace, or with "" of the cluster.
func (l *List) Gaps(namespace string) (gaps []string) {
	var watched, selectors []string
	whole := false
	for _, s := range l.Watches {
		if namespace != "" && !s.has(namespace) {
			continue
		}
		watched, selectors, whole = append(watched, s.Namespaces...), append(selectors, s.Selector), whole || s.Selector == ""
		for _, u := range s.Unreadable {
			gaps = append(gaps, fmt.Sprintf("The coordinator may not read %s, so %s.", u.Resource, u.Loss))
		}
		for _, empty := range s.Empty {
			if namespace == "" || namespace == empty {
				gaps = append(gaps, fmt.Sprintf("The coordinator watches namespace %s, which has no Deployment, StatefulSet, DaemonSet or Job; is the name right?", empty))
			}
		}
	}
	if !l.Covers(namespace) {
		gaps = append(gaps, fmt.Sprintf("Only these namespaces are watched: %s. To look at another, name it with -n.", strings.Join(slices.Compact(slices.Sorted(slices.Values(watched))), ", ")))
	}
	if len(selectors) > 0 && !whole {
		gaps = append(gaps, fmt.Sprintf("Only objects with the labels %s are watched. To look at another, name it, as in deployment/web.", strings.Join(selectors, " or ")))
	}
	return gaps
}

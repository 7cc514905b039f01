// Package workload finds workloads among the objects of a cluster, and
// describes each to the machine.
package workload

import (
	"strings"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Key names a workload.
type Key struct{ Namespace, Name string }

func (k Key) String() string { return k.Namespace + "/" + k.Name }

// ParseKey reverses String.
func ParseKey(text string) Key {
	namespace, name, _ := strings.Cut(text, "/")
	return Key{namespace, name}
}

// orphanKey stands for an object that bears our marks while no workload claims
// it. No workload's name has a colon.
func orphanKey(namespace string, kind machine.Kind, name string) Key {
	return Key{namespace, string(kind) + ":" + name}
}

func (k Key) orphan() (kind machine.Kind, name string, ok bool) {
	prefix, name, ok := strings.Cut(k.Name, ":")
	return machine.Kind(prefix), name, ok
}

// IsOrphan says whether the key is an orphanKey.
func (k Key) IsOrphan() bool {
	_, _, ok := k.orphan()
	return ok
}

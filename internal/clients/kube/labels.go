package kube

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unique"
)

// Labels is a label set in one string, "a=1,b=2", at a fraction of a map's size.
// Neither separator can occur in a label.
type Labels string

// LabelsOf packs a label map.
func LabelsOf(set map[string]string) Labels {
	pairs := make([]string, 0, len(set))
	for _, key := range slices.Sorted(maps.Keys(set)) {
		pairs = append(pairs, key+"="+set[key])
	}
	return Labels(strings.Join(pairs, ","))
}

// All yields each key and value.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for pair := range strings.SplitSeq(string(l), ",") {
			if key, value, ok := strings.Cut(pair, "="); ok && !yield(key, value) {
				return
			}
		}
	}
}

// Lookup returns a label's value, and whether it is set.
func (l Labels) Lookup(label string) (string, bool) {
	for key, value := range l.All() {
		if key == label {
			return value, true
		}
	}
	return "", false
}

// Has says whether a label is set.
func (l Labels) Has(label string) bool {
	_, ok := l.Lookup(label)
	return ok
}

// Get returns a label's value.
func (l Labels) Get(label string) string {
	value, _ := l.Lookup(label)
	return value
}

// Selects says that l, read as a selector, is not empty and matches other.
func (l Labels) Selects(other Labels) bool {
	for key, value := range l.All() {
		if got, ok := other.Lookup(key); !ok || got != value {
			return false
		}
	}
	return l != ""
}

// intern shares the strings that thousands of objects repeat.
func intern(text string) string { return unique.Make(text).Value() }

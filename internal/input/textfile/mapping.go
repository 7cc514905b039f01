package textfile

import (
	"cmp"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Resolve returns the node that an alias stands for, and any other node, or nil, as it is.
func Resolve(node *yaml.Node) *yaml.Node {
	if node == nil {
		return nil
	}
	return cmp.Or(node.Alias, node)
}

// Entry is one key of a mapping, with its value.
type Entry struct{ Key, Value *yaml.Node }

// Entries lists the keys of a mapping from [Documents]: its own, and then those that << merges in.
// Its own keys hide merged ones, and an earlier merge hides a later one. Any other node has none.
//
// A key that one mapping sets twice is listed twice, for the caller to judge. The library's Decode
// would refuse it, though kubectl does not, and would drop the order and the lines of the keys.
func Entries(node *yaml.Node) []Entry {
	if node = Resolve(node); node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	entries := make([]Entry, 0, len(node.Content)/2)
	var merges []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		if key, value := Resolve(node.Content[i]), node.Content[i+1]; isMerge(key) {
			merges = append(merges, merged(value)...)
		} else {
			entries = append(entries, Entry{key, value})
		}
	}
	hidden, noted := sets.New[string](), 0
	for _, mapping := range merges {
		for ; noted < len(entries); noted++ {
			hidden.Insert(entries[noted].Key.Value)
		}
		for _, entry := range Entries(mapping) {
			if !hidden.Has(entry.Key.Value) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

// merged lists what the value of << names: one mapping, or several.
func merged(value *yaml.Node) []*yaml.Node {
	if list := Resolve(value); list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return []*yaml.Node{value}
}

package manifest

import (
	"math"

	"go.yaml.in/yaml/v3"

	"github.com/handover-dev/handover/internal/input/textfile"
)

// fields returns a mapping's values, with those merged in by <<. Of a key that
// is set twice the last counts, as for kubectl.
func fields(node *yaml.Node) map[string]*yaml.Node {
	entries := textfile.Entries(node)
	if entries == nil {
		return nil
	}
	all := make(map[string]*yaml.Node, len(entries))
	for _, entry := range entries {
		all[entry.Key.Value] = entry.Value
	}
	return all
}

func items(node *yaml.Node) []*yaml.Node {
	if node = textfile.Resolve(node); node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

// at follows a path of keys, and returns nil if the value is absent or null.
func at(node *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		node = fields(node)[key]
	}
	if node == nil || textfile.Resolve(node).ShortTag() == "!!null" {
		return nil
	}
	return node
}

func textAt(node *yaml.Node, path ...string) string {
	if node = textfile.Resolve(at(node, path...)); node == nil {
		return ""
	}
	return node.Value
}

// plain returns what a client would send for a node, in the untyped form that
// apimachinery takes.
func plain(node *yaml.Node) any {
	switch node = textfile.Resolve(node); node.Kind {
	case yaml.MappingNode:
		mapping := map[string]any{}
		for key, value := range fields(node) {
			mapping[key] = plain(value)
		}
		return mapping
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = plain(item)
		}
		return list
	}
	var whole int64
	var number float64
	var truth bool
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!bool" && node.Decode(&truth) == nil:
		return truth
	case tag == "!!int" && node.Decode(&whole) == nil:
		return whole
	case tag != "!!float" || node.Decode(&number) != nil || math.IsInf(number, 0) || math.IsNaN(number):
		return node.Value
	case number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		return int64(number)
	}
	return number
}

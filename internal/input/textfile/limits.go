package textfile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The limits on one file.
const (
	maxDepth = 200
	// maxAliased bounds the values that aliases expand to.
	maxAliased = 500_000
	// bytesPerValue is how much aliased text counts as one value.
	bytesPerValue = 64
)

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)

// expansion counts the aliased values of a file, over all its documents.
type expansion struct {
	name    string
	aliased int
}

func isNoMapping(node *yaml.Node) bool { return Resolve(node).Kind != yaml.MappingNode }

// check refuses a document that is too deep, expands too far, or merges what cannot be merged.
func (e *expansion) check(node *yaml.Node, depth int, aliased bool) error {
	if node.Kind == yaml.AliasNode {
		node, aliased = node.Alias, true
	}
	if aliased {
		e.aliased += 1 + len(node.Value)/bytesPerValue
	}
	switch {
	case depth > maxDepth:
		return fmt.Errorf("%s:%d: %w", e.name, node.Line, errTooDeep)
	case e.aliased > maxAliased:
		return fmt.Errorf("%s:%d: aliases expand to more than the limit of %d values", e.name, node.Line, maxAliased)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && isMerge(Resolve(node.Content[i-1])) && slices.ContainsFunc(merged(child), isNoMapping) {
			return fmt.Errorf("%s:%d: << takes keys and values, an alias of them such as *defaults, or a list of those", e.name, child.Line)
		}
		if err := e.check(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

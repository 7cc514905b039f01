package textfile

import (
	"fmt"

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

// measure refuses a document that is too deep or expands too far.
func (e *expansion) measure(node *yaml.Node, depth int, aliased bool) error {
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
	for _, child := range node.Content {
		if err := e.measure(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

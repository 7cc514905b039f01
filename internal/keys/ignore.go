package keys

import (
	"slices"
	"strings"
)

// Ignoring reads the annotation [Ignore], which is "true" or a list of causes and findings.
func Ignoring(annotation string) (everything bool, names []string) {
	names = strings.Fields(strings.ReplaceAll(annotation, ",", " "))
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "true") }), names
}

// Ignores says that the annotation silences a cause or a finding.
func Ignores(annotation, name string) bool {
	everything, names := Ignoring(annotation)
	return everything || slices.Contains(names, name)
}

package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// Owner says how to read the active slot from the Deployments' controller.
type Owner struct {
	// Resource is the controller's plural and group, as in RBAC.
	Resource string `json:"resource"`
	Active   Value  `json:"active"`
	// SlotLabel is the label of a Deployment that Active is compared with.
	// Without it, Active is the Deployment's name or the end of it.
	SlotLabel string `json:"slotLabel"`
	// KeepOut lists when the operator wants no other writer.
	KeepOut []Condition `json:"keepOut"`
	// Rolling says that the operator waits for the old slot to be empty.
	Rolling *Condition `json:"rolling"`
	// Scales says that the operator gives the active slot replicas by itself.
	Scales bool `json:"scales"`
}

// Value is a place on the owner. In each, ${KEY} stands for that label of the Deployments.
type Value struct {
	Field      string `json:"field"`
	Label      string `json:"label"`
	Annotation string `json:"annotation"`
}

// Condition tests a value, which is empty when absent. With neither Equals nor
// NotEquals it holds when the value is not empty.
type Condition struct {
	Value
	Equals    *string `json:"equals"`
	NotEquals *string `json:"notEquals"`
}

// Holds applies the test.
func (c Condition) Holds(value string) bool {
	switch {
	case c.Equals != nil:
		return value == *c.Equals
	case c.NotEquals != nil:
		return value != *c.NotEquals
	}
	return value != ""
}

var placeholder = regexp.MustCompile(`\$\{[^}]+\}`)

// Expand replaces each ${KEY} for which lookUp has a value.
func Expand(text string, lookUp func(key string) (string, bool)) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		if value, ok := lookUp(found[2 : len(found)-1]); ok {
			return value
		}
		return found
	})
}

// FieldPath parses a field such as spec.active, or any path that kubectl's JSONPath takes.
func FieldPath(field string) (*jsonpath.JSONPath, error) {
	path := jsonpath.New("field").AllowMissingKeys(true)
	return path, path.Parse("{." + strings.TrimPrefix(strings.Trim(field, "{}"), ".") + "}")
}

func (o *Owner) validate() error {
	if plural, group, _ := strings.Cut(o.Resource, "."); plural == "" || group == "" || o.Resource != strings.ToLower(o.Resource) {
		return at("resource", errors.New("give the plural and the group, as in gateways.example.com"))
	}
	if o.Active == (Value{}) {
		return errors.New("it needs `active`, with a field, a label or an annotation")
	}
	return nil
}

func (v *Value) validate() error {
	given := 0
	for _, place := range []string{v.Field, v.Label, v.Annotation} {
		if place != "" {
			given++
		}
	}
	if given != 1 {
		return errors.New("give one of field, label and annotation")
	}
	if _, err := FieldPath(placeholder.ReplaceAllString(v.Field, "x")); err != nil {
		return at("field", fmt.Errorf("not a path such as spec.active: %w", err))
	}
	return nil
}

func (c *Condition) validate() error {
	if c.Equals != nil && c.NotEquals != nil {
		return errors.New("give either equals or notEquals, not both")
	}
	return c.Value.validate()
}

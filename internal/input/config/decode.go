package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/input/textfile"
)

// decoder fills Go values from YAML nodes. The YAML libraries either lose the
// line of an error or ignore the json tags of Kubernetes types, and none names
// the nearest valid key.
type decoder struct {
	file string
	// selectors are shared by the rules that alias one, since a parsed selector is many times its text.
	selectors map[*yaml.Node]Selector
}

// keyError places a validation error at a key, or an item, of the node checked.
type keyError struct {
	key   string
	index int
	error
}

func at(key string, err error) error                 { return keyError{key, -1, err} }
func atIndex(key string, index int, err error) error { return keyError{key, index, err} }

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func (d *decoder) fail(node *yaml.Node, path string, err error) error {
	if path = strings.TrimPrefix(path, "."); path != "" {
		path += ": "
	}
	return fmt.Errorf("%s:%d: %s%w", d.file, node.Line, path, err)
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path string) error {
	if node = textfile.Resolve(node); isNull(node) {
		return nil
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if selector, ok := into.Addr().Interface().(*Selector); ok {
		return d.selector(node, selector, path)
	}
	if check, ok := into.Addr().Interface().(*Check); ok && node.Kind == yaml.ScalarNode && node.Value != "" {
		check.name = node.Value
		return nil
	}
	return d.value(node, into, path)
}

func (d *decoder) value(node *yaml.Node, into reflect.Value, path string) error {
	if parse := scalarParser(into); parse != nil {
		if node.Kind != yaml.ScalarNode {
			return d.fail(node, path, errors.New("expected a single value"))
		}
		if err := parse(node.Value); err != nil {
			return d.fail(node, path, err)
		}
		return nil
	}
	if into.Kind() == reflect.Slice {
		return d.list(node, into, path)
	}
	return d.mapping(node, into, path)
}

func scalarParser(into reflect.Value) func(string) error {
	switch target := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return func(text string) error { return target.UnmarshalText([]byte(text)) }
	case *resource.Quantity:
		return func(text string) error { return parseQuantity(text, target) }
	}
	switch into.Kind() {
	case reflect.String:
		return func(text string) error { into.SetString(text); return nil }
	case reflect.Bool:
		return func(text string) error {
			into.SetBool(strings.EqualFold(text, "true"))
			return oneOf(strings.ToLower(text), "true", "false")
		}
	case reflect.Int32:
		return func(text string) error {
			var count Count
			defer func() { into.SetInt(int64(count)) }()
			return count.UnmarshalText([]byte(text))
		}
	default:
		return nil
	}
}

// list takes a single value as a list of one.
func (d *decoder) list(node *yaml.Node, into reflect.Value, path string) error {
	items := node.Content
	switch {
	case node.Kind == yaml.ScalarNode && into.Type().Elem().Kind() == reflect.String:
		items = []*yaml.Node{node}
	case node.Kind != yaml.SequenceNode:
		return d.fail(node, path, errors.New("expected a list"))
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		if isNull(item) {
			return d.fail(item, itemPath, errors.New("the item is empty"))
		}
		if err := d.decode(item, into.Index(i), itemPath); err != nil {
			return err
		}
	}
	return nil
}

// entries refuses a key that is set twice, since one of its values would be ignored.
func (d *decoder) entries(node *yaml.Node, path string) ([]textfile.Entry, error) {
	if node.Kind != yaml.MappingNode {
		return nil, d.fail(node, path, errors.New("expected keys and values"))
	}
	entries, lines := textfile.Entries(node), map[string]int{}
	for _, e := range entries {
		if line, repeated := lines[e.Key.Value]; repeated {
			return nil, d.fail(e.Key, path, fmt.Errorf("key %s is already set on line %d", quote([]byte(e.Key.Value)), line))
		}
		lines[e.Key.Value] = e.Key.Line
	}
	return entries, nil
}

func (d *decoder) mapping(node *yaml.Node, into reflect.Value, path string) error {
	entries, err := d.entries(node, path)
	if err != nil {
		return err
	}
	if into.Kind() == reflect.Map {
		return d.dictionary(entries, into, path)
	}
	fields := fieldsOf(into.Type())
	for _, e := range entries {
		index, known := fields[e.Key.Value]
		if !known {
			valid := slices.Sorted(maps.Keys(fields))
			return d.fail(e.Key, path, fmt.Errorf("unknown key %s; %s", quote([]byte(e.Key.Value)), hint(e.Key.Value, valid)))
		}
		if err := d.decode(e.Value, into.FieldByIndex(index), path+"."+e.Key.Value); err != nil {
			return err
		}
	}
	if checked, ok := into.Addr().Interface().(interface{ validate() error }); ok {
		if err := checked.validate(); err != nil {
			return d.place(node, entries, path, err)
		}
	}
	return nil
}

func (d *decoder) place(node *yaml.Node, entries []textfile.Entry, path string, err error) error {
	var placed keyError
	if !errors.As(err, &placed) {
		return d.fail(node, path, err)
	}
	path += "." + placed.key
	if i := slices.IndexFunc(entries, func(e textfile.Entry) bool { return e.Key.Value == placed.key }); i >= 0 {
		node = entries[i].Key
		if items := entries[i].Value.Content; placed.index >= 0 && placed.index < len(items) {
			node, path = items[placed.index], fmt.Sprintf("%s[%d]", path, placed.index)
		}
	}
	return d.fail(node, path, placed.error)
}

func (d *decoder) dictionary(entries []textfile.Entry, into reflect.Value, path string) error {
	into.Set(reflect.MakeMap(into.Type()))
	for _, e := range entries {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		if err := cmp.Or(d.decode(e.Key, key, path), d.decode(e.Value, value, path+"."+e.Key.Value)); err != nil {
			return err
		}
		into.SetMapIndex(key, value)
	}
	return nil
}

func (d *decoder) selector(node *yaml.Node, into *Selector, path string) (err error) {
	switch known, seen := d.selectors[node]; {
	case seen:
		*into = known
	case node.Kind == yaml.MappingNode:
		err = d.selectorSpec(node, into, path)
	default:
		err = d.value(node, reflect.ValueOf(into).Elem(), path)
	}
	d.selectors[node] = *into
	return err
}

func (d *decoder) selectorSpec(node *yaml.Node, into *Selector, path string) error {
	var spec metav1.LabelSelector
	target := reflect.ValueOf(&spec.MatchLabels)
	for _, e := range textfile.Entries(node) {
		if textfile.Resolve(e.Value).Kind != yaml.ScalarNode {
			target = reflect.ValueOf(&spec)
		}
	}
	if err := d.mapping(node, target.Elem(), path); err != nil {
		return err
	}
	if err := into.fromSpec(spec); err != nil {
		return d.fail(node, path, err)
	}
	return nil
}

// fieldsOf maps a struct's json names to its fields, embedded ones included.
func fieldsOf(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Index
		}
	}
	return fields
}

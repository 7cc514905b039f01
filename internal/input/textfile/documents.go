package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	startsJSON = regexp.MustCompile(`^\s*(\[\s*)*\{\s*"`)
	templated  = regexp.MustCompile(`(?m)^\s*\{\{`)
)

// Documents calls each with the YAML or JSON documents of a file, until one of them
// fails. Their depth and what their aliases expand to are bounded, so each needs no care.
func Documents(name string, text []byte, each func(*yaml.Node) error) error {
	size := expansion{name: name}
	return parse(name, text, func(document *yaml.Node) error {
		if err := size.check(document, 0, false); err != nil {
			return err
		}
		return each(document)
	})
}

func parse(name string, text []byte, each func(*yaml.Node) error) error {
	var notJSON error
	if startsJSON.Match(text) || strings.HasSuffix(name, ".json") {
		var all []*yaml.Node
		if all, notJSON = jsonDocuments(name, text); notJSON == nil {
			for _, document := range all {
				if err := each(document); err != nil {
					return err
				}
			}
			return nil
		}
	}
	// What only begins as JSON may still be YAML: several of them between ---, say.
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
			return fmt.Errorf("%s: %w", name, errTooDeep)
		case err != nil && notJSON != nil:
			return notJSON
		case err != nil && templated.Match(text):
			return fmt.Errorf("%w; if this is a template, check the output of `helm template`", syntaxError(name, err))
		case err != nil:
			return fmt.Errorf("%w%s", syntaxError(name, err), pasteHint(text))
		}
		if err := each(document.Content[0]); err != nil {
			return err
		}
	}
}

// jsonReader makes YAML nodes of JSON. The YAML parser refuses some valid JSON:
// values one after another, and characters written as surrogate pairs.
type jsonReader struct {
	*json.Decoder
	text []byte
	// line is that of the byte at counted.
	line, counted int
}

func jsonDocuments(name string, text []byte) ([]*yaml.Node, error) {
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	r.UseNumber()
	var all []*yaml.Node
	for len(bytes.TrimSpace(text[r.InputOffset():])) > 0 {
		document, err := r.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: not valid JSON: %w", name, r.line, err)
		}
		all = append(all, document)
	}
	return all, nil
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	token, err := r.Token()
	offset := int(r.InputOffset())
	r.line, r.counted = r.line+bytes.Count(r.text[r.counted:offset], []byte("\n")), offset
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		return node, r.children(node, token, depth)
	case string:
		node.Tag, node.Value = "!!str", token
	case json.Number:
		node.Value = token.String()
	case bool:
		node.Value = strconv.FormatBool(token)
	default:
		node.Value = "null"
	}
	return node, nil
}

func (r *jsonReader) children(node *yaml.Node, opening json.Delim, depth int) error {
	if depth >= maxDepth {
		return errTooDeep
	}
	if node.Kind = yaml.SequenceNode; opening == '{' {
		node.Kind = yaml.MappingNode
	}
	for r.More() {
		child, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := r.Token()
	return err
}

package config

import (
	"fmt"
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/handover-dev/handover/internal/input/textfile"
)

const maxFileBytes = 4 << 20

// Load reads a config file strictly. With no path it returns the empty config.
func Load(path string) (*Config, error) {
	if path == "" {
		return &Config{}, nil
	}
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Parse reads the text of a config file. Errors begin with name and a line.
func Parse(name string, text []byte) (*Config, error) { return parse[Config](name, text) }

func parse[T Config | ProfileData | []Step](name string, text []byte) (*T, error) {
	var document *yaml.Node
	err := textfile.Documents(name, text, func(node *yaml.Node) error {
		switch {
		case isNull(node):
		case document != nil:
			return fmt.Errorf("%s:%d: a second document; put all settings in one", name, node.Line)
		default:
			document = node
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	parsed := new(T)
	if document == nil {
		return parsed, nil
	}
	d := decoder{file: name, selectors: map[*yaml.Node]Selector{}}
	if err := d.decode(document, reflect.ValueOf(parsed).Elem(), ""); err != nil {
		return nil, err
	}
	return parsed, nil
}

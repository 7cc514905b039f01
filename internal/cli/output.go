package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"sigs.k8s.io/yaml"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/explain"
	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/output/status"
)

// format is the value of -o; empty is text.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	switch value {
	case "json", "yaml":
		*f = format(value)
	case "text", "":
		*f = ""
	default:
		return errors.New("choose text, json or yaml")
	}
	return nil
}

type answer interface {
	status.List | status.History | scan.Report | explain.Explanation
}

func write[T answer](out io.Writer, output format, value T, text string) (err error) {
	encoded := []byte(text)
	if output != "" {
		encoded, err = json.MarshalIndent(value, "", "  ")
		encoded = append(escapeUnprintable(encoded), '\n')
	}
	if output == "yaml" && err == nil {
		encoded, err = yaml.JSONToYAML(encoded)
	}
	if err == nil {
		_, err = out.Write(encoded)
	}
	return err
}

// writeNext writes one of a stream of answers.
func writeNext[T answer](out io.Writer, output format, value T, text string) error {
	if output == "yaml" {
		if _, err := io.WriteString(out, "---\n"); err != nil {
			return err
		}
	}
	return write(out, output, value, text+"\n")
}

// unprintable is what JSON lets stand in a string, though a terminal acts on it or YAML refuses it.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

func escapeUnprintable(encoded []byte) []byte {
	return unprintable.ReplaceAllFunc(encoded, func(character []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(character)[0]) })
}

func outputOf(command *cobra.Command) commands.Output {
	return commands.Output{Results: command.OutOrStdout(), Remarks: command.ErrOrStderr()}
}

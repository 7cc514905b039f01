package kube

import (
	_ "embed"
	"hash/fnv"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
)

// Fingerprint is what records know a pod template by. It hashes the template's protobuf
// encoding in a fixed layout, so no update of the Kubernetes libraries changes it.
func Fingerprint(template *corev1.PodTemplateSpec) string {
	encoded, _ := template.Marshal() // generated code that cannot fail, and sorts maps
	return fingerprintOfEncoding(encoded)
}

func fingerprintOfEncoding(encoded []byte) string {
	hash := fnv.New64a()
	_, _ = hash.Write(fixedLayout["PodTemplateSpec"].append(make([]byte, 0, len(encoded)), encoded))
	return strconv.FormatUint(hash.Sum64(), 36)
}

//go:embed fingerprint_layout.txt
var layoutText string

var fixedLayout = parseLayouts(layoutText)

// layout is the fields of one message, by rising number.
type layout []layoutField

type layoutField struct {
	number protowire.Number
	// message is empty for a value that is taken as it is.
	message string
	// always says that the field is encoded even when it is empty, and then has this type.
	always   bool
	wireType protowire.Type
}

func parseLayouts(text string) map[string]layout {
	layouts := map[string]layout{}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if words[0] == "#" {
			continue
		}
		for _, word := range words[1:] {
			bare := strings.TrimRight(word, "#!")
			digits, message, _ := strings.Cut(bare, ":")
			number, _ := strconv.Atoi(digits) // a test holds the file
			field := layoutField{number: protowire.Number(number), message: message, always: bare != word, wireType: protowire.BytesType}
			if strings.HasSuffix(word, "#") {
				field.wireType = protowire.VarintType
			}
			layouts[words[0]] = append(layouts[words[0]], field)
		}
	}
	return layouts
}

// append adds a message to out, without the fields that a library has gained and with those that it has lost.
// Kubernetes encodes fields by rising number.
func (l layout) append(out, message []byte) []byte {
	for _, field := range l {
		found := false
		for len(message) > 0 {
			number, _, length := protowire.ConsumeField(message)
			if number > field.number || length < 0 {
				break
			}
			if number == field.number {
				out, found = field.append(out, message[:length]), true
			}
			message = message[length:]
		}
		if field.always && !found {
			// One zero byte is both the number 0 and the length of nothing.
			out = field.append(out, append(protowire.AppendTag(nil, field.number, field.wireType), 0))
		}
	}
	return out
}

func (f layoutField) append(out, encoded []byte) []byte {
	if f.message == "" {
		return append(out, encoded...)
	}
	_, _, tagLength := protowire.ConsumeTag(encoded)
	inner, _ := protowire.ConsumeBytes(encoded[tagLength:])
	return protowire.AppendBytes(append(out, encoded[:tagLength]...), fixedLayout[f.message].append(make([]byte, 0, len(inner)), inner))
}

package kube

import (
	"encoding/json"
	"os"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
)

// The values are those of release cc08033, which hashed its libraries' encoding as it was.
const (
	ofEmptyTemplate = "3d6fjl8k1ors5"
	ofEveryField    = "21uu8xmpdsqzr"
)

func TestStoredFingerprintsStayValid(t *testing.T) {
	text, err := os.ReadFile("testdata/every-field.json")
	var full corev1.PodTemplateSpec
	if err != nil || json.Unmarshal(text, &full) != nil {
		t.Fatalf("cannot read the template: %v", err)
	}
	for want, template := range map[string]*corev1.PodTemplateSpec{ofEmptyTemplate: {}, ofEveryField: &full} {
		if got := Fingerprint(template); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnotherLibraryGivesTheSameFingerprint(t *testing.T) {
	field := func(out []byte, number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(out, number, protowire.BytesType), value)
	}
	metadata, _ := new(corev1.PodTemplateSpec).ObjectMeta.Marshal()
	spec, _ := new(corev1.PodSpec).Marshal()
	for library, encoded := range map[string][]byte{
		"with a new field that is empty": field(field(nil, 1, metadata), 2, field(spec[:len(spec):len(spec)], 99, nil)),
		"with a new field that is set":   field(field(nil, 1, metadata), 2, field(spec[:len(spec):len(spec)], 99, []byte("on"))),
		"without the empty fields":       nil,
	} {
		if got := fingerprintOfEncoding(encoded); got != ofEmptyTemplate {
			t.Errorf("%s: got %s, want %s", library, got, ofEmptyTemplate)
		}
	}
}

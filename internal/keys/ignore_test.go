package keys

import "testing"

func TestIgnores(t *testing.T) {
	for annotation, want := range map[string]bool{
		"": false, "false": false, "CrashLoop": false,
		"ImagePull": true, "CrashLoop, ImagePull": true,
		"true": true, "True": true, " TRUE\n": true,
	} {
		if got := Ignores(annotation, "ImagePull"); got != want {
			t.Errorf("%q: got %t", annotation, got)
		}
	}
}

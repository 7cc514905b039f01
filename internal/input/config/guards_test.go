package config

import (
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/keys"
)

func TestGuards(t *testing.T) {
	c, err := Parse("f", []byte("guards: {patience: 5s, repair: StuckAtZero}"))
	if err != nil || c.Guards.Wait() != 5*time.Second || len(c.Guards.Repair) != 1 || (Guards{}).Wait() != time.Minute {
		t.Errorf("got %+v, %v", c, err)
	}
	for text, want := range map[string]string{"stuckatzero": `did you mean "StuckAtZero"`, "ReplicaFight": "has no repair"} {
		if _, err := Parse("f", []byte("guards: {repair: ["+text+"]}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	for text, valid := range map[string]bool{"true": true, "False": true, "yes": false} {
		if d := ReadAnnotations([]Annotated{{Annotations: map[string]string{keys.Repair: text}}}); (d.Problem == nil) != valid {
			t.Errorf("repair: %q gives %+v", text, d.Problem)
		}
	}
}

package steer

import (
	"testing"

	"github.com/handover-dev/handover/internal/output/text"
)

func TestAReasonCannotChangeWhatAHoldMeans(t *testing.T) {
	for reason, want := range map[string]string{
		"lunch": "lunch", "": text.NoReason, "false": `"false"`, "aborted": `"aborted"`, "restored a backup": `"restored a backup"`,
	} {
		if got := holdText(reason); got != want {
			t.Errorf("%q: got %s, want %s", reason, got, want)
		}
	}
}

package status

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// A workload that a bug has stopped is put with no slots, and the page cannot draw a null.
func TestSlotsAreAlwaysAList(t *testing.T) {
	latest := NewLatest("handover")
	latest.SetLeader(true)
	latest.Put(Workload{Namespace: "shop", Name: "web", Phase: machine.Stalled})
	text, err := json.Marshal(latest.Overview(Search{Limit: 1}, time.Time{}))
	if err != nil || !strings.Contains(string(text), `"slots":[]`) {
		t.Errorf("got %s, %v", text, err)
	}
}

package guard_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/guards/guard"
)

func atZero(t *testing.T, version int, meta ...string) []guard.Fault {
	t.Helper()
	return guard.Inspect(live(t, deployment("web", 0, fmt.Sprintf(`resourceVersion: "%d"`, version)), hpa("h", "web", meta...)))
}

func minute(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }

func TestAFaultMustLast(t *testing.T) {
	var l guard.Ledger
	faults := atZero(t, 1, repair)
	for i, step := range []struct {
		faults        []guard.Fault
		findings, new int
	}{{faults, 0, 0}, {nil, 0, 0}, {faults, 0, 0}, {faults, 1, 1}, {faults, 1, 0}, {nil, 0, 0}} {
		r := l.Review(step.faults, minute(i), time.Minute, true)
		if len(r.Findings) != step.findings || len(r.New) != step.new || len(r.Proposed) != step.new || len(r.Due) > 0 {
			t.Errorf("minute %d: %+v", i, r)
		}
		if waits := len(step.faults) > step.findings; waits != r.Wake.Equal(minute(i+1)) {
			t.Errorf("minute %d: wakes at %v", i, r.Wake)
		}
	}
	if !l.Idle() {
		t.Error("the ledger remembers a fault that is gone")
	}
}

func TestRepairsAreBounded(t *testing.T) {
	for why, outcome := range map[string]func(*guard.Ledger, guard.Fault, time.Time){
		"undone each time": func(l *guard.Ledger, f guard.Fault, now time.Time) { l.Wrote(f, now, time.Minute) },
		"refused: no":      func(l *guard.Ledger, f guard.Fault, now time.Time) { l.Refused(f, errors.New("no"), now, time.Minute) },
	} {
		var l guard.Ledger
		var tries, stops int
		var r guard.Review
		for i := range 200 {
			r = l.Review(atZero(t, i, repair), minute(i), time.Minute, false)
			for _, f := range r.Due {
				outcome(&l, f, minute(i))
				if again := l.Review(atZero(t, i, repair), minute(i), time.Minute, false); len(again.Due)+len(again.Stopped) > 0 && tries < 2 {
					t.Errorf("%s: no pause after a try", why)
				} else {
					stops += len(again.Stopped)
				}
			}
			tries, stops = tries+len(r.Due), stops+len(r.Stopped)
		}
		if tries != 3 || stops != 1 || !strings.Contains(r.Findings[0].Message, why) {
			t.Errorf("%s: %d tries, %d stops, %+v", why, tries, stops, r.Findings)
		}
		l.Review(atZero(t, 200, noRepair), minute(200), time.Minute, false)
		if r := l.Review(atZero(t, 201, repair), minute(201), time.Minute, false); len(r.Due) != 1 {
			t.Errorf("%s: off and on again gives no new try", why)
		}
	}
}

func TestAMarkThatKeepsComingBackIsLeft(t *testing.T) {
	var l guard.Ledger
	var writes int
	for i := range 10 {
		view := live(t, otel("", 2, 2, 2, marked, fmt.Sprintf(`resourceVersion: "%d"`, i))[1:]...)
		for _, f := range l.Review(guard.Inspect(view), minute(i), time.Minute, false).Due {
			l.Wrote(f, minute(i), time.Minute)
			writes++
		}
	}
	if writes != 3 {
		t.Errorf("%d writes, want 3", writes)
	}
}

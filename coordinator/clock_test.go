package coordinator

import (
	"testing"
	"testing/synctest"
	"time"
)

// A jump needs the tag failpoints, and e2e/faults has it.
func TestTimeThatPassesIsNoJump(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock()
		before, _ := c.now()
		time.Sleep(time.Hour + 1500*time.Microsecond)
		after, jumped := c.now()
		if passed := after.Sub(before); passed != time.Hour+time.Millisecond || jumped != 0 {
			t.Errorf("%s passed, with a jump of %s", passed, jumped)
		}
	})
}

// A state that differs from its stored form would be saved again at each pass.
func TestTheTimeIsAsItWillBeStored(t *testing.T) {
	now, _ := newClock().now()
	if stored := time.UnixMilli(now.UnixMilli()).UTC(); now != stored {
		t.Errorf("got %#v, want %#v", now, stored)
	}
}

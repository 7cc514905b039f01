package main

import (
	"strings"
	"testing"
)

func TestOnlyTheWorkloadsRowsAreShown(t *testing.T) {
	const frame = "NAMESPACE  WORKLOAD  PHASE  FOR  SLOTS  AUTOSCALER\n" +
		namespace + "  web  Transferring  1s  blue 6/6, green 1/7  paused\n\n" +
		"NAMESPACE  ROLLOUT  STATE  FOR  UPDATED  AVAILABLE\n" +
		namespace + "  deployment/green  rolling  1s  7/7  1/7\n"
	var out strings.Builder
	screen{out: &out}.follow(strings.NewReader(frame + frame))
	if lines := strings.Split(strings.TrimSpace(out.String()), "\n"); len(lines) != 2 || !strings.Contains(lines[1], "Transferring") {
		t.Errorf("want a heading and one row, got:\n%s", &out)
	}
}

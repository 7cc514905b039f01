package config

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/handover-dev/handover/internal/keys"
)

// An annotation that Handover writes and does not know would stop the workload's next handover.
func TestEveryAnnotationOfASlotIsKnown(t *testing.T) {
	source, err := os.ReadFile("../../keys/keys.go")
	if err != nil {
		t.Fatal(err)
	}
	elsewhere := []string{keys.Workload, keys.Slot, keys.Coordinator, keys.Drained}
	names := regexp.MustCompile(`Prefix \+ "([\w-]+)"`).FindAllStringSubmatch(string(source), -1)
	if len(names) < len(otherKeys) {
		t.Fatalf("only %d keys were found", len(names))
	}
	for _, name := range names {
		if key := keys.Prefix + name[1]; settingKeys[key] == nil && !slices.Contains(otherKeys, key) && !slices.Contains(elsewhere, key) {
			t.Errorf("%s is neither in settingKeys nor in otherKeys", key)
		}
	}
}

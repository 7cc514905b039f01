//go:build failpoints

package failpoint

import "os"

// Decide panics for the workload whose name is in the file that HANDOVER_FAIL_DECIDE names.
func Decide(workload string) {
	if name, _ := os.ReadFile(os.Getenv("HANDOVER_FAIL_DECIDE")); string(name) == workload {
		panic("an injected bug")
	}
}

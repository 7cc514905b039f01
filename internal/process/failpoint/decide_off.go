//go:build !failpoints

package failpoint

// Decide is called before each decision on a workload.
func Decide(string) {}

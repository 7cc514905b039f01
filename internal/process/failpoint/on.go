//go:build failpoints

package failpoint

import (
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

var storeWrites atomic.Int64

// StoreWrite kills the process at the call that HANDOVER_FAIL_STORE_WRITE counts to.
func StoreWrite() {
	if at, _ := strconv.ParseInt(os.Getenv("HANDOVER_FAIL_STORE_WRITE"), 10, 64); storeWrites.Add(1) == at {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

// StoreAccess hangs for as long as the file that HANDOVER_FAIL_STORE_HANG names exists.
func StoreAccess() {
	for {
		if _, err := os.Stat(os.Getenv("HANDOVER_FAIL_STORE_HANG")); err != nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// ClockSkew is the duration in the file that HANDOVER_FAIL_CLOCK names.
func ClockSkew() time.Duration {
	text, _ := os.ReadFile(os.Getenv("HANDOVER_FAIL_CLOCK"))
	skew, _ := time.ParseDuration(string(text))
	return skew
}

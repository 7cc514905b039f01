//go:build !failpoints

package failpoint

import "time"

// StoreWrite is called before and after each commit to the store.
func StoreWrite() {}

// StoreAccess is called before each use of the state folder.
func StoreAccess() {}

// ClockSkew is added to the wall clock.
func ClockSkew() time.Duration { return 0 }

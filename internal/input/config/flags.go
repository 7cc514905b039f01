package config

import "time"

// The defaults that the flags of `handover run` share with coordinator.Options.
const (
	DefaultName = "handover"
	// DefaultListen is a port that no common operator uses.
	DefaultListen        = ":9847"
	DefaultLeaseDuration = 15 * time.Second
)

// Package version says which build this is.
package version

import "runtime/debug"

// stamped is set by the linker in a release build.
var stamped string

// String is the release, else the module's version, else "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

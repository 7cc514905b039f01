package kube

import "strings"

// FieldManager is the name under which Handover writes.
const FieldManager = "handover"

// CommandManager is the field manager of what a person asks for. It differs from the
// coordinator's, which removes its own entries.
const CommandManager = FieldManager + "-cli"

// RepairManager is the name under which repairs are written.
const RepairManager = "handover-repair"

// DeclaredManager writes what the config declares. It is not FieldManager, whose
// entries are removed at the end of each handover.
const DeclaredManager = "handover-declared"

// IsOurs says whether a field manager is one of Handover's.
func IsOurs(manager string) bool {
	return manager == FieldManager || strings.HasPrefix(manager, FieldManager+"-")
}

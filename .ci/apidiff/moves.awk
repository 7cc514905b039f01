# Prints apidiff's report on a package, less the types that only moved.
# apidiff takes a move for a break, although no caller can tell.

function unmoved(type) {
	# Package fsm has an alias for each of these.
	gsub(/github\.com\/handover-dev\/handover\/fsm(\/internal\/undo)?\./, "", type)
	# No other module can name this type, under either path.
	gsub(/\/internal\/output\/status\.Latest/, "/internal/status.Board", type)
	return type
}

match($0, /: changed from /) && split(substr($0, RSTART + RLENGTH), types, " to ") == 2 && unmoved(types[1]) == unmoved(types[2]) { next }

{ sub(/^- /, ""); print "  " package ": " $0 }

package fsm

// VerbMove is that of a statement whose handover is between two Deployments that were no workload before.
const VerbMove = "move"

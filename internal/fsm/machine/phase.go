package machine

// Phase is where a workload stands.
type Phase string

// The phases. Their names appear in metrics and in the HTTP API.
const (
	Steady       Phase = "Steady"
	Pausing      Phase = "Pausing"
	Transferring Phase = "Transferring"
	Waiting      Phase = "Waiting"
	Resuming     Phase = "Resuming"
	Draining     Phase = "Draining"
	Settling     Phase = "Settling"
	RollingBack  Phase = "RollingBack"
	Held         Phase = "Held"
	Stalled      Phase = "Stalled"
	// Queued is the phase of a handover that is due, while too many others are in flight. Nothing is written meanwhile.
	Queued Phase = "Queued"
	// Protecting and Paused are those of a protection alone, which shares Steady, Settling and Stalled with a handover.
	Protecting Phase = "Protecting"
	Paused     Phase = "Paused"
)

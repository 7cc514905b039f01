package kube

// Appliers name the tools that apply the fields which a claim may change. The JSON names are a stored format.
type Appliers struct {
	Min       string `json:"min,omitempty"`
	ScaleUp   string `json:"scaleUp,omitempty"`
	ScaleDown string `json:"scaleDown,omitempty"`
}

func (a *Appliers) note(manager string, ownsMin, ownsUp, ownsDown bool) {
	for field, owns := range map[*string]bool{&a.Min: ownsMin, &a.ScaleUp: ownsUp, &a.ScaleDown: ownsDown} {
		if owns {
			*field = intern(manager)
		}
	}
}

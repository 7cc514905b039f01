package config

// Milvus narrows and tunes the Milvus profile.
type Milvus struct {
	// Selector chooses Milvus objects by their labels.
	Selector   *Selector                     `json:"selector"`
	Components map[MilvusComponent]Component `json:"components"`
}

// Component is the settings of one Milvus component.
type Component struct {
	Settings
	Autoscaler *Autoscaler `json:"autoscaler"`
}

// MilvusComponent is a component's key under spec.components.
type MilvusComponent string

// MilvusComponents lists them all.
var MilvusComponents = []MilvusComponent{
	"cdc", "dataCoord", "dataNode", "indexCoord", "indexNode", "mixCoord",
	"proxy", "queryCoord", "queryNode", "rootCoord", "standalone", "streamingNode",
}

// UnmarshalText accepts the known components.
func (c *MilvusComponent) UnmarshalText(text []byte) error {
	*c = MilvusComponent(text)
	return oneOf(*c, MilvusComponents...)
}

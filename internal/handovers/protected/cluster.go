package protected

import (
	"context"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
)

// Cluster is the driver's way to one autoscaler.
type Cluster struct {
	Client *kube.Client
	Cache  *kubecache.Cache
	Config *config.Config
	// Objects are as they were last read.
	Objects *Objects
}

// Read asks only for the autoscaler, since nothing else is written.
func (c Cluster) Read(ctx context.Context, _ bool) (obs protection.Observation, cachedPods bool, err error) {
	h, err := c.Client.Autoscaler(ctx, c.Objects.HPA)
	if err != nil || h == nil {
		return obs, false, err
	}
	name, pair := c.Objects.Name, c.Objects.Pair
	*c.Objects = Gather(c.Cache, c.Config, h)
	c.Objects.Name, c.Objects.Pair = name, pair
	return c.Objects.Describe(), false, nil
}

// Apply implements [driver.Applier].
func (c Cluster) Apply(ctx context.Context, action machine.Action) (driver.Answer, error) {
	return workload.Applier{Client: c.Client, Objects: c.writable()}.Apply(ctx, action)
}

func (c Cluster) writable() *workload.Objects {
	h := c.Objects.HPA
	return &workload.Objects{Key: workload.Key{Namespace: h.Namespace}, HPAs: []*kube.HPA{h}}
}

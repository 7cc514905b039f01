package protected

import (
	"context"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
)

// Cluster is the driver's way to one autoscaler.
type Cluster struct {
	Client *kube.Client
	Cache  *kube.Cache
	Config *config.Config
	// Objects are as they were last read.
	Objects *Objects
}

// Read asks only for the autoscaler, since nothing else is written.
func (c Cluster) Read(ctx context.Context, _ bool) (obs fsm.Protected, cachedPods bool, err error) {
	h, err := c.Client.Autoscaler(ctx, c.Objects.HPA)
	if err != nil || h == nil {
		return obs, false, err
	}
	name := c.Objects.Name
	*c.Objects = Gather(c.Cache, c.Config, h)
	c.Objects.Name = name
	return c.Objects.Describe(), false, nil
}

// Apply implements [driver.Applier].
func (c Cluster) Apply(ctx context.Context, action fsm.Action) (driver.Answer, error) {
	h := c.Objects.HPA
	// While the record is there, a thaw that a crash has cut short is finished.
	if h.Keda != nil && action.Disown {
		if err := c.Client.ThawKedasHPA(ctx, h.Namespace, h.Name); err != nil {
			return workload.AnswerOf(err), err
		}
	}
	answer, err := workload.Applier{Client: c.Client, Objects: c.writable()}.Apply(ctx, action)
	if h.Keda != nil && action.Aim != nil && err == nil {
		if err := c.Client.ThawKedasHPA(ctx, h.Namespace, h.Name); err != nil {
			return driver.Unknown, err
		}
	}
	return answer, err
}

func (c Cluster) writable() *workload.Objects {
	h := c.Objects.HPA
	return &workload.Objects{Key: workload.Key{Namespace: h.Namespace}, HPAs: []*kube.HPA{h}}
}

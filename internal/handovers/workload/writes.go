package workload

import (
	"context"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/driver"
)

// writeTimeout bounds each write.
const writeTimeout = 15 * time.Second

// Applier makes writes to a workload's objects, as they were last read.
type Applier struct {
	Client  *kube.Client
	Objects *Objects
}

// Apply implements [driver.Applier].
func (a Applier) Apply(ctx context.Context, action machine.Action) (driver.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := kubewrite.Apply(ctx, a.Client, a.Objects.Target(action.Object), action)
	return AnswerOf(err), err
}

// AnswerOf says what the API server's error means for a write.
func AnswerOf(err error) driver.Answer {
	switch {
	case err == nil:
		return driver.Accepted
	case kubewrite.Denied(err):
		return driver.Denied
	case kubewrite.Outdated(err):
		return driver.Outdated
	}
	return driver.Unknown
}

// Rescue returns the autoscalers of two slots, fresh from the API server, and the writes
// that give them back. It shares as little as it can with a pass, which may be at fault.
func Rescue(ctx context.Context, client *kube.Client, cache *kubecache.Cache, key Key, slots [2]string) (Objects, []machine.Action, error) {
	o := Objects{Key: key}
	var autoscalers []autoscaler.Autoscaler
	for _, cached := range cache.AutoscalersOf(key.Namespace, slots[:]...) {
		h, err := client.Autoscaler(ctx, cached)
		if err != nil {
			return o, nil, err
		}
		if h != nil {
			o.HPAs, autoscalers = append(o.HPAs, h), append(autoscalers, Autoscaler(h))
		}
	}
	var fuller string
	var most int32
	for _, name := range slots {
		if d := cache.Deployments.Get(key.Namespace, name); d != nil && min(d.Available, d.Replicas) > most {
			fuller, most = name, min(d.Available, d.Replicas)
		}
	}
	return o, handover.Rescue(autoscalers, fuller), nil
}

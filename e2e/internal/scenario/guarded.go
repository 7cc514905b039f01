package scenario

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Versions counts pods by their image.
type Versions = map[string]int

// Guard returns the annotations of a Deployment that has steps, unless those are empty, and is turned back if it fails.
func Guard(steps string) map[string]string {
	annotations := map[string]string{keys.OnStall: "rollback", "handover.dev/warm-up": "1s", "handover.dev/settle": "5s"}
	if steps != "" {
		annotations["handover.dev/steps"] = steps
	}
	return annotations
}

// Mix is what pods the first slot has now.
func (p *Pair) Mix() checks.Mix {
	p.s.Helper()
	mixes := p.Since(p.Mark()).Mixes()
	return mixes[len(mixes)-1]
}

// AwaitVersions waits until the first slot has just those pods, and all are ready.
func (p *Pair) AwaitVersions(want Versions) {
	p.s.Helper()
	p.s.Await(fmt.Sprint("the pods to be ", want), func() bool {
		mix := p.Mix()
		return maps.Equal(mix.Pods, want) && maps.Equal(mix.Ready, want)
	})
}

// AwaitGuarded waits until a Deployment is at rest, and its next release would be guarded from the first pod.
func (c *Coordinator) AwaitGuarded(p *Pair) status.Workload {
	c.s.Helper()
	return c.AwaitStatus(p, "to be guarded and at rest", func(w status.Workload) bool {
		d := p.Deployment(Blue)
		return w.IsGuarded() && w.Handover == nil && w.Phase == machine.Steady && d.Annotations[keys.Rollout] != "" && w.Slots[0].Generation == d.Generation
	})
}

// AwaitGate waits until a step has its pods.
func (c *Coordinator) AwaitGate(p *Pair, step int32) status.Workload {
	c.s.Helper()
	return c.AwaitStatus(p, fmt.Sprint("to wait at step ", step), func(w status.Workload) bool {
		return w.Phase == machine.Waiting && w.Handover != nil && w.Handover.StepNumber == step
	})
}

// AwaitTurnedBack waits until an image is rejected, and none of its pods is wanted any more.
func (c *Coordinator) AwaitTurnedBack(p *Pair, image string) status.Stall {
	c.s.Helper()
	return *c.AwaitStatus(p, "to turn "+image+" back", func(w status.Workload) bool {
		return w.RejectedVersion == image && w.Stall != nil && w.Stall.Reason == machine.RolledBackReason
	}).Stall
}

// Gated makes an edit that brings an image, and keeps its pods from getting ready until the rollout is held.
// Real pods take seconds, and on a busy machine these would be ready before any program could react.
func (p *Pair) Gated(image string, edit func()) {
	p.s.Helper()
	p.s.Node.SetNeverReady(p.s.Namespace, func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image == image })
	edit()
	p.s.Await("the rollout to be held", func() bool {
		d := p.Deployment(Blue)
		return d.Spec.MinReadySeconds > 0 && !d.Spec.Paused && d.Status.ObservedGeneration == d.Generation
	})
	p.s.Node.SetNeverReady(p.s.Namespace, nil)
}

// ReleaseGated is Release for an image that is to meet a gate.
func (a *App) ReleaseGated(image string) {
	a.s.Helper()
	a.Gated(image, func() { a.Release(image) })
}

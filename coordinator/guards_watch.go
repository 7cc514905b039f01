package coordinator

import (
	"cmp"
	"maps"
	"reflect"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/survey"
)

// listen lets the guards hear what the handlers hear. They are woken only by
// changes that one of them reads: statuses change all the time.
func (g *guards) listen(on kube.Handlers) kube.Handlers {
	both := on
	both.Deployment = func(old, now *kube.Deployment) {
		on.Deployment(old, now)
		g.witness.Deployment(old, now)
		if old == nil || now == nil || deploymentDiffers(old, now) {
			g.wake(cmp.Or(now, old).Namespace)
		}
	}
	both.HPA = func(old, now *kube.HPA) {
		on.HPA(old, now)
		g.witness.HPA(old, now)
		if old == nil || now == nil || hpaDiffers(old, now) {
			g.wake(cmp.Or(now, old).Namespace)
		}
	}
	both.Service = func(old, now *kube.Service) {
		on.Service(old, now)
		if old == nil || now == nil || old.Selector != now.Selector {
			g.wake(cmp.Or(now, old).Namespace)
		}
	}
	both.ScaledObject = func(old, now *kube.HPA) {
		on.ScaledObject(old, now)
		if old == nil || now == nil || old.Target() != now.Target() {
			g.wake(cmp.Or(now, old).Namespace)
		}
	}
	// An owner says whether its rollout has ended.
	both.Custom = func(resource kube.Resource, namespace, name string) {
		if on.Custom(resource, namespace, name); namespace == "" {
			g.wakeAll()
		} else {
			g.wake(namespace)
		}
	}
	return both
}

func deploymentDiffers(old, now *kube.Deployment) bool {
	// An HPA's own scaling matters only where an owner has a say in the count.
	counts := old.Replicas != now.Replicas && (old.Replicas == 0 || now.Replicas == 0 || old.Writer != now.Writer || now.Controller != nil)
	// An owner waits for its Deployments to be complete.
	settled := now.Controller != nil && survey.Complete(old) != survey.Complete(now)
	return counts || settled || old.ParkerMark != now.ParkerMark || old.UID != now.UID || old.Labels != now.Labels || old.PodLabels != now.PodLabels ||
		!maps.Equal(old.Annotations, now.Annotations) || !reflect.DeepEqual(old.Controller, now.Controller)
}

func hpaDiffers(old, now *kube.HPA) bool {
	return old.UID != now.UID || old.Activity.Stamp != now.Activity.Stamp || now.Slot() == "" && old.Activity.Report != now.Activity.Report ||
		old.Activity.Failure != now.Activity.Failure ||
		!maps.Equal(old.Annotations, now.Annotations) || !reflect.DeepEqual(old.Controller, now.Controller)
}

func (g *guards) outlineChanged(old, now *kube.Outline) {
	g.witness.Outline(old, now)
	if old != nil && now != nil {
		later := *old
		if later.Version = now.Version; reflect.DeepEqual(&later, now) {
			return
		}
	}
	g.wake(cmp.Or(now, old).Namespace)
}

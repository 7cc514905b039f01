package patrol

import (
	"cmp"
	"errors"
	"maps"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/guards/scan"
)

// Handlers wake the guards only for changes that one of them reads: statuses change all the time.
func (p *patrol) Handlers() kubecache.Handlers {
	return kubecache.Handlers{
		Deployment: func(old, now *kube.Deployment) {
			p.witness.Deployment(old, now)
			if old == nil || now == nil || deploymentDiffers(old, now) {
				p.queue.Wake(cmp.Or(now, old).Namespace)
			}
		},
		HPA: func(old, now *kube.HPA) {
			p.witness.HPA(old, now)
			if old == nil || now == nil || hpaDiffers(old, now) {
				p.queue.Wake(cmp.Or(now, old).Namespace)
			}
		},
		Rollable: func(old, now *kube.Rollable) {
			if r := cmp.Or(now, old); r.Kind != kube.JobKind.Kind && (old == nil || now == nil || old.Labels != now.Labels || !maps.Equal(old.Annotations, now.Annotations)) {
				p.queue.Wake(r.Namespace)
			}
		},
		Service: func(old, now *kube.Service) {
			if old == nil || now == nil || old.Selector != now.Selector {
				p.queue.Wake(cmp.Or(now, old).Namespace)
			}
		},
		ScaledObject: func(old, now *kube.HPA) {
			if old == nil || now == nil || old.Target() != now.Target() {
				p.queue.Wake(cmp.Or(now, old).Namespace)
			}
		},
		// An owner says whether its rollout has ended.
		Owner: func(namespace, _ string) {
			if namespace == "" {
				p.WakeAll()
			} else {
				p.queue.Wake(namespace)
			}
		},
	}
}

func deploymentDiffers(old, now *kube.Deployment) bool {
	// An HPA's own scaling matters only where an owner has a say in the count.
	counts := old.Replicas != now.Replicas && (old.Replicas == 0 || now.Replicas == 0 || old.Writer != now.Writer || now.Controller != nil)
	// An owner waits for its Deployments to be complete.
	settled := now.Controller != nil && scan.Complete(old) != scan.Complete(now)
	return counts || settled || old.ParkerMark != now.ParkerMark || old.UID != now.UID || old.Labels != now.Labels || old.PodLabels != now.PodLabels ||
		!maps.Equal(old.Annotations, now.Annotations) || !reflect.DeepEqual(old.Controller, now.Controller)
}

func hpaDiffers(old, now *kube.HPA) bool {
	return old.UID != now.UID || old.Activity.Stamp != now.Activity.Stamp || now.Slot() == "" && old.Activity.Report != now.Activity.Report ||
		old.Activity.Failure != now.Activity.Failure || old.Activity.AtMaximum != now.Activity.AtMaximum ||
		!maps.Equal(old.Annotations, now.Annotations) || !reflect.DeepEqual(old.Controller, now.Controller)
}

func (p *patrol) scaleInfoChanged(old, now *kube.ScaleInfo) {
	p.witness.ScaleInfo(old, now)
	if old != nil && now != nil {
		later := *old
		if later.Version = now.Version; reflect.DeepEqual(&later, now) {
			return
		}
	}
	p.queue.Wake(cmp.Or(now, old).Namespace)
}

func (p *patrol) kindChanged(kind schema.GroupKind, err error) {
	switch {
	case errors.Is(err, kubecache.ErrTooManyKinds):
		p.Log.Warn().Stringer("kind", kind).Msg("guards skip a kind: " + err.Error())
		return
	case apierrors.IsForbidden(err):
		p.Log.Info().Stringer("kind", kind).Msg("guards skip a kind until they may list and watch it")
	case err != nil && !errors.Is(err, kube.ErrNotServed):
		p.Log.Debug().Stringer("kind", kind).Err(err).Msg("guards cannot read a kind yet")
	}
	p.WakeAll()
}

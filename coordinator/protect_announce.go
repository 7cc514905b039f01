package coordinator

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
)

func (p *protectionPass) announcer() announcer {
	return announcer{coordinator: p.coordinator, namespace: p.key.Namespace, workload: p.objects.Name, entry: p.entry, leaveEvent: p.leaveEvent}
}

// leaveEvent takes the autoscaler.
func (p *protectionPass) leaveEvent(note machine.Note) {
	h, version := p.objects.HPA, kube.HPAResource.GroupVersion()
	if h.Keda != nil {
		version = kube.ScaledObjectResource.GroupVersion()
	}
	p.events.on(&corev1.ObjectReference{APIVersion: version.String(), Kind: string(h.Kind()), Namespace: h.Namespace, Name: h.Name, UID: types.UID(h.UID)}, note)
}

// hide takes a protection or a guarded Deployment off the status.
func (c *coordinator) hide(key workload.Key, e *entry) {
	if e.shownAs == "" {
		return
	}
	shown := workload.Key{Namespace: key.Namespace, Name: e.shownAs}
	c.latest.Remove(shown.Namespace, shown.Name)
	e.shownAs = ""
	// Another that has come to have the name may have taken the place already.
	if c.catalog.Has(shown) {
		c.enqueue(shown)
	}
	if protected.IsKey(key) {
		c.wakeGuard(shown.Namespace, shown.Name)
	} else {
		c.targetChanged(shown.Namespace, shown.Name)
	}
}

func (p *protectionPass) show() {
	if p.entry.shownAs != p.objects.Name {
		p.hide(p.key, p.entry)
	}
	report := p.objects.Report(p.obs, p.entry.state, p.now)
	report.Error, report.Would, p.entry.shownAs = p.entry.writeError, p.entry.would, report.Name
	p.announcer().show(report)
}

func (p *protectionPass) announceDryRun() {
	p.announcer().would(nil, p.decision.Actions)
	// It keeps only the template, to know a rollout when it sees one.
	next := p.decision.State
	p.entry.state = machine.State{Phase: machine.Steady, UIDs: next.UIDs, ServedTemplates: next.ServedTemplates}
	p.show()
}

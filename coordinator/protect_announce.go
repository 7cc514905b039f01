package coordinator

import (
	"slices"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/controller"
)

func (p *protection) hide() {
	if p.entry.shownAs != "" {
		p.latest.Remove(p.key.Namespace, p.entry.shownAs)
		p.entry.shownAs = ""
	}
}

func (p *protection) show() {
	if p.entry.shownAs != p.objects.Name {
		p.hide()
	}
	report := p.objects.Report(p.obs, p.entry.state, p.now)
	report.Error, report.Would, p.entry.shownAs = p.entry.writeError, p.entry.would, report.Name
	announceFindings(p.latest.Put(report), report, p.note)
}

func (p *protection) sayWhatItWould() {
	var would []string
	for _, action := range p.decision.Actions {
		would = append(would, action.String())
	}
	if !slices.Equal(would, p.entry.would) {
		for _, step := range would {
			p.log(zerolog.InfoLevel).Bool("dryRun", true).Msg("would " + step)
		}
	}
	// It keeps only the template, to know a rollout when it sees one.
	next := p.decision.State
	p.entry.would, p.entry.state = would, fsm.State{Phase: fsm.Steady, UIDs: next.UIDs, Served: next.Served}
	p.show()
}

func (p *protection) log(level zerolog.Level) *zerolog.Event {
	return p.Log.WithLevel(level).Str("namespace", p.key.Namespace).Str("workload", p.objects.Name)
}

// note logs, and leaves an Event on the autoscaler.
func (p *protection) note(note fsm.Note) {
	p.log(controller.LevelOf(note)).Str("reason", note.Reason).Msg(note.Message)
	h, version := p.objects.HPA, kube.HPAResource.GroupVersion()
	if h.Keda != nil {
		version = kube.ScaledObjectResource.GroupVersion()
	}
	if !p.DryRun {
		p.events.on(&corev1.ObjectReference{APIVersion: version.String(), Kind: string(h.Kind()), Namespace: h.Namespace, Name: h.Name, UID: types.UID(h.UID)}, note)
	}
}

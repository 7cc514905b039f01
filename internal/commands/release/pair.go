package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/output/status"
)

// pair is one consistent look at a workload, for a release or a rollback.
type pair struct {
	// Slots has the active one as From, unless a handover is underWay. One that only settles is not.
	Slots
	underWay bool
	status   status.Workload
	subject  view.Pair
	// noAnswer is why no coordinator answered, if none did. Even so one may run, unless unattended.
	noAnswer   error
	unattended bool
	// overtaken says that the replicas have moved since this command's first look, though no command may have asked for that.
	overtaken bool
	writes    *exclusive.Command

	client  *kube.Client
	cluster *view.Cluster
	out     commands.Output
	options await.Options
}

// read reads a workload's status and then its objects, so equal generations show that all are of one moment.
func (p *pair) read(ctx context.Context, filter status.Filter) (err error) {
	if p.status, p.noAnswer, err = p.look(ctx, filter); err != nil {
		return err
	}
	w := p.status
	if p.client, err = p.cluster.Client(); err != nil {
		return err
	}
	if p.subject, err = p.cluster.Pair(ctx, filter); err != nil {
		return err
	}
	if p.noAnswer != nil {
		// One that holds a Lease needs no way from here to it.
		_, err := p.cluster.Leaders(ctx)
		p.unattended = errors.Is(err, remote.ErrNoLeader) && !errors.Is(err, remote.ErrHidden) || errors.Is(p.noAnswer, remote.ErrUnwatched)
	}
	var slots [2]kube.WholeDeployment
	for i, slot := range w.Slots {
		slots[i], err = p.client.ReadWholeDeployment(ctx, w.Namespace, slot.Name)
		switch {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("its Deployment %s does not exist; create it again", slot.Name)
		case err != nil:
			return p.explain(err)
		case slots[i].Generation != slot.Generation:
			return exclusive.ErrChanged
		}
	}
	p.subject.Workload = p.subject.Under(p.writes)
	to := p.target()
	if p.underWay = to != ""; to == slots[0].Name || to == "" && w.Active == slots[1].Name {
		slices.Reverse(slots[:])
	}
	p.From, p.To = slots[0], slots[1]
	if err := p.directedElsewhere(); err != nil {
		return err
	}
	if w.Service != "" {
		service, err := p.client.Typed.CoreV1().Services(w.Namespace).Get(ctx, w.Service, metav1.GetOptions{})
		if err != nil {
			return p.explain(err)
		}
		p.Service = service.Spec.Selector
	}
	// Following reads the autoscalers, and a right that is missing has to show before the write.
	_, err = await.KnowsDeclaration(ctx, p.client, w)
	return err
}

// look returns the status of a workload that has two slots, and why no coordinator answered, if none did.
func (p *pair) look(ctx context.Context, filter status.Filter) (w status.Workload, noAnswer, err error) {
	seen, err := p.cluster.Look(ctx, filter)
	if err != nil {
		return w, nil, err
	}
	if i := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool { return len(w.Slots) == 2 }); i >= 0 {
		w = seen.Workloads[i]
		w.Findings = seen.Findings
		return w, seen.NoAnswer, nil
	}
	switch s, err := p.cluster.Pair(ctx, filter); {
	case err == nil && s.Slots[1].Name != "":
		return w, nil, errUnseen
	case len(seen.Workloads) == 0:
		return w, nil, fmt.Errorf("%w. `handover init` makes one of a Deployment", seen.Missing(filter))
	}
	return w, nil, fmt.Errorf("it has no twin; `handover init %s -n %s` gives a Deployment one", filter.Name, filter.Namespace)
}

// target is the slot of a handover that is asked for, queued or moving replicas, and otherwise empty.
func (p *pair) target() string {
	w, request := p.status, strings.Fields(p.subject.Request.Text)
	switch {
	case len(request) > 1 && request[0] == string(handover.Switch) && (request[1] != w.Active || slices.Contains(request, handover.AfterRestore)) && w.HasSlot(request[1]):
		return request[1]
	case w.Handover != nil && !w.Moved():
		return w.Handover.To
	}
	return w.Queued
}

// rejected is the fingerprint of the idle slot's rejected template, or empty.
func (p *pair) rejected() string {
	for _, slot := range p.subject.Slots {
		if r := slot.Rejection(); r != nil && slot.Name == p.To.Name {
			return r.Template
		}
	}
	return ""
}

// forecast is the coordinator's where one answers, since it alone knows its config.
func (p *pair) forecast() handover.Forecast {
	if p.status.Forecast != nil {
		return *p.status.Forecast
	}
	return p.subject.Forecast(p.To.Name)
}

func (p *pair) explain(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("nothing was written, since %w", err)
	}
	return p.client.Explain(err)
}

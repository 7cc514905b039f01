package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/declared"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	findingDeclarationIgnored  = "DeclarationIgnored"
	findingDeclarationReverted = "DeclarationReverted"
)

// declaration is what an entry remembers of its declared HPA.
type declaration struct {
	wanted *config.Autoscaler
	// tries counts the answers of each kind since wanted last changed.
	tries map[string]machine.Tries
	// made is the HPA that was just created, which the cache may still lack.
	made *kube.HPA
}

// declare works out the write that the config asks for, beside the machine's.
func (p *pass) declare() {
	p.change = nil
	state := p.decision.State
	if stall := state.Stall; stall != nil && (stall.Reason == machine.OtherCoordinator || stall.Reason == machine.NewerRecord) {
		return
	}
	in := p.objects.Declaration(p.description, state)
	memory := &p.entry.declaration
	if !reflect.DeepEqual(memory.wanted, in.Wanted) {
		memory.tries = nil
	}
	memory.wanted = in.Wanted
	plan := declared.Decide(in)
	if plan.Ignored != "" {
		p.find(findingDeclarationIgnored, plan.Ignored, plan.Cure, "")
	}
	if plan.Change == nil {
		return
	}
	if tries := memory.tries[plan.Change.Reason].At(p.now); tries.UsedUp() {
		rival := cmp.Or(plan.Change.Rival, "another writer")
		p.find(findingDeclarationReverted, fmt.Sprintf("%s keeps undoing it when Handover tries to %s", rival, plan.Change.Says),
			"declare the autoscaler in one place only: in Handover's config, or there", rival)
		p.queue.AddAfter(p.key, tries.ForgottenAt().Sub(p.now))
		return
	}
	p.change, p.decision.Forget = plan.Change, false
}

func (p *pass) find(finding, message, cure, writer string) {
	if slots := p.objects.Existing(); len(slots) > 0 {
		p.description.Findings = append(p.description.Findings, status.Finding{
			Finding: finding, Namespace: p.key.Namespace, Kind: string(machine.KindSlot), Name: slots[0].Name, Workload: p.key.Name,
			Message: message, Cure: cure, Writer: writer,
		})
	}
}

// applyDeclared makes the declared write.
func (p *pass) applyDeclared(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	change, memory := p.change, &p.entry.declaration
	switch {
	case change.Create != nil:
		if memory.made, err = kubewrite.CreateHPA(ctx, p.client, change.Create, p.objects.Names); errors.Is(err, kubewrite.ErrHasAutoscaler) {
			return nil
		}
	case change.Update != nil:
		err = kubewrite.UpdateHPA(ctx, p.client, *change.Update)
	case change.Delete != nil:
		if err = kubewrite.DeleteHPA(ctx, p.client, change.Delete); apierrors.IsNotFound(err) {
			return nil
		}
	default:
		err = kubewrite.Apply(ctx, p.client, p.objects.Target(change.Wake.Object), *change.Wake)
	}
	p.metrics.Wrote(err)
	if err != nil {
		err = fmt.Errorf("cannot %s: %w", change.Says, err)
		p.failWrite(err)
		return err
	}
	if memory.tries == nil {
		memory.tries = map[string]machine.Tries{}
	}
	// The first write of a kind answers nobody.
	tries := machine.Tries{Last: p.now}
	if before := memory.tries[change.Reason].At(p.now); !before.Last.IsZero() {
		tries = before.OneMore(p.now)
	}
	memory.tries[change.Reason] = tries
	p.entry.writeError = ""
	p.announcer().note(machine.Note{Reason: change.Reason, Message: "As the config declares: " + change.Says})
	return nil
}

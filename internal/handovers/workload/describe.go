package workload

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Description is a workload as the machine and its users see it.
type Description struct {
	handover.Observation
	Source   Source
	Findings []status.Finding

	autoscaler *config.Autoscaler
	steps      []config.Step
	// dormant says that the operator has let go of the workload for now only.
	dormant bool
}

// Describe is pure. The caller fills in what only it knows: the fields
// Coordinator, Adopt, AfterGap and WriteError.
func (o Objects) Describe() Description {
	d := Description{Observation: handover.Observation{Namespace: o.Key.Namespace, Workload: o.Key.Name, ReadError: o.readError}}
	first, claim := o.claim()
	d.Source = cmp.Or(claim.source, FromRecord)
	d.Released = first == nil || slices.ContainsFunc(o.Existing(), func(slot *kube.Deployment) bool {
		other, ok := o.rules.classify(slot)
		return !ok || other.key != o.Key
	})
	var annotated []config.Annotated
	for i, slot := range o.Slots {
		d.Slots[i] = o.slot(i)
		if slot != nil {
			annotated = append(annotated, config.Annotated{Kind: string(machine.KindSlot), Name: slot.Name, Annotations: slot.Annotations})
			d.readMail(d.Slots[i].Object, slot.Annotations)
		}
	}
	for _, h := range o.HPAs {
		d.Autoscalers = append(d.Autoscalers, Autoscaler(h))
		annotated = append(annotated, config.Annotated{Kind: string(h.Kind()), Name: h.Name, Annotations: h.Annotations})
		d.readMail(h.Object(h.Kind()), h.Annotations)
	}
	declared := config.ReadAnnotations(annotated)
	d.Named = declared.Active
	var statements []string
	for _, object := range annotated {
		statements = append(statements, object.Annotations[keys.By])
	}
	d.Statements = record.ReadStatements(statements...)

	base, below := config.Builtin, o.rules.config.Defaults
	if claim.rule != nil {
		below, d.autoscaler = claim.rule.Over(below), claim.rule.Autoscaler
	}
	var ownerProblem string
	if op := claim.operatorOf(first); op != nil {
		ownerProblem = o.describeOwner(&d, first, op)
	}
	if claim.source == FromMilvus {
		base, below = milvusProfile.Base(), o.describeMilvus(&d, first).Over(below)
	}
	settings := declared.Settings.Over(below)
	if d.Owner == nil && settings.MaxSurge == nil && settings.MaxUnavailable == nil {
		base.MaxSurge, base.MaxUnavailable = o.room(base)
	}
	base.Probation = o.rules.config.Guards.Wait()
	d.KeepIdleEmpty = o.madeByInit() && !slices.ContainsFunc(o.Slots[:], func(slot *kube.Deployment) bool {
		return keys.Ignores(slot.Annotations[keys.Ignore], findingIdleSlotRunning)
	})
	if first != nil && !d.Released {
		o.check(&d, first, declared, settings)
		if ownerProblem != "" {
			o.unfit(&d, status.Finding{Kind: string(machine.KindSlot), Name: first.Name, Message: ownerProblem, Cure: "correct the owner, or `owner` in the rule; no handover starts until then"})
		}
	}
	d.NameUnclear = d.Named == "" && (d.Owner != nil || slices.ContainsFunc(annotated, func(a config.Annotated) bool { return a.Annotations[keys.Active] != "" }))
	if settings.Check() != nil {
		settings = below
	}
	var stepsErr error
	if settings.Steps, base.StepsMark, stepsErr = o.rules.config.WithOwnSteps(settings.Steps, declared); stepsErr != nil && first != nil && !o.rules.config.Guessed {
		o.unfit(&d, status.Finding{Kind: string(machine.KindSlot), Name: first.Name, Message: stepsErr.Error(), Cure: "correct the annotation, or add the check to the config; no handover starts until then"})
	}
	d.Settings, d.steps = settings.Resolve(base), settings.Steps
	if settings.ProgressDeadline == nil {
		d.Settings.Patience = max(time.Second, o.rules.config.Guards.Wait())
	}
	if claim.rule != nil && o.serviceName != "" && o.Names[1] != "" {
		// Each slot carries the whole load alone.
		d.Traffic, d.Settings.MaxSurge, d.Settings.MaxUnavailable = o.traffic(), machine.Amount{Value: 100, Percent: true}, machine.Amount{}
		if delay := claim.rule.ServiceDelay; delay != nil {
			d.Settings.ServiceDelay = time.Duration(*delay)
		}
	}
	return d
}

func (d *Description) readMail(object machine.Object, annotations map[string]string) {
	if text, held := annotations[keys.Hold]; held && text != "false" && !strings.HasPrefix(d.Hold, record.HoldByRestore) {
		d.Hold, d.HoldOn = plaintext.Clip(cmp.Or(text, "true")), object
	}
	if text := annotations[keys.Request]; text != "" && d.Request.Text == "" {
		d.Request = handover.Request{On: object, Text: plaintext.Clip(text)}
	}
}

func (o Objects) slot(i int) handover.Slot {
	d := o.Slots[i]
	if d == nil {
		return handover.Slot{Object: machine.Object{Kind: machine.KindSlot, Name: o.Names[i]}, Missing: true}
	}
	slot := handover.Slot{
		Object: d.Object(machine.KindSlot), Paused: d.Paused, Spec: d.Replicas,
		Observed: d.Observed, Lagging: o.lagging[i], Replicas: d.Current, Updated: d.Updated, Ready: d.Ready, Available: d.Available, Pods: d.Current,
		Refusal: d.Refusal, Images: d.Images, Template: d.Template,
		Writer: d.Writer, ViaScale: d.ViaScale, Ours: d.Ours, Record: d.Annotations[keys.Undo],
		Rejected: d.Annotations[keys.Rejected], History: d.Annotations[keys.History], UpdateSurge: d.Strategy.MaxSurge,
	}
	if twin := o.Slots[1-i]; twin != nil && len(o.HPAs) > 0 {
		selector, err := labels.Parse(d.Selector)
		slot.SelectsTwin = err == nil && selector.Matches(twin.PodLabels)
	}
	if pods := o.pods[i]; pods != nil {
		slot.Pods, slot.Terminating = pods.All, pods.Terminating
	}
	if len(o.services[i]) > 0 {
		slot.Service = o.services[i][0].Name
	}
	if d.Observed {
		slot.Release = o.release(i)
	}
	return slot
}

// release describes the newest ReplicaSet of a slot that exists. Until the slot is observed, that may be of an earlier template.
func (o Objects) release(i int) handover.Release {
	for _, r := range o.releases[i] {
		if r.Revision == o.Slots[i].Revision {
			return handover.Release{Created: r.Created, Revision: r.Revision, HasRun: r.Scaled, Reused: r.Reused}
		}
	}
	return handover.Release{}
}

// TroubleOf puts the first problem of a rollout in the machine's terms.
func TroubleOf(p status.Problem) machine.Trouble {
	return machine.Trouble{Cause: p.Cause, Message: p.Message, Next: cmp.Or(p.Look, p.Next), Hard: p.Hard, Since: p.Since}
}

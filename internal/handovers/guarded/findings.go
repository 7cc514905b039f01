package guarded

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Findings say what is wrong with the settings, and what keeps a rollout from being guarded as they ask. Quota is from [Cluster.Quota].
func (o Objects) Findings(quota string) (findings []status.Finding) {
	d := o.Deployment
	settings, _, err := o.settings()
	finding := status.Finding{Finding: string(machine.InvalidSettings), Namespace: d.Namespace, Workload: o.Name, Kind: kube.DeploymentKind.Kind, Name: d.Name}
	if p := o.declared.Problem; p != nil || err != nil {
		f := finding
		if f.Cure = "correct the annotation; until then its default holds"; err != nil || o.declared.BadSteps {
			f.Cure = "correct the annotation; until then each release waits for an approval at its first pod"
		}
		if p != nil {
			f.Kind, f.Name, f.Message = p.Kind, p.Name, p.Message
		} else {
			f.Message = err.Error()
		}
		findings = append(findings, f)
	}
	if finding.Finding = workload.FindingNotGuarded; o.Wanted && !keys.Ignores(d.Annotations[keys.Ignore], finding.Finding) {
		if finding.Message, finding.Cure = o.gap(settings, quota); finding.Message != "" {
			findings = append(findings, finding)
		}
	}
	return findings
}

// gap returns the worst one, or nothing.
func (o Objects) gap(settings machine.Settings, quota string) (message, cure string) {
	d, s, r, user := o.Deployment, o.steering(), o.Record(), o.userLevers()
	var first steps.Step
	if len(settings.Steps) > 0 {
		first = settings.Steps[0]
	}
	n := max(1, d.Replicas)
	tooWide := func(surge, unavailable bool) bool {
		return surge && canary.Surge(user, n) > (steps.Run{Steps: settings.Steps}).Share(n) || unavailable && user.MaxUnavailable != "0" && user.MaxUnavailable != "0%"
	}
	stated := fmt.Sprintf("take rollingUpdate out of its manifest, or state maxSurge: %d%% and maxUnavailable: 0 there", first.Percent)
	switch hasSteps, fields := first.Percent > 0, canary.GivenUp(r.Reverts); {
	case d.Strategy.Recreate:
		return d.Name + " has the strategy Recreate, which ends all old pods first, so it gets no steps and no rollback", "use the strategy RollingUpdate, or remove its steps and on-stall"
	case fields != "":
		return fmt.Sprintf("%s keeps undoing Handover's changes to %s, so its releases are not guarded", r.Reverts.By, d.Name),
			fmt.Sprintf("make it ignore %s, and then run `handover continue deployment/%s -n %s`", fields, d.Name, d.Namespace)
	case d.Controller != nil:
		return fmt.Sprintf("%s %s controls %s, and may undo a hold or a pause at the moment when it is needed", d.Controller.Kind, d.Controller.Name, d.Name),
			fmt.Sprintf("if it leaves the strategy, minReadySeconds and paused alone, run `kubectl annotate deployment/%s -n %s %s=%s`", d.Name, d.Namespace, keys.Ignore, workload.FindingNotGuarded)
	case hasSteps && quota != "":
		return quota + ", so a release would stall there", "raise the quota, or make the steps smaller"
	case hasSteps && d.Strategy.OnePerNode && (canary.Surge(user, n) == 0 || user.MaxUnavailable != "25%" && canary.Unavailable(user, n) > 0):
		return "two pods of " + d.Name + " cannot share a node and its strategy ends old pods first, so the extra pods of a step may find no node", "keep spare nodes and set maxUnavailable: 0, or remove its steps"
	case hasSteps && tooWide(s.StatesSurge, s.StatesUnavailable):
		return fmt.Sprintf("%s sets the strategy of %s together with each template, so more pods than the first step has may start, and old ones end, before Handover corrects that", s.StatedBy, d.Name), stated
	case hasSteps && s.HoldStatedBy != "":
		return fmt.Sprintf("%s sets minReadySeconds or progressDeadlineSeconds of %s, by which a gate is held. An apply at a gate lets some more pods through, or is refused", s.HoldStatedBy, d.Name),
			"take both out of its manifest; the annotation " + keys.ProgressDeadline + " sets Handover's deadline"
	case hasSteps && r.Reverts.By != "" && tooWide(true, true):
		return fmt.Sprintf("%s has put back fields that Handover set on %s. If it does so with a new template, more pods than the first step has may start, and old ones end, before Handover corrects that", r.Reverts.By, d.Name), stated
	case settings.RollBackOnStall && s.NoHistory:
		return d.Name + " has a revisionHistoryLimit of 0, so there is nothing to go back to once its last old pod has gone", "raise that limit"
	}
	return "", ""
}

// ExtraPods is how many the last step needs beside the old ones.
func (o Objects) ExtraPods() int32 {
	settings, _, _ := o.settings()
	if !o.Wanted || len(settings.Steps) == 0 {
		return 0
	}
	return steps.Run{Steps: settings.Steps, Passed: int32(len(settings.Steps) - 1)}.Share(o.Deployment.Replicas)
}

// Quota names one that has no room for the extra pods, or is empty. So it is if the quotas cannot be read, or while a release uses that room.
func (c Cluster) Quota(ctx context.Context) string {
	d, extra := c.Objects.Deployment, c.Objects.ExtraPods()
	if extra == 0 || d.Current > d.Replicas {
		return ""
	}
	quotas, err := c.Client.Typed.CoreV1().ResourceQuotas(d.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil || len(quotas.Items) == 0 {
		return ""
	}
	whole, err := c.Client.Typed.AppsV1().Deployments(d.Namespace).Get(ctx, d.Name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return shortfall(quotas.Items, kube.QuotaCharges(&whole.Spec.Template), extra)
}

func shortfall(quotas []corev1.ResourceQuota, onePod corev1.ResourceList, pods int32) string {
	for _, q := range quotas {
		for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
			needed, free := onePod[name].DeepCopy(), q.Spec.Hard[name].DeepCopy()
			needed.Mul(int64(pods))
			if free.Sub(q.Status.Used[name]); len(q.Spec.Scopes) == 0 && q.Spec.ScopeSelector == nil && needed.Sign() > 0 && needed.Cmp(free) > 0 {
				return fmt.Sprintf("the quota %s has no room for the %d extra pods of the last step: %s needs %s more, and %s is free", q.Name, pods, name, &needed, &free)
			}
		}
	}
	return ""
}

// OfOtherKind is the finding on an object that is no Deployment and asks for a guarded rollout, if it does.
func OfOtherKind(namespace, kind, name string, annotations map[string]string, rule *config.Rule) []status.Finding {
	if !Asks(annotations) && !rule.Guards() {
		return nil
	}
	return []status.Finding{{
		Finding: workload.FindingNotGuarded, Namespace: namespace, Kind: kind, Name: name,
		Message: fmt.Sprintf("%s %s gets no steps and no rollback, since only a Deployment can be guarded", kind, name), Cure: "remove its steps and on-stall",
	}}
}

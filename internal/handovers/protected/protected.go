// Package protected describes to [protection.Decide] an autoscaler that is protected, or paused by hand.
package protected

import (
	"cmp"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
)

// keyPrefix has characters that no workload's name has.
const keyPrefix = "protection of "

// KeyOf names an autoscaler in the work queue and in the store.
func KeyOf(h *kube.HPA) workload.Key {
	return workload.Key{Namespace: h.Namespace, Name: keyPrefix + string(h.Kind()) + " " + h.Name}
}

// IsKey tells such a key from a workload's.
func IsKey(key workload.Key) bool { return strings.HasPrefix(key.Name, keyPrefix) }

// Find returns the autoscaler of a key, or nil.
func Find(cache *kubecache.Cache, key workload.Key) *kube.HPA {
	kind, name, _ := strings.Cut(strings.TrimPrefix(key.Name, keyPrefix), " ")
	if machine.Kind(kind) == machine.KindScaledObject {
		return cache.ScaledObjects.Get(key.Namespace, name)
	}
	if h := cache.HPAs.Get(key.Namespace, name); h != nil && !cache.IsKedas(h) {
		return h
	}
	return nil
}

// IsHeld says that an autoscaler carries a freeze, or a pause by hand.
func IsHeld(h *kube.HPA) bool {
	return h.Annotations[keys.Freeze] != "" || h.Annotations[keys.ManualPause] != "" || h.Annotations[keys.Undo] != "" && workload.Autoscaler(h).HeldBesideHandover()
}

// MayConcern is a cheap test that passes all that [Objects.Concerned] does.
func MayConcern(cache *kubecache.Cache, cfg *config.Config, h *kube.HPA) bool {
	if len(h.Annotations) > 0 || cfg.ProtectsByRule() {
		return true
	}
	target := cache.TargetOf(h)
	return target != nil && (len(target.Annotations) > 0 || originalOf(cache, target) != nil)
}

// originalOf returns the Deployment that `handover init` made a twin of, whose settings count for both, or nil.
func originalOf(cache *kubecache.Cache, twin *kube.Rollable) *kube.Deployment {
	name := twin.Labels.Get(keys.Workload)
	if twin.Kind != kube.DeploymentKind.Kind || name == "" || name == twin.Name {
		return nil
	}
	if d := cache.Deployments.Get(twin.Namespace, name); d != nil && d.Labels.Get(keys.Workload) == name {
		return d
	}
	return nil
}

// Objects are an autoscaler and its target.
type Objects struct {
	HPA *kube.HPA
	// Target is nil if it does not exist, or is neither a Deployment nor a StatefulSet.
	Target *kube.Rollable
	// Name is what status calls them: the target's, unless something else has that.
	Name string
	// Pair names the workload in whose row it is shown, if its target is a slot or is guarded.
	Pair string

	rule     *config.Rule
	declared config.Declared
	config   *config.Config
}

// Gather finds the target and the settings of an autoscaler.
func Gather(cache *kubecache.Cache, cfg *config.Config, h *kube.HPA) Objects {
	o := Objects{HPA: h, Target: cache.TargetOf(h), Name: cmp.Or(h.Slot(), h.Target().Name), config: cfg}
	annotated := []config.Annotated{{Kind: string(h.Kind()), Name: h.Name, Annotations: h.Annotations}}
	if t := o.Target; t != nil {
		o.rule = cfg.ProtectionOf(t.Namespace, t.Name, t.Labels)
		annotated = append(annotated, config.Annotated{Kind: t.Kind, Name: t.Name, Annotations: t.Annotations})
		if d := originalOf(cache, t); d != nil {
			annotated = append(annotated, config.Annotated{Kind: t.Kind, Name: d.Name, Annotations: d.Annotations})
		}
	}
	if h.Slot() == "" && cache.Deployments.Get(h.Namespace, o.Name) != nil {
		o.qualifyName()
	}
	o.declared = config.ReadAnnotations(annotated)
	return o
}

// Among sets what the catalog's workloads mean for it.
func (o *Objects) Among(catalog *workload.Catalog) {
	if catalog.Has(workload.Key{Namespace: o.HPA.Namespace, Name: o.Name}) {
		o.qualifyName()
	}
	if pairs := catalog.KeysOf(o.HPA.Namespace, o.HPA.Slot()); len(pairs) > 0 {
		o.Pair = pairs[0].Name
	} else if t := o.Target; t != nil && t.Kind == kube.DeploymentKind.Kind && t.Annotations[keys.Rollout] != "" {
		// It is shown in the row of the guarded Deployment, which has its name.
		o.Pair, o.Name = o.Name, o.HPA.Object(o.HPA.Kind()).Argument()
		o.Name = strings.Replace(o.Name, "/", ".", 1)
	}
}

// qualifyName tells it from a namesake.
func (o *Objects) qualifyName() {
	o.Name = strings.ToLower(o.HPA.Target().Kind) + "." + cmp.Or(o.HPA.Slot(), o.HPA.Target().Name)
}

// Protect says that its user wants rollouts protected. An annotation beats a rule, and a guarded rollout is protected too.
func (o Objects) Protect() bool {
	if o.declared.Protect != nil {
		return *o.declared.Protect && o.Target != nil
	}
	return o.rule != nil || o.Target != nil && (o.Target.Annotations[keys.Rollout] != "" || o.Target.Kind != kube.DeploymentKind.Kind && guarded.Asks(o.Target.Annotations))
}

// Concerned says that the machine has anything to do with it.
func (o Objects) Concerned() bool {
	misspelt := o.declared.Problem != nil && o.declared.Problem.Key == keys.Protect
	return o.Protect() || IsHeld(o.HPA) || misspelt
}

// Describe is pure. The caller adds what only it knows.
func (o Objects) Describe() protection.Observation {
	settings := o.config.Defaults
	if o.rule != nil {
		settings = o.rule.Over(settings)
	}
	settings = o.declared.Settings.Over(settings)
	base := config.Builtin
	if settings.ProgressDeadline == nil {
		base.Patience = max(time.Second, o.config.Guards.Wait())
	}
	obs := protection.Observation{
		Namespace: o.HPA.Namespace, Name: o.Name, Autoscaler: new(workload.Autoscaler(o.HPA)), Protect: o.Protect(), Settings: settings.Resolve(base),
	}
	if t := o.Target; t != nil && !t.Deleting {
		// Its user decides when a paused Deployment goes on, or the pods of OnDelete.
		old := t.Current - t.Updated
		// A gate may take days, so the autoscaler is given back once the step's pods have warmed up.
		guard, _ := record.ParseRollout(t.Annotations[keys.Rollout]) // with none, nothing stands still
		obs.Target = protection.Target{
			Kind: strings.ToLower(t.Kind), Name: t.Name, UID: t.UID, Template: t.Template, Observed: t.Observed,
			Replacing: old > t.Kept && !t.Paused && !guard.StandsStill(t.Template), Waiting: t.Paused || t.Kept >= t.Replicas,
			Spec: t.Replicas, Updated: t.Updated, Old: old, Ready: t.Available,
		}
	}
	return obs
}

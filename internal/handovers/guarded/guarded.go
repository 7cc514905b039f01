// Package guarded describes to [canary.Decide] an ordinary Deployment whose rollouts are to have steps or a rollback.
package guarded

import (
	"math"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
)

// keyPrefix has characters that no workload's name has.
const keyPrefix = "rollout of Deployment "

// KeyOf names a Deployment in the work queue and in the store.
func KeyOf(namespace, name string) workload.Key {
	return workload.Key{Namespace: namespace, Name: keyPrefix + name}
}

// NameIn is the reverse of KeyOf. It says whether the key is such a one.
func NameIn(key workload.Key) (string, bool) { return strings.CutPrefix(key.Name, keyPrefix) }

// Objects are a Deployment, and what says how to guard it.
type Objects struct {
	Deployment *kube.Deployment
	HPAs       []*kube.HPA
	// Name is what status calls it: its own, unless a pair has that.
	Name string
	// Wanted says that an annotation or a rule asks for it, and that it is no slot of a pair.
	Wanted bool

	// whole and sets are nil until the API server has been read.
	whole    *appsv1.Deployment
	sets     []canary.ReplicaSet
	rule     *config.Rule
	declared config.Declared
	config   *config.Config
}

// Gather finds the settings of a Deployment.
func Gather(cache *kubecache.Cache, catalog *workload.Catalog, d *kube.Deployment) Objects {
	cfg := catalog.Config()
	o := Objects{Deployment: d, HPAs: cache.AutoscalersOf(d.Namespace, d.Name), Name: d.Name, config: cfg, rule: cfg.ProtectionOf(d.Namespace, d.Name, d.Labels)}
	if catalog.Has(workload.Key{Namespace: d.Namespace, Name: d.Name}) {
		o.Name = "deployment." + d.Name
	} else if at := slices.IndexFunc(cfg.Workloads, func(r config.Rule) bool { return r.GuardsByName(d.Namespace, d.Name) }); at >= 0 && !o.rule.Guards() {
		o.rule = &cfg.Workloads[at]
	}
	annotated := []config.Annotated{{Kind: kube.DeploymentKind.Kind, Name: d.Name, Annotations: d.Annotations}}
	for _, h := range o.HPAs {
		annotated = append(annotated, config.Annotated{Kind: string(h.Kind()), Name: h.Name, Annotations: h.Annotations})
	}
	if len(catalog.KeysOf(d.Namespace, d.Name)) > 0 || d.Labels.Has(keys.Workload) {
		return o
	}
	o.declared = config.ReadAnnotations(annotated)
	o.Wanted = o.rule.Guards() || slices.ContainsFunc(annotated, func(a config.Annotated) bool { return Asks(a.Annotations) })
	return o
}

// Asks says that an object's annotations ask for a guarded rollout.
func Asks(annotations map[string]string) bool {
	_, steps := annotations[keys.Steps]
	_, onStall := annotations[keys.OnStall]
	return steps || onStall
}

// Concerned says that the machine has anything to do with it.
func (o Objects) Concerned() bool {
	p := o.declared.Problem
	return o.Wanted || o.Deployment.Annotations[keys.Rollout] != "" || p != nil && (p.Key == keys.Steps || p.Key == keys.OnStall)
}

// settings also returns the steps with their queries, and what is wrong with those.
func (o Objects) settings() (machine.Settings, []config.Step, error) {
	layers := o.config.Defaults
	if o.rule != nil {
		layers = o.rule.Over(layers)
	}
	layers, base := o.declared.Settings.Over(layers), config.Builtin
	if base.Probation = o.config.Guards.Wait(); layers.ProgressDeadline == nil {
		base.Patience = max(time.Second, base.Probation)
		// The Deployment's own counts if it is the longer one. Kubernetes spells "none" as the greatest value.
		if own := o.userLevers().Deadline; own < math.MaxInt32 {
			base.ProgressDeadline = max(base.ProgressDeadline, time.Duration(own)*time.Second)
		}
	}
	var err error
	if layers.Steps, base.StepsMark, err = o.config.WithOwnSteps(layers.Steps, o.declared); o.config.Guessed && !o.declared.BadSteps && err != nil {
		// Only the coordinator's config has the checks.
		layers.Steps, err = o.declared.Steps, nil
	}
	return layers.Resolve(base), layers.Steps, err
}

// Record is the one that the Deployment has, or the zero value.
func (o Objects) Record() record.Rollout {
	r, _ := record.ParseRollout(o.Deployment.Annotations[keys.Rollout]) // one that cannot be read says nothing
	return r
}

func (o Objects) userLevers() record.Levers {
	if r := o.Record(); r.Serial != 0 {
		return r.User
	}
	return o.steering().Levers
}

func (o Objects) steering() kube.Steering {
	if s := o.Deployment.Steering; s != nil {
		return *s
	}
	return kube.Steering{}
}

// Describe is pure. The caller adds what only it knows. Unless the objects are from [Cluster.Read], it is fit only for what is [canary.AtRest].
func (o Objects) Describe() canary.Observation {
	d, s := o.Deployment, o.steering()
	obs := canary.Observation{Namespace: d.Namespace, Workload: o.Name, Sets: o.sets, Wanted: o.Wanted, Statements: record.ReadStatements(d.Annotations[keys.By])}
	obs.Settings, _, _ = o.settings()
	if d.Pace.Deleting {
		return obs
	}
	obs.Deployment = &canary.Deployment{
		Object: d.Object(machine.KindSlot), Generation: d.Generation, Revision: record.Revision{Template: d.Template}, Replicas: d.Replicas, Observed: d.Observed,
		Levers: s.Levers, Writer: s.Writer, StatesStrategy: s.ServerSide && s.StatesSurge && s.StatesUnavailable, BlocksApply: s.BlocksApply, Annotations: d.Annotations,
	}
	if o.whole != nil {
		obs.Deployment.Revision = kube.RevisionOf(&o.whole.Spec.Template)
	}
	return obs
}

// Check returns the query that a decision asks for. In it, new and old are the names of the two ReplicaSets.
func (o Objects) Check(d canary.Decision) (config.Prometheus, config.Check, bool) {
	_, steps, _ := o.settings()
	if d.Check == nil || o.config.Prometheus == nil || int(d.Check.Step) >= len(steps) || steps[d.Check.Step].Check == nil {
		return config.Prometheus{}, config.Check{}, false
	}
	return *o.config.Prometheus, steps[d.Check.Step].Check.About(o.Deployment.Namespace, o.Deployment.Name, d.New, d.Old), true
}

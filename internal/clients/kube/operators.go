package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

const (
	knativeGroup = "operator.knative.dev"
	kthenaGroup  = "workload.serving.volcano.sh"
)

// The kinds of the operators that guards know.
var (
	KnativeServing  = schema.GroupKind{Group: knativeGroup, Kind: "KnativeServing"}
	KnativeEventing = schema.GroupKind{Group: knativeGroup, Kind: "KnativeEventing"}
	KthenaPolicy    = schema.GroupKind{Group: kthenaGroup, Kind: "AutoscalingPolicy"}
	KthenaBinding   = schema.GroupKind{Group: kthenaGroup, Kind: "AutoscalingPolicyBinding"}
	KthenaServing   = schema.GroupKind{Group: kthenaGroup, Kind: "ModelServing"}
	Collector       = schema.GroupKind{Group: "opentelemetry.io", Kind: "OpenTelemetryCollector"}
	ScaledObject    = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
)

// Operator holds the fields that only one operator's objects have.
type Operator struct {
	// Overrides are Knative's.
	Overrides []Override
	// Scaled are the targets of a Kthena policy or binding.
	Scaled []Scaled
	// Roles are the replicas of a ModelServing's roles.
	Roles map[string]int32
	// Target is what an object of one of the Parkers names.
	Target *Ref
}

// Override asks for a number of replicas of one workload.
type Override struct {
	// Field is the list that it is in.
	Field, Name string
	Replicas    int32
}

// Scaled is a ModelServing, or one role of it, as Kthena's autoscaler is told to scale it.
type Scaled struct {
	// Path is that of the mapping with minReplicas.
	Path                           []string
	Kind, Namespace, Serving, Role string
	Min, Cost                      int32
	// Outside says that a metric comes from somewhere else than its pods.
	Outside bool
	// Together says that it serves only when the other roles run too.
	Together bool
}

func operatorOf(kind schema.GroupKind, spec nested) *Operator {
	switch kind {
	case KnativeServing, KnativeEventing:
		return &Operator{Overrides: overridesOf(spec)}
	case KthenaPolicy, KthenaBinding:
		return &Operator{Scaled: scaledOf(spec)}
	case KthenaServing:
		roles := map[string]int32{}
		for _, role := range mapsAt(spec, "template", "roles") {
			roles[textAt(role, "name")] = ptr.Deref(countAt(role, "replicas"), 1)
		}
		return &Operator{Roles: roles}
	}
	for _, parker := range Parkers {
		if parker.Kind == kind && parker.Reference != "" {
			return &Operator{Target: targetOf(mapAt(spec, parker.Reference))}
		}
	}
	return nil
}

func targetOf(reference nested) *Ref {
	target := Ref{cmp.Or(textAt(reference, "apiVersion"), "apps/v1"), cmp.Or(textAt(reference, "kind"), DeploymentKind.Kind), textAt(reference, "name")}
	// KubeElasti also takes the names of these resources.
	switch target.Kind {
	case "deployments":
		target.Kind = DeploymentKind.Kind
	case "rollouts":
		target.Kind = "Rollout"
	}
	return &target
}

func overridesOf(spec nested) []Override {
	var overrides []Override
	for _, field := range []string{"workloads", "deployments"} {
		for _, item := range mapsAt(spec, field) {
			if replicas := countAt(item, "replicas"); replicas != nil {
				overrides = append(overrides, Override{field, textAt(item, "name"), *replicas})
			}
		}
	}
	return overrides
}

func scaledOf(spec nested) []Scaled {
	var all []Scaled
	add := func(bounds, target, ref nested, role string, path ...string) {
		s := Scaled{
			Path: append([]string{"spec"}, path...), Kind: cmp.Or(textAt(ref, "kind"), KthenaServing.Kind), Namespace: textAt(ref, "namespace"), Serving: textAt(ref, "name"),
			Role: role, Min: ptr.Deref(countAt(bounds, "minReplicas"), 0), Cost: ptr.Deref(countAt(bounds, "cost"), 0), Together: path[0] == "disaggregatedTarget",
		}
		sources := mapAt(target, "metricSources")
		for metric := range sources {
			s.Outside = s.Outside || mapAt(sources, metric, "prometheus") != nil
		}
		all = append(all, s)
	}
	addTarget := func(bounds nested, path ...string) {
		target := mapAt(bounds, "target")
		add(bounds, target, mapAt(target, "targetRef"), textAt(target, "subTargets", "name"), path...)
	}
	if one := mapAt(spec, "homogeneousTarget"); one != nil {
		addTarget(one, "homogeneousTarget")
	}
	for i, param := range mapsAt(spec, "heterogeneousTarget", "params") {
		addTarget(param, "heterogeneousTarget", "params", fmt.Sprint(i))
	}
	split := mapAt(spec, "disaggregatedTarget")
	for _, name := range slices.Sorted(maps.Keys(mapAt(split, "roles"))) {
		role := mapAt(split, "roles", name)
		add(role, role, mapAt(split, "targetRef"), name, "disaggregatedTarget", "roles", name)
	}
	return all
}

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

func operatorOf(kind schema.GroupKind, spec tree) *Operator {
	switch kind {
	case KnativeServing, KnativeEventing:
		return &Operator{Overrides: overridesOf(spec)}
	case KthenaPolicy, KthenaBinding:
		return &Operator{Scaled: scaledOf(spec)}
	case KthenaServing:
		roles := map[string]int32{}
		for _, role := range spec.at("template").list("roles") {
			roles[role.text("name")] = ptr.Deref(role.count("replicas"), 1)
		}
		return &Operator{Roles: roles}
	}
	for _, parker := range Parkers {
		if parker.Kind == kind && parker.Reference != "" {
			return &Operator{Target: targetOf(spec.at(parker.Reference))}
		}
	}
	return nil
}

func targetOf(reference tree) *Ref {
	target := Ref{cmp.Or(reference.text("apiVersion"), "apps/v1"), cmp.Or(reference.text("kind"), DeploymentKind.Kind), reference.text("name")}
	// KubeElasti also takes the names of these resources.
	switch target.Kind {
	case "deployments":
		target.Kind = DeploymentKind.Kind
	case "rollouts":
		target.Kind = "Rollout"
	}
	return &target
}

func overridesOf(spec tree) []Override {
	var overrides []Override
	for _, field := range []string{"workloads", "deployments"} {
		for _, item := range spec.list(field) {
			if replicas := item.count("replicas"); replicas != nil {
				overrides = append(overrides, Override{field, item.text("name"), *replicas})
			}
		}
	}
	return overrides
}

func scaledOf(spec tree) []Scaled {
	var all []Scaled
	add := func(bounds, target, ref tree, role string, path ...string) {
		s := Scaled{
			Path: append([]string{"spec"}, path...), Kind: cmp.Or(ref.text("kind"), KthenaServing.Kind), Namespace: ref.text("namespace"), Serving: ref.text("name"),
			Role: role, Min: ptr.Deref(bounds.count("minReplicas"), 0), Cost: ptr.Deref(bounds.count("cost"), 0), Together: path[0] == "disaggregatedTarget",
		}
		sources := target.at("metricSources")
		for metric := range sources {
			s.Outside = s.Outside || sources.at(metric).at("prometheus") != nil
		}
		all = append(all, s)
	}
	addTarget := func(bounds tree, path ...string) {
		target := bounds.at("target")
		add(bounds, target, target.at("targetRef"), target.at("subTargets").text("name"), path...)
	}
	if one := spec.at("homogeneousTarget"); one != nil {
		addTarget(one, "homogeneousTarget")
	}
	for i, param := range spec.at("heterogeneousTarget").list("params") {
		addTarget(param, "heterogeneousTarget", "params", fmt.Sprint(i))
	}
	split := spec.at("disaggregatedTarget")
	for _, name := range slices.Sorted(maps.Keys(split.at("roles"))) {
		role := split.at("roles").at(name)
		add(role, role, split.at("targetRef"), name, "disaggregatedTarget", "roles", name)
	}
	return all
}

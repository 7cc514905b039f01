package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Rule names a workload, or with Selector and GroupBy a family of them. With
// neither Deployments nor Selector it tunes the labelled workload of its name.
type Rule struct {
	Name string `json:"name"`
	// Namespace is empty for every watched namespace.
	Namespace   string    `json:"namespace"`
	Deployments []string  `json:"deployments"`
	Selector    *Selector `json:"selector"`
	GroupBy     []string  `json:"groupBy"`
	Owner       *Owner    `json:"owner"`
	// Service is switched from slot to slot, ServiceDelay before the old one drains.
	Service      string      `json:"service"`
	ServiceDelay *Duration   `json:"serviceDelay"`
	Autoscaler   *Autoscaler `json:"autoscaler"`
	// Protect makes it a rule for single Deployments and StatefulSets, whose rollouts are protected.
	Protect bool `json:"protect"`
	Settings
}

func (r *Rule) validate() error {
	switch {
	case r.Protect && r.checkProtection() != nil:
		return r.checkProtection()
	case r.Name == "" && r.Protect && !r.protectsNamespace():
		return errors.New("a rule needs a name, unless it has only a namespace to protect as a whole")
	case r.Name == "" && len(r.GroupBy) == 0 && !r.Protect:
		return errors.New("a rule needs a name")
	case r.Deployments != nil && r.Selector != nil:
		return errors.New("give either deployments or selector, not both")
	case len(r.GroupBy) > 0 && r.Selector == nil:
		return at("groupBy", errors.New("it needs a selector"))
	case r.Deployments != nil && (len(r.Deployments) == 0 || len(r.Deployments) > 2 && !r.Protect):
		return at("deployments", fmt.Errorf("name one or two Deployments, not %d", len(r.Deployments)))
	case len(r.Deployments) == 2 && r.Deployments[0] == r.Deployments[1]:
		return at("deployments", errors.New("name two different Deployments"))
	case r.Service != "" && len(r.GroupBy) > 0:
		return at("service", errors.New("one Service cannot be switched for several workloads; give each its own rule"))
	case r.Service != "" && (r.MaxSurge != nil || r.MaxUnavailable != nil):
		return at("service", errors.New("a Service is switched only when the new Deployment has all its pods, which implies a maxSurge of 100% and a maxUnavailable of 0; remove those"))
	case r.Service == "" && r.ServiceDelay != nil:
		return at("serviceDelay", errors.New("it needs a service"))
	}
	return cmp.Or(
		names("name", validation.IsValidLabelValue, r.Name),
		names("namespace", optional(validation.IsDNS1123Label), r.Namespace),
		names("deployments", validation.IsDNS1123Subdomain, r.Deployments...),
		names("service", optional(validation.IsDNS1123Label), r.Service),
		names("groupBy", validation.IsQualifiedName, r.GroupBy...),
		r.Settings.validate(),
	)
}

func names(key string, check func(string) []string, values ...string) error {
	for _, value := range values {
		if problems := check(value); len(problems) > 0 {
			problem, _, _ := strings.Cut(problems[0], " (e.g.")
			return at(key, fmt.Errorf("%q is not valid: %s", value, problem))
		}
	}
	return nil
}

func optional(check func(string) []string) func(string) []string {
	return func(value string) []string {
		if value == "" {
			return nil
		}
		return check(value)
	}
}

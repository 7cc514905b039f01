// Package config holds the settings of Handover, from its file and from annotations.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Config is the config file.
type Config struct {
	Profiles   []Profile   `json:"profiles"`
	Milvus     *Milvus     `json:"milvus"`
	Defaults   Settings    `json:"defaults"`
	Prometheus *Prometheus `json:"prometheus"`
	Workloads  []Rule      `json:"workloads"`
	Guards     Guards      `json:"guards"`
	// Checks are queries that steps refer to by name.
	Checks map[string]Check `json:"checks"`
	// MaxConcurrent bounds the handovers in flight. Nil is no limit.
	MaxConcurrent *Count `json:"maxConcurrent"`

	// Guessed says that a command has made it up, for want of the coordinator's.
	Guessed bool `json:"-"`

	// protections are the rules with Protect, which name no pair.
	protections []Rule
	// protectedAt has the place of each of those in the file's list.
	protectedAt []int
	// written says that the file has a document.
	written bool
}

// Profile is built-in knowledge of one operator.
type Profile string

// ProfileMilvus finds the two-slot components of the Milvus operator.
const ProfileMilvus Profile = "milvus"

// UnmarshalText accepts the known profiles.
func (p *Profile) UnmarshalText(text []byte) error {
	*p = Profile(text)
	return oneOf(*p, ProfileMilvus)
}

// Milvus narrows and tunes the Milvus profile.
type Milvus struct {
	// Selector chooses Milvus objects by their labels.
	Selector   *Selector                     `json:"selector"`
	Components map[MilvusComponent]Component `json:"components"`
}

// Component is the settings of one Milvus component.
type Component struct {
	Settings
	Autoscaler *Autoscaler `json:"autoscaler"`
}

// MilvusComponent is a component's key under spec.components.
type MilvusComponent string

// MilvusComponents lists them all.
var MilvusComponents = []MilvusComponent{
	"cdc", "dataCoord", "dataNode", "indexCoord", "indexNode", "mixCoord",
	"proxy", "queryCoord", "queryNode", "rootCoord", "standalone", "streamingNode",
}

// UnmarshalText accepts the known components.
func (c *MilvusComponent) UnmarshalText(text []byte) error {
	*c = MilvusComponent(text)
	return oneOf(*c, MilvusComponents...)
}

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

// HasProfile says whether a profile is on.
func (c *Config) HasProfile(profile Profile) bool { return slices.Contains(c.Profiles, profile) }

// IsEmpty says that there is no file, or only comments in it.
func (c *Config) IsEmpty() bool { return !c.written }

func (c *Config) validate() error {
	c.written = true
	if c.Milvus != nil && !c.HasProfile(ProfileMilvus) {
		return at("milvus", errors.New("it has no effect without `profiles: [milvus]`"))
	}
	if c.MaxConcurrent != nil && *c.MaxConcurrent == 0 {
		return at("maxConcurrent", errors.New("with 0 no handover could start; leave it out for no limit"))
	}
	if err := c.checkNamedChecks(); err != nil {
		return at("checks", err)
	}
	if err := c.checkLayer(c.Defaults); err != nil {
		return at("defaults", err)
	}
	if c.Milvus != nil {
		for _, name := range MilvusComponents {
			if err := c.checkLayer(c.Milvus.Components[name].Settings); err != nil {
				return at("milvus", fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	workloads, deployments := claims{}, claims{}
	for i, rule := range c.Workloads {
		if err := c.checkLayer(rule.Settings); err != nil {
			return atIndex("workloads", i, err)
		}
		if rule.Protect {
			continue
		}
		if rule.Name != "" && !workloads.take(rule.Namespace, rule.Name) {
			return atIndex("workloads", i, fmt.Errorf("an earlier rule is also named %q", rule.Name))
		}
		for _, name := range rule.Deployments {
			if !deployments.take(rule.Namespace, name) {
				return atIndex("workloads", i, fmt.Errorf("an earlier rule also names the Deployment %q", name))
			}
		}
	}
	c.setProtectionsApart()
	return nil
}

// claims holds, for each name, the namespaces in which a rule uses it.
type claims map[string]sets.Set[string]

func (c claims) take(namespace, name string) bool {
	taken := c[name]
	if taken.Has(namespace) || taken.Has("") || namespace == "" && len(taken) > 0 {
		return false
	}
	if taken == nil {
		c[name] = sets.New[string]()
	}
	c[name].Insert(namespace)
	return true
}

func (r *Rule) validate() error {
	switch {
	case r.Protect && r.checkProtection() != nil:
		return r.checkProtection()
	case r.Name == "" && len(r.GroupBy) == 0:
		return errors.New("a rule needs a name")
	case r.Deployments != nil && r.Selector != nil:
		return errors.New("give either deployments or selector, not both")
	case len(r.GroupBy) > 0 && r.Selector == nil:
		return at("groupBy", errors.New("it needs a selector"))
	case r.Deployments != nil && (len(r.Deployments) == 0 || len(r.Deployments) > 2 && !r.Protect):
		return at("deployments", fmt.Errorf("name one or two Deployments, not %d", len(r.Deployments)))
	case len(r.Deployments) == 2 && r.Deployments[0] == r.Deployments[1]:
		return at("deployments", errors.New("the two slots must differ"))
	case r.Service != "" && len(r.GroupBy) > 0:
		return at("service", errors.New("one Service cannot be switched for several workloads; give each its own rule"))
	case r.Service != "" && (r.MaxSurge != nil || r.MaxUnavailable != nil):
		return at("service", errors.New("it implies a maxSurge of 100% and a maxUnavailable of 0; remove those"))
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

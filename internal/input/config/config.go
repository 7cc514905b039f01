// Package config holds the settings of Handover, from its file and from annotations.
package config

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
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

	// Guessed says that a command has inferred it from the cluster, since it could not get the coordinator's.
	Guessed bool `json:"-"`

	// protections are the rules with Protect, which name no pair.
	protections []Rule
	// protectedAt has the place of each of those in the file's list.
	protectedAt []int
	// hasDocument says that the file has more than comments.
	hasDocument bool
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

// HasProfile says whether a profile is on.
func (c *Config) HasProfile(profile Profile) bool { return slices.Contains(c.Profiles, profile) }

// IsEmpty says that there is no file, or only comments in it.
func (c *Config) IsEmpty() bool { return !c.hasDocument }

func (c *Config) validate() error {
	c.hasDocument = true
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
	workloads, deployments := usedNames{}, usedNames{}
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
	c.separateProtections()
	return nil
}

// usedNames holds, for each name, the namespaces in which a rule uses it.
type usedNames map[string]sets.Set[string]

func (c usedNames) take(namespace, name string) bool {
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

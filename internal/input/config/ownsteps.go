package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"

	"github.com/handover-dev/handover/internal/keys"
)

// longestOwnSteps bounds what is parsed at every look at a workload.
const longestOwnSteps = 16 << 10

// parseOwnSteps reads the steps of an annotation. Whoever may write one may not choose what Handover asks Prometheus.
func parseOwnSteps(text string) ([]Step, error) {
	if len(text) > longestOwnSteps {
		return nil, fmt.Errorf("longer than the limit of %d KiB", longestOwnSteps>>10)
	}
	steps, err := parse[[]Step]("line", []byte(text))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(*steps, func(s Step) bool { return s.Check != nil && s.Check.name == "" }) {
		return nil, errors.New("a query cannot be given here; put it under `checks` in the config, and write `check: NAME`")
	}
	return *steps, checkSteps(*steps)
}

// WithOwnSteps adds the steps of an annotation to those of the config, none of which it can remove or
// weaken. The mark changes with them. After an error, a handover in flight waits for an approval
// in their place, rather than pass gates that its users meant to have.
func (c *Config) WithOwnSteps(fixed []Step, d Declared) (steps []Step, mark string, err error) {
	own := slices.Clone(d.Steps)
	for i := range own {
		if check := own[i].Check; check != nil {
			own[i].Check = new(*check)
		}
	}
	if err = c.fillChecks(own); err != nil {
		err = fmt.Errorf("annotation %s: %w", keys.Steps, err)
	}
	if err != nil || d.BadSteps {
		own = []Step{{Percent: 1, Approval: true}}
	}
	if len(own) == 0 {
		return fixed, "", nil
	}
	hash := fnv.New32a()
	_ = json.NewEncoder(hash).Encode(own) // plain fields
	steps = slices.Concat(fixed, own)
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.Percent, b.Percent) })
	return steps, "+" + strconv.FormatUint(uint64(hash.Sum32()), 36), err
}

// fillChecks puts each named check in its name's place.
func (c *Config) fillChecks(steps []Step) error {
	for _, step := range steps {
		if step.Check == nil {
			continue
		}
		name := step.Check.name
		named, known := c.Checks[name]
		switch {
		case name != "" && len(c.Checks) == 0:
			return fmt.Errorf("a step names the check %s, but the config has no `checks`", quote([]byte(name)))
		case name != "" && !known:
			return fmt.Errorf("unknown check %s; %s", quote([]byte(name)), hint(name, slices.Sorted(maps.Keys(c.Checks))))
		case c.Prometheus == nil:
			return errors.New("a step has a check, but the config has no `prometheus: {address: ...}`")
		case known:
			*step.Check = named
		}
	}
	return nil
}

func (c *Config) checkNamedChecks() error {
	for _, name := range slices.Sorted(maps.Keys(c.Checks)) {
		if name == "" || c.Checks[name].Query == "" {
			return fmt.Errorf("%s needs a name, a query, and a min or a max", quote([]byte(name)))
		}
	}
	return nil
}

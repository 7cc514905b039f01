package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/handover-dev/handover/internal/fsm/steps"
)

const (
	defaultCheckInterval = 30 * time.Second
	shortestInterval     = time.Second
	maxSteps             = 100
)

// Step is a share of the replicas, and the gates after it. All that are given must open.
type Step struct {
	Percent  Percent  `json:"percent"`
	Soak     Duration `json:"soak"`
	Check    *Check   `json:"check"`
	Approval bool     `json:"approval"`
}

// Percent is a whole percentage, with or without its sign.
type Percent int32

// UnmarshalText reads 25 or 25%.
func (p *Percent) UnmarshalText(text []byte) error {
	var amount Amount
	if amount.UnmarshalText(text) != nil || amount.Value < 1 || amount.Value > 100 {
		return fmt.Errorf("%s is not a percentage from 1 to 100", quote(text))
	}
	*p = Percent(amount.Value)
	return nil
}

// Check is a PromQL query whose every sample must lie within the bounds.
type Check struct {
	Query    string    `json:"query"`
	Min      *Number   `json:"min"`
	Max      *Number   `json:"max"`
	Interval *Duration `json:"interval"`

	// name is set where the check was given as a name, which is of one in [Config.Checks].
	name string
}

// About fills in the names in its query. Those of Kubernetes objects and label values can have no quote.
func (c Check) About(namespace, workload, newName, oldName string) Check {
	values := map[string]string{"namespace": namespace, "workload": workload, "new": newName, "old": oldName}
	c.Query = Expand(c.Query, func(key string) (string, bool) { return values[key], values[key] != "" })
	return c
}

// Number is a finite number.
type Number float64

// UnmarshalText reads 0.99 or 1e-3.
func (n *Number) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%s is not a number, such as 0.99", quote(text))
	}
	*n = Number(value)
	return nil
}

// Prometheus is where checks are sent. No annotation can set it.
type Prometheus struct {
	Address         string `json:"address"`
	BearerTokenFile string `json:"bearerTokenFile"`
	Username        string `json:"username"`
	PasswordFile    string `json:"passwordFile"`
	CAFile          string `json:"caFile"`
}

func (p *Prometheus) validate() error {
	switch address, err := url.Parse(p.Address); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return at("address", errors.New("it must begin with http:// or https://"))
	case address.User != nil:
		return at("address", errors.New("it is shown in messages, so give credentials by username and passwordFile"))
	case (p.Username == "") != (p.PasswordFile == ""):
		return errors.New("username and passwordFile go together")
	case p.Username != "" && p.BearerTokenFile != "":
		return errors.New("give either bearerTokenFile or username, not both")
	}
	return nil
}

func (s *Step) validate() error {
	if s.Percent == 0 {
		return errors.New("a step needs a percent")
	}
	return nil
}

func (c *Check) validate() error {
	switch {
	case c.Query == "":
		return errors.New("a check needs a query")
	case c.Min == nil && c.Max == nil:
		return errors.New("a check needs a min or a max")
	case c.Min != nil && c.Max != nil && *c.Min > *c.Max:
		return at("min", errors.New("it is above max, so nothing could pass"))
	case c.Interval != nil && time.Duration(*c.Interval) < shortestInterval:
		return at("interval", fmt.Errorf("it must be at least %s", shortestInterval))
	}
	return nil
}

func checkSteps(steps []Step) error {
	if len(steps) > maxSteps {
		return at("steps", fmt.Errorf("more than the limit of %d", maxSteps))
	}
	for i := 1; i < len(steps); i++ {
		if steps[i].Percent < steps[i-1].Percent {
			return atIndex("steps", i, fmt.Errorf("its %d%% is below the %d%% of the step before", steps[i].Percent, steps[i-1].Percent))
		}
	}
	return nil
}

func (s Step) resolve() steps.Step {
	step := steps.Step{Percent: int32(s.Percent), Soak: time.Duration(s.Soak), Approval: s.Approval}
	if s.Check != nil {
		if step.CheckEvery = defaultCheckInterval; s.Check.Interval != nil {
			step.CheckEvery = time.Duration(*s.Check.Interval)
		}
	}
	return step
}

// checkLayer finds what is wrong with a layer, in this config.
func (c *Config) checkLayer(s Settings) error {
	if err := c.fillChecks(s.Steps); err != nil {
		return err
	}
	return s.Over(c.Defaults).Check()
}

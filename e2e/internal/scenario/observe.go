package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// Get asks the copy's HTTP server. The code is 0 if it does not answer.
func (c *Coordinator) Get(path string) (code int, body string) {
	ctx, cancel := context.WithTimeout(c.s.Ctx, c.s.Patience)
	defer cancel()
	code, body, err := c.get(ctx, path)
	if err != nil {
		return 0, err.Error()
	}
	return code, body
}

func (c *Coordinator) get(ctx context.Context, path string) (int, string, error) {
	if c.Address == "" {
		return 0, "", errors.New("it has not said where it listens")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Address+path, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, string(body), err
}

func (c *Coordinator) mustGet(path string) string {
	c.s.Helper()
	code, body := c.Get(path)
	if code != http.StatusOK {
		c.s.Fatalf("GET %s: %d %s", path, code, body)
	}
	return body
}

// Scrape returns /metrics.
func (c *Coordinator) Scrape() string {
	c.s.Helper()
	return c.mustGet("/metrics")
}

// Metric sums a metric's series that have all the labels, each given as `phase="Steady"`.
func (c *Coordinator) Metric(name string, labels ...string) (sum float64, found bool) {
	c.s.Helper()
	for line := range strings.Lines(c.Scrape()) {
		lacks := func(label string) bool {
			return !strings.Contains(line, "{"+label) && !strings.Contains(line, ","+label)
		}
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") || slices.ContainsFunc(labels, lacks) {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
		c.s.Must(err)
		sum, found = sum+value, true
	}
	return sum, found
}

// AwaitMetric waits until Metric has a value.
func (c *Coordinator) AwaitMetric(want float64, name string, labels ...string) {
	c.s.Helper()
	c.s.Await(fmt.Sprintf("%s%v to be %v", name, labels, want), func() bool {
		got, found := c.Metric(name, labels...)
		return found && got == want
	})
}

// AwaitNoMetric waits until there is no such series.
func (c *Coordinator) AwaitNoMetric(name string, labels ...string) {
	c.s.Helper()
	c.s.Await(fmt.Sprintf("%s%v to go away", name, labels), func() bool {
		_, found := c.Metric(name, labels...)
		return !found
	})
}

// Status returns /api/v1/workloads.
func (c *Coordinator) Status() (list status.List) {
	c.s.Helper()
	c.s.Must(json.Unmarshal([]byte(c.mustGet("/api/v1/workloads")), &list))
	return list
}

// AwaitStatus waits until the pair is listed, in a way that meets a condition.
func (c *Coordinator) AwaitStatus(p *Pair, what string, met func(status.Workload) bool) (found status.Workload) {
	c.s.Helper()
	c.s.Await(p.Name+" "+what, func() bool {
		for _, found = range c.Status().Workloads {
			if found.Namespace == p.s.Namespace && found.Name == p.Name {
				return met(found)
			}
		}
		return false
	})
	return found
}

// AwaitSeen waits until the copy has decided on both slots as they are now. Call it before a
// first release, which would otherwise be one that Handover missed.
func (c *Coordinator) AwaitSeen(p *Pair) status.Workload {
	c.s.Helper()
	generations := map[string]int64{}
	for slot, name := range p.Slots {
		if d := p.Deployment(Slot(slot)); d != nil {
			generations[name] = d.Generation
		}
	}
	return c.AwaitStatus(p, "to be seen", func(w status.Workload) bool {
		return len(w.Slots) == len(p.Slots) && !slices.ContainsFunc(w.Slots, func(slot status.Slot) bool { return slot.Generation < generations[slot.Name] })
	})
}

// AwaitPhase waits for a phase that lasts. For the end of a handover, use AwaitEnd.
func (c *Coordinator) AwaitPhase(p *Pair, phase machine.Phase) status.Workload {
	c.s.Helper()
	return c.AwaitStatus(p, "to be "+string(phase), func(w status.Workload) bool { return w.Phase == phase })
}

// AwaitStall waits for a stall with that reason.
func (c *Coordinator) AwaitStall(p *Pair, reason machine.Reason) status.Stall {
	c.s.Helper()
	return *c.AwaitStatus(p, "to stall with "+string(reason), func(w status.Workload) bool { return w.Stall != nil && w.Stall.Reason == reason }).Stall
}

// AwaitEnd waits until a handover has ended on a slot, later than the mark.
func (c *Coordinator) AwaitEnd(p *Pair, mark checks.Mark, on Slot) record.Ending {
	c.s.Helper()
	return *c.AwaitStatus(p, "to end a handover on "+p.Slots[on], func(w status.Workload) bool {
		return w.Handover == nil && w.Last != nil && w.Last.To == p.Slots[on] && !w.LastProgress.Before(mark.Time.Truncate(time.Millisecond))
	}).Last
}

// AwaitFinding waits for a finding of that name.
func (c *Coordinator) AwaitFinding(name string) (found status.Finding) {
	c.s.Helper()
	c.s.Await("the finding "+name, func() bool {
		for _, found = range c.Status().Findings {
			if found.Finding == name {
				return true
			}
		}
		return false
	})
	return found
}

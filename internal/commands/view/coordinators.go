package view

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/output/status"
)

// searchGaps are the pauses between the searches of a view that watches, while no coordinator answers. Each search costs requests.
var searchGaps = wait.Backoff{Duration: time.Second, Factor: 2, Steps: math.MaxInt, Cap: 15 * time.Second}

// coordinators finds those that lead, and keeps them for as long as they answer.
type coordinators struct {
	finder  func() (*remote.Finder, error)
	leaders remote.Leaders
	// noAnswer is why there are no leaders.
	noAnswer   error
	gaps       wait.Backoff
	nextSearch time.Time
}

func newCoordinators(options Options, client func() (*kube.Client, error)) *coordinators {
	return &coordinators{gaps: searchGaps, finder: sync.OnceValues(func() (finder *remote.Finder, err error) {
		// A port-forward logs each connection that ends early, as every wait for a change may.
		utilruntime.ErrorHandlers = nil
		finder = &remote.Finder{LocalPort: options.LocalPort}
		if finder.Client, err = client(); err == nil {
			finder.Cluster, err = options.Connect()
		}
		return finder, err
	})}
}

// await returns when a leader's list may differ from its last, or ctx ends.
func (all *coordinators) await(ctx context.Context) { all.leaders.Await(ctx) }

// Leaders looks for the coordinators that lead, and asks them nothing.
func (c *Cluster) Leaders(ctx context.Context) (remote.Leaders, error) {
	if c.Address != "" {
		return remote.At(c.Address), nil
	}
	finder, err := c.coordinators.finder()
	if err != nil {
		return nil, err
	}
	return finder.Find(ctx, c.LeaseNamespace, c.HomeNamespace())
}

// Ask lists what the coordinators say, and reads nothing else of the cluster.
func (c *Cluster) Ask(ctx context.Context, filter status.Filter) (list status.List, err error) {
	all := c.coordinators
	if c.changed != nil && c.Address == "" && all.leaders == nil && time.Now().Before(all.nextSearch) {
		return list, all.noAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, commands.AnswerTimeout)
	defer cancel()
	if all.leaders != nil {
		if list, err = all.leaders.List(ctx, filter); err == nil {
			return list, nil
		}
	}
	// The lead may have passed to another copy.
	if ctx.Err() == nil || err == nil {
		if all.leaders, err = c.Leaders(ctx); err == nil {
			list, err = all.leaders.List(ctx, filter)
		}
	}
	switch all.noAnswer = err; {
	case err == nil:
		all.gaps = searchGaps
	case errors.Is(err, remote.ErrNoLeader):
		all.leaders, all.nextSearch = nil, time.Now().Add(all.gaps.Step())
	default:
		all.leaders, all.nextSearch = nil, time.Time{}
	}
	return list, err
}

// Pages returns where a browser finds the page of each coordinator, also of one in a dry run, which holds no Lease.
func (c *Cluster) Pages(ctx context.Context) ([]remote.Page, error) {
	ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
	defer cancel()
	leaders, err := c.Leaders(ctx)
	if errors.Is(err, remote.ErrNoLeader) {
		finder, _ := c.coordinators.finder() // it has just searched
		if leaders, _ = finder.FindPods(ctx, c.LeaseNamespace); len(leaders) > 0 {
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name its namespace with --leader-elect-namespace, or its address with --address", err)
	}
	return leaders.Pages(ctx)
}

package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func read[T status.List | status.History](ctx context.Context, l *leader, path string, query url.Values) (answer T, err error) {
	body, err := l.get(ctx, path, query)
	if err == nil {
		if err = json.Unmarshal(body, &answer); err != nil {
			err = errors.New("the answer is not Handover's")
		}
	}
	if err != nil {
		return answer, fmt.Errorf("%w at %s: %w", ErrNoLeader, l.name, err)
	}
	return answer, nil
}

const workloadsPath = "/api/v1/workloads"

// stragglerWait is how long the other shards have once one has shown the workload.
const stragglerWait = 2 * time.Second

// List merges what the leaders say. All must answer, unless the filter names one
// workload and another leader has it.
func (all Leaders) List(ctx context.Context, filter status.Filter) (status.List, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lists, errs := make([]status.List, len(all)), make([]error, len(all))
	found := func(list status.List) bool {
		return filter.Name != "" && filter.Namespace != "" && len(list.Workloads) > 0
	}
	var asked sync.WaitGroup
	for i, l := range all {
		asked.Go(func() {
			if lists[i], errs[i] = l.list(ctx, filter); found(lists[i]) {
				time.AfterFunc(stragglerWait, cancel)
			}
		})
	}
	asked.Wait()
	if err := cmp.Or(errs...); err != nil && !slices.ContainsFunc(lists, found) {
		return status.List{}, err
	}
	merged := status.List{Leader: true, Workloads: []status.Workload{}, Findings: []status.Finding{}}
	for _, list := range lists {
		merged.Coordinator = strings.Trim(merged.Coordinator+","+list.Coordinator, ",")
		merged.Revision += list.Revision
		merged.Workloads, merged.Findings = append(merged.Workloads, list.Workloads...), append(merged.Findings, list.Findings...)
		merged.Rollouts, merged.CatchingUp = append(merged.Rollouts, list.Rollouts...), merged.CatchingUp || list.CatchingUp
		merged.UnreachableSince = cmp.Or(merged.UnreachableSince, list.UnreachableSince)
		merged.StoreErrors = append(merged.StoreErrors, list.StoreErrors...)
		merged.Watches, merged.Unauthorized = append(merged.Watches, list.Watches...), merged.Unauthorized || list.Unauthorized
	}
	if filter.Namespace != "" && !merged.Covers(filter.Namespace) {
		return status.List{}, fmt.Errorf("%w: %w namespace %s", ErrNoLeader, ErrUnwatched, filter.Namespace)
	}
	merged.Workloads = withoutBystanders(merged.Workloads)
	merged.Sort()
	// Shards that share a config find the same faults in it.
	merged.Findings = slices.CompactFunc(merged.Findings, func(a, b status.Finding) bool {
		a.Since = b.Since
		return a == b
	})
	return merged, nil
}

// withoutBystanders drops the word of a coordinator that leaves a workload to another, where that other's is there.
func withoutBystanders(all []status.Workload) []status.Workload {
	leaves := func(w status.Workload) bool { return w.Stall != nil && w.Stall.Reason == machine.OtherCoordinator }
	led := sets.New[status.Filter]()
	for _, w := range all {
		if !leaves(w) {
			led.Insert(status.Filter{Namespace: w.Namespace, Name: w.Name})
		}
	}
	return slices.DeleteFunc(all, func(w status.Workload) bool {
		return leaves(w) && led.Has(status.Filter{Namespace: w.Namespace, Name: w.Name})
	})
}

func (l *leader) list(ctx context.Context, filter status.Filter) (status.List, error) {
	l.revision = 0
	list, err := read[status.List](ctx, l, workloadsPath, url.Values{"namespace": {filter.Namespace}, "name": {filter.Name}})
	if err != nil {
		return status.List{}, err
	}
	if !list.Leader {
		return status.List{}, fmt.Errorf("%w: %s is a standby, or is still starting", ErrNoLeader, l.name)
	}
	l.revision = list.Revision
	return list, nil
}

func (all Leaders) answering() Leaders {
	return slices.DeleteFunc(slices.Clone(all), func(l *leader) bool { return l.revision == 0 })
}

// Await returns when some leader's list may differ from the last one, or ctx ends.
func (all Leaders) Await(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, l := range all.answering() {
		// No workload has this name, so the answer is empty.
		query := url.Values{"after": {strconv.FormatUint(l.revision, 10)}, "name": {"/"}}
		go func() {
			defer cancel()
			_, _ = l.get(ctx, workloadsPath, query)
		}()
	}
	<-ctx.Done()
}

// History asks each leader that gave the last list, until one knows the workload.
func (all Leaders) History(ctx context.Context, namespace, name string) (history status.History, err error) {
	for _, l := range all.answering() {
		if history, err = read[status.History](ctx, l, workloadsPath+"/"+namespace+"/"+name+"/history", nil); err == nil {
			break
		}
	}
	return history, err
}

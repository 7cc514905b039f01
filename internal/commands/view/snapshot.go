package view

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
)

// Snapshot is how things stand at one moment.
type Snapshot struct {
	status.List
	// NoAnswer says why no coordinator answered. Objects is then what the list was made of, and otherwise nil.
	NoAnswer error
	Objects  *standalone.Cluster
	// Notices say why the list may be incomplete, and Unchecked which findings could not be looked for.
	Notices, Unchecked []string
	// namespace is the one that was looked at, or empty for all.
	namespace string
}

// Look returns the workloads that a filter matches.
func (c *Cluster) Look(ctx context.Context, filter status.Filter) (Snapshot, error) {
	c = c.Once()
	return c.look(ctx, filter, func(ctx context.Context, namespace string) (*standalone.Cluster, error) {
		return c.Load(ctx, namespace, nil)
	})
}

func (c *Cluster) look(ctx context.Context, filter status.Filter, load func(ctx context.Context, namespace string) (*standalone.Cluster, error)) (s Snapshot, err error) {
	s.List, err = c.Ask(ctx, filter)
	s.namespace = filter.Namespace
	if !errors.Is(err, remote.ErrNoLeader) || c.Address != "" && !errors.Is(err, remote.ErrUnwatched) {
		return s, err
	}
	s.NoAnswer = err
	if s.Notices = []string{"Read from the cluster alone, since " + err.Error() + "."}; c.Address == "" {
		s.Notices[0] += " To ask one, pass --address; to see workloads that its rules name, --config."
	}
	ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
	defer cancel()
	s.Objects, err = load(ctx, s.namespace)
	if apierrors.IsForbidden(err) && s.namespace == "" {
		s.namespace = c.HomeNamespace()
		s.Notices = append(s.Notices, "Only namespace "+s.namespace+" is shown, since you may not list all.")
		s.Objects, err = load(ctx, s.namespace)
	}
	if err == nil {
		s.List, err = s.Objects.Status(filter)
	}
	return s, err
}

// Caveats are the notices, and what a coordinator says of its own gaps.
func (s Snapshot) Caveats() []string {
	caveats := slices.Clone(s.Notices)
	switch {
	case s.Unauthorized:
		caveats = append(caveats, "The cluster has refused the coordinator's credentials since "+text.Time(s.UnreachableSince)+", so what it says may be out of date.")
	case !s.UnreachableSince.IsZero():
		caveats = append(caveats, "The coordinator has not reached the cluster since "+text.Time(s.UnreachableSince)+", so what it says may be out of date.")
	case s.CatchingUp:
		caveats = append(caveats, "The coordinator is catching up, so stalls, stuck rollouts and findings may be missing.")
	}
	return caveats
}

// Missing is the error for a workload that the list lacks. While a coordinator is only
// away, it wraps remote.ErrNoLeader, since that one may know the workload by a rule.
func (s Snapshot) Missing(filter status.Filter) error {
	switch {
	case s.NoAnswer == nil:
		return NotFound(filter)
	case errors.Is(s.NoAnswer, remote.ErrHidden), errors.Is(s.NoAnswer, remote.ErrUnwatched), apierrors.IsForbidden(s.NoAnswer):
		return fmt.Errorf("%w; for one from a config rule, pass --config or --address", NotFound(filter))
	}
	return fmt.Errorf("no label names a workload %q in namespace %s, and %w", filter.Name, filter.Namespace, s.NoAnswer)
}

// WorkloadOf is [Cluster.One], and for deployment/NAME the workload that looks after that Deployment, if there is one.
func (c *Cluster) WorkloadOf(ctx context.Context, arg string) status.Filter {
	if o, err := c.Object(ctx, arg); err == nil && o.Kind == KindDeployment {
		seen, _ := c.Look(ctx, status.Filter{Namespace: o.Namespace}) // the caller's own look tells of an error
		if at := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool { return w.HasSlot(o.Name) }); at >= 0 {
			return status.Filter{Namespace: o.Namespace, Name: seen.Workloads[at].Name}
		}
	}
	return c.One(arg)
}

// History returns a workload's last handovers. Only a coordinator has their changes of phase.
func (c *Cluster) History(ctx context.Context, filter status.Filter) (status.History, Snapshot, error) {
	s, err := c.Look(ctx, filter)
	switch {
	case err != nil:
		return status.History{}, s, err
	case len(s.Workloads) == 0:
		return status.History{}, s, s.Missing(filter)
	case s.NoAnswer != nil:
		return status.History{Handovers: s.Workloads[0].Handovers, Statements: s.Workloads[0].Statements, Transitions: []machine.Transition{}}, s, nil //nolint:nilerr // the cluster has this much
	}
	history, err := c.coordinators.leaders.History(ctx, filter.Namespace, filter.Name)
	return history, s, err
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/rollouts"
)

// sight is one look at the workloads.
type sight struct {
	status.List
	// cluster is nil if a coordinator answered. Otherwise silence says why none did.
	cluster *standalone.Cluster
	silence error
	// namespace is the one that was looked at, or empty for all.
	namespace string
	// notices say why the list may be incomplete, and notes what the guards could not judge.
	notices, notes []string
}

// look asks the coordinator, and failing that the cluster, with the caller's own rights.
func (t *target) look(ctx context.Context, leaders *remote.Leaders, filter status.Filter) (s sight, err error) {
	s.List, err = t.askKnown(ctx, leaders, filter)
	s.namespace = filter.Namespace
	if !errors.Is(err, remote.ErrNoLeader) || t.address != "" && !errors.Is(err, remote.ErrUnwatched) {
		return s, err
	}
	s.silence = err
	if s.notices = []string{"Read from the cluster alone, since " + err.Error() + "."}; t.address == "" {
		s.notices[0] += " To ask one, pass --address; to see workloads that its rules name, --config."
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s.cluster, err = t.load(ctx, s.namespace, nil)
	if apierrors.IsForbidden(err) && s.namespace == "" {
		s.namespace = t.namespace()
		s.notices = append(s.notices, "Only namespace "+s.namespace+" is shown, since you may not list all.")
		s.cluster, err = t.load(ctx, s.namespace, nil)
	}
	if err == nil {
		s.List, err = s.cluster.Status(filter)
	}
	return s, err
}

// caveats are the notices, and what a coordinator says of its own gaps.
func (s sight) caveats() []string {
	caveats := slices.Clone(s.notices)
	switch {
	case s.Unauthorized:
		caveats = append(caveats, "The cluster has refused the coordinator's credentials since "+timestamp(s.UnreachableSince)+", so its word is old.")
	case !s.UnreachableSince.IsZero():
		caveats = append(caveats, "The coordinator has not reached the cluster since "+timestamp(s.UnreachableSince)+", so its word is old.")
	case s.CatchingUp:
		caveats = append(caveats, "The coordinator is catching up, so stalls, stuck rollouts and findings may be missing.")
	}
	return caveats
}

// emptiness is a notice on a namespace in which nothing was found, and which has nothing that could roll.
func (t *target) emptiness(ctx context.Context, s sight) []string {
	client, err := t.client()
	if err != nil || s.namespace == "" || len(s.Workloads)+len(s.Rollouts)+len(s.Findings) > 0 || len(s.Gaps(s.namespace)) > 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	one := metav1.ListOptions{Limit: 1}
	if list, err := client.Typed.AppsV1().Deployments(s.namespace).List(ctx, one); err != nil || len(list.Items) > 0 {
		return nil
	}
	if list, err := client.Typed.AppsV1().StatefulSets(s.namespace).List(ctx, one); err == nil && len(list.Items) > 0 {
		return nil
	}
	return []string{"Namespace " + s.namespace + " has no Deployment and no StatefulSet; is the name right?"}
}

// missing is the error for a workload that the list lacks. While a coordinator is only
// away, it wraps remote.ErrNoLeader, since that one may know the workload by a rule.
func (s sight) missing(filter status.Filter) error {
	switch {
	case s.silence == nil:
		return notFound(filter)
	case errors.Is(s.silence, remote.ErrHidden), errors.Is(s.silence, remote.ErrUnwatched), apierrors.IsForbidden(s.silence):
		return fmt.Errorf("%w; for one from a config rule, pass --config or --address", notFound(filter))
	}
	return fmt.Errorf("no label names a workload %q in namespace %s, and %w", filter.Name, filter.Namespace, s.silence)
}

// survey is all that is known of a namespace or the cluster, with a notice for each part that nobody has looked at.
func (t *target) survey(ctx context.Context, leaders *remote.Leaders, filter status.Filter) (sight, error) {
	s, err := t.lookAtAll(ctx, leaders, filter)
	if err == nil && (filter.Name == "" || len(s.Workloads) == 0) {
		s.notices = slices.Concat(s.notices, s.Gaps(s.namespace), t.emptiness(ctx, s))
	}
	return s, err
}

// lookAtAll is look, with the rollouts and findings that a coordinator would have added.
func (t *target) lookAtAll(ctx context.Context, leaders *remote.Leaders, filter status.Filter) (sight, error) {
	s, err := t.look(ctx, leaders, filter)
	if err != nil || s.cluster == nil {
		return s, err
	}
	client, err := t.client()
	if err != nil {
		return s, err
	}
	cfg, err := t.config()
	if err != nil {
		return s, err
	}
	report, err := scan.Cluster{Client: client, Namespace: s.namespace, Config: cfg}.Check(ctx)
	if err != nil {
		return s, err
	}
	s.notes = report.Notes
	own := s.Findings
	for _, f := range report.Findings {
		if filter.Matches(f.Namespace, f.Workload) && !slices.ContainsFunc(own, func(old status.Finding) bool { return status.CompareFindings(old, f.Finding) == 0 }) {
			s.Findings = append(s.Findings, f.Finding)
		}
	}
	rolling, lacking, err := listRollouts(ctx, client, rollouts.Query{Namespace: s.namespace, Patience: cfg.Guards.Wait()})
	if err != nil {
		lacking = []string{"Rollouts were not read: " + err.Error() + "."}
	}
	s.notices = append(s.notices, lacking...)
	slots, protections := slotsOf(s.Workloads), status.ProtectionsOf(s.Workloads)
	for _, reading := range rolling {
		r := reading.Rollout
		if r.Kind == string(kindDeployment) {
			r.Workload = slots[[2]string{r.Namespace, r.Name}]
		}
		if r = protections.Claim(r); filter.Matches(r.Namespace, r.Workload) {
			s.Rollouts = append(s.Rollouts, r)
		}
	}
	s.Sort()
	return s, nil
}

// slotsOf gives the workload of each slot, by its namespace and name.
func slotsOf(workloads []status.Workload) map[[2]string]string {
	slots := map[[2]string]string{}
	for _, w := range workloads {
		for _, slot := range w.Slots {
			if !w.IsProtection() {
				slots[[2]string{w.Namespace, slot.Name}] = w.Name
			}
		}
	}
	return slots
}

func timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

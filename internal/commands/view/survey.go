package view

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/rollouts"
)

// Survey is [Cluster.Look] with the rollouts and the findings, and with a notice for each part that nobody has looked at.
func (c *Cluster) Survey(ctx context.Context, filter status.Filter) (Snapshot, error) {
	c = c.Once()
	s, err := c.Look(ctx, filter)
	if err == nil && s.NoAnswer != nil {
		if err = c.addFindings(ctx, &s, filter); err == nil {
			c.addRollouts(ctx, &s, filter)
		}
	}
	if err != nil || filter.Name != "" && len(s.Workloads) > 0 {
		return s, err
	}
	gaps := s.Gaps(s.namespace)
	if len(gaps)+len(s.Workloads)+len(s.Rollouts)+len(s.Findings) == 0 {
		gaps = c.IfEmpty(ctx, s.namespace)
	}
	s.Notices = append(s.Notices, gaps...)
	return s, nil
}

// addFindings runs the guards on the objects that the snapshot was made of.
func (c *Cluster) addFindings(ctx context.Context, s *Snapshot, filter status.Filter) error {
	client, cache, cfg := s.Objects.Parts()
	report, err := scan.Cluster{Client: client, Namespace: s.namespace, Config: cfg, Loaded: cache}.Check(ctx)
	if err != nil {
		return err
	}
	s.Unchecked = report.Notes
	own := s.Findings
	for _, f := range report.Findings {
		if filter.Matches(f.Namespace, f.Workload) && !slices.ContainsFunc(own, func(old status.Finding) bool { return status.CompareFindings(old, f.Finding) == 0 }) {
			s.Findings = append(s.Findings, f.Finding)
		}
	}
	s.Sort()
	return nil
}

func (c *Cluster) addRollouts(ctx context.Context, s *Snapshot, filter status.Filter) {
	_, _, cfg := s.Objects.Parts()
	rolling, lacking, err := c.rollouts(ctx, rollouts.Query{Namespace: s.namespace, Patience: cfg.Guards.Wait()})
	if err != nil {
		lacking = []string{"Rollouts were not read: " + err.Error() + "."}
	}
	s.Notices = append(s.Notices, lacking...)
	slots, protections := slotsOf(s.Workloads), status.ProtectionsOf(s.Workloads)
	for _, reading := range rolling {
		r := reading.Rollout
		if r.Kind == string(KindDeployment) {
			r.Workload = slots[[2]string{r.Namespace, r.Name}]
		}
		if r = protections.Claim(r); filter.Matches(r.Namespace, r.Workload) {
			s.Rollouts = append(s.Rollouts, r)
		}
	}
	s.Sort()
}

// slotsOf gives the workload of each slot, by its namespace and name.
func slotsOf(workloads []status.Workload) map[[2]string]string {
	slots := map[[2]string]string{}
	for _, w := range workloads {
		for _, slot := range w.Slots {
			if !w.IsProtection() && !w.IsGuarded() {
				slots[[2]string{w.Namespace, slot.Name}] = w.Name
			}
		}
	}
	return slots
}

// emptyNamespace is the last answer to whether a namespace is empty, which a view that watches does not ask at each look.
type emptyNamespace struct {
	empty bool
	until time.Time
}

const emptyNamespaceLasts = 10 * time.Second

// IfEmpty returns a notice if a namespace has nothing that could roll, as a mistyped one has not.
func (c *Cluster) IfEmpty(ctx context.Context, namespace string) []string {
	client, err := c.Client()
	if err != nil || namespace == "" {
		return nil
	}
	if time.Now().After(c.empty.until) {
		ctx, cancel := context.WithTimeout(ctx, commands.AnswerTimeout)
		defer cancel()
		used := slices.ContainsFunc(kube.RollingKinds, func(kind schema.GroupKind) bool {
			list, err := client.Metadata.Resource(kube.Resource{Group: kind.Group, Version: "v1", Resource: kube.ResourceName(kind.Kind)}).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1})
			return err == nil && len(list.Items) > 0 || err != nil && kind == kube.DeploymentKind
		})
		*c.empty = emptyNamespace{!used, time.Now().Add(emptyNamespaceLasts)}
	}
	if !c.empty.empty {
		return nil
	}
	return []string{"Namespace " + namespace + " has no Deployment, StatefulSet, DaemonSet or Job; is the name right?"}
}

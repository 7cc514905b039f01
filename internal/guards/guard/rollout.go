package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// podsNamed keeps a message short. The next are named once these are gone.
const podsNamed = 5

// Rollout is one that an owner calls unfinished, although Old is empty and New complete.
type Rollout struct {
	Old *kube.ScaleInfo
	New string
	// Resource is that of the owner, which is Old's controller. NudgeKey is the
	// annotation that wakes its operator, and that a coordinator removes afterwards.
	Resource, NudgeKey string
	// Pods are those that Old's selector still matches.
	Pods []*kube.PodReport
}

// rolloutsNotEnded finds operators that go on waiting, and so start no later
// upgrade. That of Milvus waits for every pod of the old slot, even one that has ended.
func rolloutsNotEnded(s *indexedView) []Fault {
	var faults []Fault
	for _, r := range s.Rollouts {
		// A pod that is still terminating is worth the wait.
		if slices.ContainsFunc(r.Pods, func(p *kube.PodReport) bool { return !p.Ended() }) {
			continue
		}
		owner := *r.Old.Controller
		message := fmt.Sprintf("%s has all the replicas, but the operator of %s has not ended the rollout, so later upgrades wait", r.New, named(owner))
		look := fmt.Sprintf("kubectl annotate %s -n %s %s --overwrite %s=$(date +%%s)", r.Resource, s.Namespace, owner.Name, r.NudgeKey)
		cure := "read the operator's log; to make it look again: " + look
		if names, states := describePods(r.Pods); len(names) > 0 {
			message += fmt.Sprintf("; %s still has pods that have ended: %s", r.Old.Name, strings.Join(states, ", "))
			cure = fmt.Sprintf("delete them, and make the operator look again: kubectl delete pod -n %s %s && %s", s.Namespace, strings.Join(names, " "), look)
		}
		faults = append(faults, s.faultOf(RolloutNotEnded, r.Old, message, cure))
	}
	return faults
}

// describePods puts evicted pods last, since the Milvus operator overlooks those from 1.3.6.
func describePods(pods []*kube.PodReport) (names, states []string) {
	rank := func(p *kube.PodReport) int {
		if p.Reason == "Evicted" {
			return 1
		}
		return 0
	}
	sorted := slices.SortedFunc(slices.Values(pods), func(a, b *kube.PodReport) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Name, b.Name)) })
	for _, p := range sorted[:min(len(sorted), podsNamed)] {
		state := string(p.Phase)
		if p.Reason != "" {
			state += ", " + plaintext.Clip(p.Reason)
		}
		names, states = append(names, p.Name), append(states, fmt.Sprintf("%s (%s)", p.Name, state))
	}
	return names, states
}

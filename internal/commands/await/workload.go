package await

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/commands/evidence"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
)

func workloadWaiter(ctx context.Context, c *view.Cluster, filter status.Filter, g Goal) *waiter {
	awaitListing(ctx, c, filter)
	ww := &workloadWait{Goal: g, filter: filter, waiter: &waiter{name: filter.Name}, began: time.Now()}
	ww.waiter.look = ww.look
	return ww.waiter
}

// workloadWait is what the wait for a pair keeps from one look to the next.
type workloadWait struct {
	Goal
	filter status.Filter
	waiter *waiter
	began  time.Time
	// generations are those of the Deployments at the start. A report on earlier ones says nothing of the caller's edit.
	generations     map[string]int64
	declarationSeen bool
	pods            podCheck
}

func (ww *workloadWait) look(ctx context.Context, c *view.Cluster, warn func(string)) (verdict, error) {
	first, state := !ww.waiter.begun, ww.waiter.state
	ww.pods.warn = warn
	client, err := c.Client()
	if err != nil {
		return verdict{}, err
	}
	seen, err := c.Look(ctx, ww.filter)
	var w status.Workload
	if err == nil && len(seen.Workloads) > 0 {
		w = seen.Workloads[0]
		w.Findings = seen.Findings
	}
	switch gone := err == nil && w.Name == ""; {
	case w.Name != "" && (w.IsProtection() || w.IsGuarded()):
		return verdict{over: true, instead: ww.lookAtRollout(view.ActiveObject(w))}, nil
	case (w.Name != "" && len(w.Slots) < 2 || gone && seen.NoAnswer == nil) && ww.Template != "" && ww.generations != nil:
		// Another command has ended the workload. What was asked for may serve all the same.
		alone := Goal{Template: ww.Template, Patience: ww.Patience, needsPods: true}
		return verdict{over: true, instead: alone.lookAtRollout(view.Deployment(ww.filter.Namespace, ww.To))}, nil
	case gone:
		err = seen.Missing(ww.filter)
	case err == nil && first && seen.NoAnswer != nil:
		warn(seen.Notices[0])
	}
	if err == nil && ww.generations == nil {
		ww.generations, err = generationsOf(ctx, client, w)
	}
	if err == nil && !ww.declarationSeen {
		ww.declarationSeen, err = KnowsDeclaration(ctx, client, w)
	}
	switch {
	case err != nil && first && !errors.Is(err, remote.ErrNoLeader):
		return verdict{}, err
	case err != nil:
		return verdict{state: err.Error()}, nil //nolint:nilerr // a later read may succeed
	case ww.To != "" && !w.HasSlot(ww.To):
		return verdict{}, fmt.Errorf("--to: %s is not one of the Deployments of %s", ww.To, w.Name)
	case !ww.declarationSeen:
		return verdict{state: fmt.Sprintf("the coordinator has not acted on %s of the HPA yet; `handover status %s -n %s` shows any fault in it", keys.Active, w.Name, w.Namespace)}, nil
	case !w.CaughtUp(ww.generations):
		return verdict{state: state}, nil
	}
	ww.noteSuspect(w)
	v := ww.pods.judge(ctx, c, ww.Goal, w, ww.verdict(ctx, client, w))
	if seen.NoAnswer != nil {
		v = ww.withoutCoordinator(seen.Objects.Workloads(ww.filter)[0], w, v, time.Since(ww.began), state)
	}
	if v.over && v.err == nil {
		v.state = fmt.Sprintf("%s is on %s: %s", w.Name, w.Active, text.SlotCounts(w))
	}
	return v, nil
}

// noteSuspect keeps the Deployment that was being filled, also once the replicas are on their way back.
func (ww *workloadWait) noteSuspect(w status.Workload) {
	switch h := w.Handover; {
	case h != nil && !h.Back:
		ww.waiter.suspect, ww.waiter.compared = view.Deployment(w.Namespace, h.To), evidence.Options{Paired: true, Twin: h.From}
	case h == nil && ww.waiter.suspect.Name == "":
		ww.waiter.suspect, ww.waiter.compared = view.Deployment(w.Namespace, w.Active), evidence.Options{Paired: true}
	}
}

// verdict judges the handover by the workload's status, and then the pods by the
// active Deployment's own: an update in place is no handover, and leaves the workload Steady.
func (g Goal) verdict(ctx context.Context, client *kube.Client, w status.Workload) verdict {
	if v, settled := g.judgeAsked(ctx, client, w); settled {
		return v
	}
	if v := g.judge(w); !v.over || v.err != nil {
		return v
	}
	active, err := client.Deployment(ctx, w.Namespace, w.Active)
	switch {
	case err != nil:
		return verdict{state: client.Explain(err).Error()}
	case active == nil:
		return g.blocked(w, "has no pods, since its active Deployment "+w.Active+" does not exist")
	}
	return g.judgePods(w, active)
}

// awaitListing gives a coordinator time to see a workload that has just been installed.
func awaitListing(ctx context.Context, c *view.Cluster, filter status.Filter) {
	unlisted := func() bool {
		list, err := c.Ask(ctx, filter)
		return err == nil && len(list.Workloads) == 0
	}
	client, err := c.Client()
	if err != nil || !unlisted() {
		return
	}
	labelled := metav1.ListOptions{LabelSelector: keys.Workload + "=" + filter.Name, Limit: 1}
	if slots, err := client.Typed.AppsV1().Deployments(filter.Namespace).List(ctx, labelled); err != nil || len(slots.Items) == 0 {
		return
	}
	for began := time.Now(); time.Since(began) < 2*reactionTime && unlisted(); {
		c.AwaitChange(ctx, lookGap)
	}
}

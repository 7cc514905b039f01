package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func waitCommand(t *target) *cobra.Command {
	var g goal
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "wait WORKLOAD|deployment/NAME|statefulset/NAME",
		Short: "Wait until a handover or a rollout has ended",
		Long: `Wait until the coordinator has seen both Deployments as they are now, the replicas have moved,
and all pods of the active Deployment are updated and available.
Where an operator edits the Deployments for you, give --image or --to, since it may not have begun.

With deployment/NAME or statefulset/NAME, wait for that object's own rollout, and fail with the cause
once one that waiting will not cure has lasted for --patience. Neither form needs a coordinator to answer.
A new pod that has no readiness probe, or has restarted, has to stay up for --patience.

Exit codes: 0 done; 1 stalled, held, rolled back, aborted, invalid settings, or pods that will not come;
2 error; 3 timed out.`,
		Example: `  kubectl set image deployment/green app=shop:v2 -n shop && handover wait web -n shop --timeout 20m
  handover wait demo-milvus-querynode --image milvusdb/milvus:v2.6.8
  handover wait deployment/api -n shop --patience 30s`,
		Args: oneWorkload, Annotations: verdicts,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			if err := t.completePatience(command, &g.patience); err != nil {
				return err
			}
			g.failsEarly = command.Flags().Changed("patience") || g.image != "" || g.template != ""
			switch o, err := t.object(ctx, args[0]); {
			case err != nil:
				return err
			case g.template != "" && g.to == "":
				return errors.New("--template needs --to, for the Deployment that has it")
			case o.kind != kindWorkload:
				return timedOut(ctx, t.waitForObject(ctx, command, o, g))
			}
			return timedOut(ctx, t.wait(ctx, command, status.Filter(t.key(args)), g))
		},
	}
	flags := command.Flags()
	flags.DurationVar(&timeout, "timeout", time.Hour, "Give up after this long; 0 is never")
	addPatience(command, &g.patience)
	flags.StringVar(&g.to, "to", "", "Also wait until this Deployment is the active one")
	flags.StringVar(&g.template, "template", "", "With --to, fail unless the pod template that serves has this fingerprint, which --no-wait prints")
	flags.StringVar(&g.image, "image", "", "Also wait until the active Deployment runs pods of this image")
	flags.BoolVar(&g.settled, "settled", false, "Also wait until the autoscaler is as you wrote it, and the workload Steady")
	flags.Bool("drained", true, "End once the old Deployment is empty, which is the default")
	flags.BoolVar(&g.throughStalls, "through-stalls", false, "Keep waiting while the workload is stalled, held or otherwise blocked")
	return t.asksCoordinator(command)
}

func (t *target) wait(ctx context.Context, command *cobra.Command, filter status.Filter, g goal) error {
	client, err := t.client()
	if err != nil {
		return err
	}
	var leaders remote.Leaders
	var generations map[string]int64
	var declarationSeen bool
	pods := podCheck{warn: func(note string) { warn(command, note) }}
	state, began := "no answer", time.Now()
	for first := true; ; first = false {
		w, seen, err := t.lookAtOne(ctx, &leaders, filter)
		if first && w == nil && t.awaitListing(ctx, client, &leaders, filter) {
			w, seen, err = t.lookAtOne(ctx, &leaders, filter)
		}
		if w != nil && w.IsProtection() {
			return t.waitForRollout(ctx, command, activeObject(*w), g)
		}
		if dissolved := w != nil && len(w.Slots) < 2 || err != nil && seen.Workloads != nil && seen.silence == nil; dissolved && g.template != "" && generations != nil {
			// Another command has ended the workload. What was asked for may serve all the same.
			return t.waitForRollout(ctx, command, object{kindDeployment, filter.Namespace, g.to}, goal{template: g.template, patience: g.patience, needsPods: true})
		}
		if first && w != nil && seen.cluster != nil {
			warn(command, seen.notices[0])
		}
		if w != nil && generations == nil {
			generations, err = generationsOf(ctx, client, *w)
		}
		if err == nil && !declarationSeen {
			declarationSeen, err = knowsDeclaration(ctx, client, *w)
		}
		now := state
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return exit{exitTimeout, fmt.Errorf("timed out waiting for %s: %s", filter.Name, state)}
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil && first && !errors.Is(err, remote.ErrNoLeader):
			return err
		case err != nil:
			now = err.Error()
		case g.to != "" && !hasSlot(*w, g.to):
			return fmt.Errorf("--to: %s is not one of the Deployments of %s", g.to, w.Name)
		case declarationSeen && caughtUp(*w, generations):
			v := pods.judge(ctx, client, g, *w, g.verdict(ctx, client, *w))
			if seen.cluster != nil {
				v = g.withoutCoordinator(seen.cluster.Workloads(filter)[0], *w, v, time.Since(began), state)
			}
			if v.over {
				if v.err == nil {
					say(command, fmt.Sprintf("%s is on %s: %s", w.Name, w.Active, slotCounts(*w)))
				}
				return v.err
			}
			// A read that the timeout cut short says less than the last state.
			if ctx.Err() == nil {
				now = v.state
			}
		case !declarationSeen:
			now = fmt.Sprintf("the coordinator has not acted on %s of the HPA yet; `handover status %s -n %s` shows any fault in it", keys.Active, w.Name, w.Namespace)
		}
		if now != state {
			state = now
			warn(command, state)
		}
		if pods.proving {
			// No coordinator tells of a pod that merely stays up.
			awaitChange(ctx, nil)
		} else {
			awaitChange(ctx, leaders)
		}
	}
}

func (t *target) lookAtOne(ctx context.Context, leaders *remote.Leaders, filter status.Filter) (*status.Workload, sight, error) {
	seen, err := t.look(ctx, leaders, filter)
	if err != nil {
		return nil, seen, err
	}
	if len(seen.Workloads) == 0 {
		return nil, seen, seen.missing(filter)
	}
	w := &seen.Workloads[0]
	w.Findings = seen.Findings
	return w, seen, nil
}

// awaitListing gives a coordinator time to see a workload that has just been installed, and says whether it has.
func (t *target) awaitListing(ctx context.Context, client *kube.Client, leaders *remote.Leaders, filter status.Filter) bool {
	labelled := metav1.ListOptions{LabelSelector: keys.Workload + "=" + filter.Name, Limit: 1}
	if slots, err := client.Typed.AppsV1().Deployments(filter.Namespace).List(ctx, labelled); err != nil || len(slots.Items) == 0 {
		return false
	}
	for began := time.Now(); time.Since(began) < 2*reactionTime; awaitChange(ctx, *leaders) {
		if seen, err := t.look(ctx, leaders, filter); err != nil || len(seen.Workloads) > 0 {
			return err == nil
		}
	}
	return false
}

// verdict judges the handover by the coordinator's word, and then the pods by the
// active Deployment's own: an update in place is no handover, and leaves the workload Steady.
func (g goal) verdict(ctx context.Context, client *kube.Client, w status.Workload) verdict {
	if v, settled := g.judgeAsked(ctx, client, w); settled {
		return v
	}
	if v := g.judge(w); !v.over || v.err != nil {
		return v
	}
	active, err := client.Typed.AppsV1().Deployments(w.Namespace).Get(ctx, w.Active, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return g.blocked(w, "has no pods, since its active Deployment "+w.Active+" does not exist")
	case err != nil:
		return verdict{state: client.Explain(err).Error()}
	}
	return g.judgePods(w, active)
}

// generationsOf reads the Deployments, so that a Steady from before the
// caller's edit is not taken for the end of its handover.
func generationsOf(ctx context.Context, client *kube.Client, w status.Workload) (map[string]int64, error) {
	generations := map[string]int64{}
	for _, slot := range w.Slots {
		d, err := client.Deployment(ctx, w.Namespace, slot.Name)
		if err != nil {
			return nil, client.Explain(err)
		}
		if d != nil {
			generations[slot.Name] = d.Generation
		}
	}
	return generations, nil
}

// knowsDeclaration says whether the coordinator has seen the annotations as they are
// now. No generation tells of a change to those of an autoscaler.
func knowsDeclaration(ctx context.Context, client *kube.Client, w status.Workload) (bool, error) {
	var autoscalers []config.Annotated
	for _, a := range w.Autoscalers {
		h, err := readAutoscaler(ctx, client, w.Namespace, a)
		if err != nil {
			return false, client.Explain(err)
		}
		if h != nil {
			autoscalers = append(autoscalers, config.Annotated{Kind: a.Kind, Name: a.Name, Annotations: h.Annotations})
		}
	}
	fault := invalidSettings(w)
	if fault == nil {
		return len(w.Slots) < 2 || !slices.ContainsFunc(autoscalers, func(a config.Annotated) bool {
			declared := strings.TrimSpace(a.Annotations[keys.Active])
			return declared != "" && declared != w.Named
		}), nil
	}
	// The caller may just have corrected the fault.
	var slots []config.Annotated
	for _, slot := range w.Slots {
		d, err := client.Deployment(ctx, w.Namespace, slot.Name)
		if err != nil {
			return false, client.Explain(err)
		}
		if d != nil {
			slots = append(slots, config.Annotated{Kind: string(machine.KindSlot), Name: d.Name, Annotations: d.Annotations})
		}
	}
	declared := config.ReadAnnotations(append(slots, autoscalers...))
	blamed := slices.ContainsFunc(autoscalers, func(a config.Annotated) bool { return a.Kind == fault.Kind && a.Name == fault.Name })
	renamed := w.Owner == "" && hasSlot(w, declared.Active) && declared.Active != w.Named
	return declared.Problem != nil || !blamed && !renamed, nil
}

// readAutoscaler passes over a ScaledObject that the caller may not read, and so
// is unlikely to have edited.
func readAutoscaler(ctx context.Context, client *kube.Client, namespace string, a status.Autoscaler) (*kube.HPA, error) {
	if a.Kind != string(machine.KindScaledObject) {
		return client.HPA(ctx, namespace, a.Name)
	}
	h, err := client.ScaledObject(ctx, namespace, a.Name)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return h, err
}

func hasSlot(w status.Workload, name string) bool {
	return slices.ContainsFunc(w.Slots, func(s status.Slot) bool { return s.Name == name })
}

func caughtUp(w status.Workload, generations map[string]int64) bool {
	return w.Error == "" && !slices.ContainsFunc(w.Slots, func(s status.Slot) bool { return s.Generation < generations[s.Name] })
}

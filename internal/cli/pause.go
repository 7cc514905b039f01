package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// uptakePatience is how long a coordinator that answers has to act on a pause or its end.
	uptakePatience = 15 * time.Second
	// hiddenPatience is shorter, since there may be no coordinator at all.
	hiddenPatience = 3 * time.Second
)

func pauseCommand(t *target) *cobra.Command {
	var pause record.Pause
	var length time.Duration
	command := t.onAutoscaler(&cobra.Command{
		Use:   "pause OBJECT",
		Short: "Keep an HPA or a ScaledObject from scaling, for a time",
		Long: `Keep an autoscaler from scaling until the time is up. OBJECT is hpa/NAME or scaledobject/NAME,
or what it scales: deployment/NAME, statefulset/NAME or a workload. It still keeps the count within its bounds.
A second pause takes the place of the first.`,
		Example: `  handover pause hpa/web -n shop --for 2h --reason "database migration"
  handover pause deployment/web -n shop --only down`,
		PreRunE: func(*cobra.Command, []string) error {
			switch {
			case length < time.Second || length > record.LongestPause:
				return fmt.Errorf("--for must be between 1s and %.0fh, since a pause always expires", record.LongestPause.Hours())
			case pause.Only != "" && pause.Only != "up" && pause.Only != "down":
				return fmt.Errorf("--only takes up or down, not %q", pause.Only)
			}
			return nil
		},
	}, func(ctx context.Context, command *cobra.Command, s pausable) error {
		h := s.Objects.HPA
		if h.Controller != nil {
			return fmt.Errorf("%s %s controls it and would undo a pause; pause that instead", h.Controller.Kind, h.Controller.Name)
		}
		pause.By, pause.Reason = s.Client.Caller(ctx), plaintext.Clip(pause.Reason)
		pause.Until = time.Now().Add(length + time.Second/2).UTC().Round(time.Second)
		if err := s.Pause(ctx, pause); err != nil {
			return err
		}
		say(command, s.argument()+": "+pause.String())
		if doubt := t.doubtOfItsEnd(ctx, s, pause); doubt != "" {
			warn(command, fmt.Sprintf("%s You can end it with `%s`.", doubt, s.Objects.ResumeCommand()))
		}
		return nil
	})
	flags := command.Flags()
	flags.DurationVar(&length, "for", time.Hour, "How long")
	flags.StringVar(&pause.Only, "only", "", "up or down, to stop just that direction")
	flags.StringVar(&pause.Reason, "reason", "", "Shown in status")
	return command
}

// doubtOfItsEnd is empty once a coordinator has taken a pause on. That one answers is not
// enough, since it may watch other namespaces, or be a dry run.
func (t *target) doubtOfItsEnd(ctx context.Context, s pausable, pause record.Pause) string {
	untaken := "No coordinator has taken this pause on, so nothing may end it. Check that one watches namespace " + s.Objects.HPA.Namespace + "."
	switch {
	case s.hidden():
		return "Only a running coordinator ends this pause on time, and your rights do not show whether there is one."
	case errors.Is(s.silence, remote.ErrUnwatched):
		return untaken
	case s.silence != nil:
		return "Nothing ends this pause until `handover run` is running: " + s.silence.Error() + "."
	}
	over := func() bool { return time.Now().After(pause.Until) && s.thawed(ctx) }
	if !within(ctx, uptakePatience, func() bool { return t.phaseOfPause(ctx, s) == machine.Paused || over() }) {
		return untaken
	}
	return ""
}

func resumeCommand(t *target) *cobra.Command {
	return t.onAutoscaler(&cobra.Command{
		Use:     "resume OBJECT",
		Short:   "End a pause that `handover pause` began",
		Example: "  handover resume hpa/web -n shop",
	}, func(ctx context.Context, command *cobra.Command, s pausable) error {
		outcome, err := t.resume(ctx, s)
		if err == nil {
			say(command, s.argument()+": "+outcome)
		}
		return err
	})
}

// resume leaves the thaw to a coordinator, which alone can wait until the HPA has forgotten
// what it wanted meanwhile. If none does it, the command does.
func (t *target) resume(ctx context.Context, s pausable) (outcome string, err error) {
	h := s.Objects.HPA
	switch {
	case h.Annotations[keys.Freeze] != "" && workload.Autoscaler(h).Damaged():
		return "resumed. Its record was damaged, so the directions that Handover had disabled have the default policy; compare its behavior with your manifest",
			(&protected.Command{Restore: true}).Run(ctx, s.Cluster)
	case h.Annotations[keys.ManualPause] != "":
	case workload.Autoscaler(h).Frozen():
		return fmt.Sprintf("not paused by hand, but held for a rollout; `%s` ends that", s.Objects.RestoreCommand()), nil
	default:
		return "not paused by hand; nothing to do", nil
	}
	outcome = "resumed"
	if s.silence == nil || s.hidden() {
		if err := s.Unpause(ctx); err != nil {
			return "", err
		}
		patience := uptakePatience
		if s.hidden() {
			patience = hiddenPatience
		}
		if within(ctx, patience, func() bool {
			if s.silence == nil && t.phaseOfPause(ctx, s) == machine.Protecting {
				outcome = "the pause is over; its count stays held until its rollout is"
				return true
			}
			return s.thawed(ctx)
		}) {
			return outcome, nil
		}
		if s.hidden() && s.heldForRollout(ctx) {
			return fmt.Sprintf("the pause is over; its count stays held for a rollout. If no coordinator runs to end that, use `%s`", s.Objects.RestoreCommand()), nil
		}
	}
	return outcome, (&protected.Command{Restore: true}).Run(ctx, s.Cluster)
}

func within(ctx context.Context, patience time.Duration, met func() bool) bool {
	return wait.PollUntilContextTimeout(ctx, 2*frameGap, patience, true, func(context.Context) (bool, error) { return met(), nil }) == nil
}

// pausable is the autoscaler that a verb acts on.
type pausable struct {
	protected.Cluster
	// silence says why no coordinator answered. Otherwise leaders are those that did.
	silence error
	leaders *remote.Leaders
}

func (s pausable) argument() string { return s.Objects.HPA.Object(s.Objects.HPA.Kind()).Argument() }

// hidden says that a coordinator may well run, beyond the caller's rights.
func (s pausable) hidden() bool {
	return errors.Is(s.silence, remote.ErrHidden) || apierrors.IsForbidden(s.silence)
}

func (s pausable) thawed(ctx context.Context) bool {
	h, err := s.Client.Autoscaler(ctx, s.Objects.HPA)
	return err == nil && (h == nil || !workload.Autoscaler(h).Frozen())
}

// heldForRollout says that a coordinator would keep the autoscaler frozen, now that its pause is over.
func (s pausable) heldForRollout(ctx context.Context) bool {
	h, err := s.Client.Autoscaler(ctx, s.Objects.HPA)
	return err == nil && h != nil && workload.Autoscaler(h).FrozenForRollout()
}

// phaseOfPause is empty unless a coordinator lists the autoscaler.
func (t *target) phaseOfPause(ctx context.Context, s pausable) machine.Phase {
	// A list that fails has no workloads, and is asked for again.
	list, _ := t.askKnown(ctx, s.leaders, status.Filter{Namespace: s.Objects.HPA.Namespace})
	for _, w := range list.Workloads {
		for _, a := range w.Autoscalers {
			if a.Kind == string(s.Objects.HPA.Kind()) && a.Name == s.Objects.HPA.Name && a.Protection != "" {
				return a.Protection
			}
		}
	}
	return ""
}

// onAutoscaler makes a verb that writes to autoscalers, with the caller's own rights.
func (t *target) onAutoscaler(command *cobra.Command, act func(context.Context, *cobra.Command, pausable) error) *cobra.Command {
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one object, as in `%s hpa/web -n shop`", command.CommandPath())
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), 3*requestTimeout)
		defer cancel()
		o, err := t.object(ctx, args[0])
		if err != nil {
			return err
		}
		s := pausable{leaders: new(remote.Leaders)}
		// A caller who may read only autoscalers sees no workloads, and needs none.
		seen, err := t.look(ctx, s.leaders, status.Filter{Namespace: o.namespace})
		s.silence = cmp.Or(seen.silence, err)
		for _, meant := range autoscalersMeant(o, seen.Workloads) {
			if s.Cluster, err = t.autoscalerOf(ctx, meant); err != nil {
				return err
			}
			switch err := act(ctx, command, s); {
			case apierrors.IsForbidden(err):
				return fmt.Errorf("%s: %w; `%s` needs to get, list and patch it", s.argument(), err, command.CommandPath())
			case err != nil:
				return fmt.Errorf("%s: %w", s.argument(), s.Client.Explain(err))
			}
		}
		return nil
	}
	return t.asksCoordinator(command)
}

// autoscalersMeant lets a workload stand for all its autoscalers, since in a handover either may be the live one.
func autoscalersMeant(o object, known []status.Workload) (meant []object) {
	if i := slices.IndexFunc(known, func(w status.Workload) bool { return o.kind == kindWorkload && w.Name == o.name }); i >= 0 {
		for _, a := range known[i].Autoscalers {
			meant = append(meant, object{objectKind(a.Kind), o.namespace, a.Name})
		}
	}
	if len(meant) == 0 {
		return []object{o}
	}
	return meant
}

// autoscalerOf needs no right but to read autoscalers.
func (t *target) autoscalerOf(ctx context.Context, o object) (cluster protected.Cluster, err error) {
	if cluster.Client, err = t.client(); err != nil {
		return cluster, err
	}
	cluster.Cache, cluster.Config = kubecache.New(cluster.Client, []string{o.namespace}), &config.Config{}
	if err := cluster.Cache.LoadAutoscalers(ctx); err != nil {
		return cluster, err
	}
	found := slices.DeleteFunc(cluster.Cache.Autoscalers(o.namespace), func(h *kube.HPA) bool {
		itself := string(h.Kind()) == string(o.kind) && h.Name == o.name
		target := h.Target()
		return !itself && (cmp.Or(h.Slot(), target.Name) != o.name || target.Kind != string(o.kind) && o.kind != kindWorkload)
	})
	switch {
	case len(found) > 1:
		return cluster, fmt.Errorf("several autoscalers scale %s; name one, such as %s", o, found[0].Object(found[0].Kind()).Argument())
	case len(found) == 0:
		if h := cluster.Cache.HPAs.Get(o.namespace, o.name); h != nil && o.kind == kindHPA {
			return cluster, fmt.Errorf("KEDA keeps hpa/%s and would undo a pause; name scaledobject/%s instead", h.Name, h.Controller.Name)
		}
		return cluster, fmt.Errorf("found no autoscaler for %s in namespace %s; `kubectl get hpa -n %[2]s` lists them", o, o.namespace)
	}
	cluster.Objects = new(protected.Gather(cluster.Cache, cluster.Config, found[0]))
	return cluster, nil
}

// activeObject is a pair's active slot, or the target of a protection.
func activeObject(w status.Workload) object {
	return object{cmp.Or(objectKind(w.Kind), kindDeployment), w.Namespace, w.Active}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func pauseCommand(t *target) *cobra.Command {
	var pause fsm.Pause
	var length time.Duration
	command := t.onAutoscaler(&cobra.Command{
		Use:   "pause OBJECT",
		Short: "Keep an HPA or a ScaledObject from scaling, for a time",
		Long: `Keep an autoscaler from scaling until the time is up. OBJECT is hpa/NAME or scaledobject/NAME,
or what it scales: deployment/NAME, statefulset/NAME or a workload. It still keeps the count within its bounds.`,
		Example: `  handover pause hpa/web -n shop --for 2h --reason "database migration"
  handover pause deployment/web -n shop --only down`,
		PreRunE: func(*cobra.Command, []string) error {
			switch {
			case length < time.Second || length > fsm.LongestPause:
				return fmt.Errorf("--for must be between 1s and %s, since a pause always expires", fsm.LongestPause)
			case pause.Only != "" && pause.Only != "up" && pause.Only != "down":
				return fmt.Errorf("--only takes up or down, not %q", pause.Only)
			}
			return nil
		},
	}, func(ctx context.Context, command *cobra.Command, cluster protected.Cluster, coordinated bool) error {
		h := cluster.Objects.HPA
		switch a := workload.Autoscaler(h); {
		case h.Controller != nil:
			return fmt.Errorf("%s %s controls it and would undo a pause; pause that instead", h.Controller.Kind, h.Controller.Name)
		case a.Record != "" || h.Paused():
			return fmt.Errorf("a handover has it now; see `handover status -n %s`, and `handover hold` to stop that", h.Namespace)
		}
		pause.Until, pause.By, pause.Reason = time.Now().Add(length).UTC().Truncate(time.Second), cluster.Client.Caller(ctx), status.Clip(pause.Reason)
		if err := cluster.SetPause(ctx, &pause); err != nil {
			return err
		}
		if err := new(protected.Command).Run(ctx, cluster); err != nil {
			return err
		}
		argument := workload.Autoscaler(h).Argument()
		say(command, argument+": "+pause.String())
		if !coordinated {
			warn(command, fmt.Sprintf("No coordinator was found, so nothing ends this pause. Start `handover run`, or end it with `handover resume %s -n %s`.", argument, h.Namespace))
		}
		return nil
	})
	flags := command.Flags()
	flags.DurationVar(&length, "for", time.Hour, "How long")
	flags.StringVar(&pause.Only, "only", "", "up or down, to stop just that direction")
	flags.StringVar(&pause.Reason, "reason", "", "Shown in status")
	return command
}

func resumeCommand(t *target) *cobra.Command {
	return t.onAutoscaler(&cobra.Command{
		Use:     "resume OBJECT",
		Short:   "End a pause that `handover pause` began",
		Example: "  handover resume hpa/web -n shop",
	}, func(ctx context.Context, command *cobra.Command, cluster protected.Cluster, coordinated bool) error {
		h := cluster.Objects.HPA
		argument := workload.Autoscaler(h).Argument()
		if h.Annotations[keys.ManualPause] == "" {
			say(command, argument+" is not paused by hand; nothing to do")
			return nil
		}
		if err := cluster.SetPause(ctx, nil); err != nil {
			return err
		}
		// Only a coordinator can wait until the HPA has forgotten what it wanted meanwhile.
		if !coordinated {
			if err := (&protected.Command{Restore: true}).Run(ctx, cluster); err != nil {
				return err
			}
		}
		say(command, argument+": resumed")
		return nil
	})
}

// onAutoscaler makes a verb that writes to one autoscaler, with the caller's own rights.
// Coordinated says that a coordinator was found.
func (t *target) onAutoscaler(command *cobra.Command, act func(ctx context.Context, command *cobra.Command, cluster protected.Cluster, coordinated bool) error) *cobra.Command {
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one object, as in `%s hpa/web -n shop`", command.CommandPath())
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), 2*requestTimeout)
		defer cancel()
		o, err := t.object(ctx, args[0])
		if err != nil {
			return err
		}
		list, silence := t.ask(ctx, status.Filter{Namespace: o.namespace})
		cluster, err := t.autoscalerOf(ctx, o, list)
		if err != nil {
			return err
		}
		if err := act(ctx, command, cluster, silence == nil); err != nil {
			return fmt.Errorf("%s: %w", args[0], cluster.Client.Explain(err))
		}
		return nil
	}
	return t.asksCoordinator(command)
}

// autoscalerOf needs no right but to read autoscalers.
func (t *target) autoscalerOf(ctx context.Context, o object, known status.List) (cluster protected.Cluster, err error) {
	if cluster.Client, err = t.client(); err != nil {
		return cluster, err
	}
	cluster.Cache, cluster.Config = kube.NewCache(cluster.Client, []string{o.namespace}), &config.Config{}
	if err := cluster.Cache.LoadAutoscalers(ctx); err != nil {
		return cluster, err
	}
	for _, w := range known.Workloads {
		if o.kind == kindWorkload && w.Name == o.name && w.Source != status.SourceProtection {
			o.kind, o.name = kindDeployment, w.Active
		}
	}
	var found []*kube.HPA
	for _, h := range cluster.Cache.Autoscalers(o.namespace) {
		itself := string(h.Kind()) == string(o.kind) && h.Name == o.name
		if target := h.Target(); itself || target.Name == o.name && (target.Kind == string(o.kind) || o.kind == kindWorkload) {
			found = append(found, h)
		}
	}
	switch {
	case len(found) > 1:
		return cluster, errors.New("several autoscalers scale " + o.String() + "; name one, such as " + workload.Autoscaler(found[0]).Argument())
	case len(found) == 0:
		return cluster, fmt.Errorf("no autoscaler for %s in namespace %s; `kubectl get hpa -n %[2]s` lists them, and for KEDA's, name the scaledobject", o, o.namespace)
	}
	cluster.Objects = new(protected.Gather(cluster.Cache, cluster.Config, found[0]))
	return cluster, nil
}

package pause

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// pausable is the autoscaler that a verb acts on.
type pausable struct {
	protected.Cluster
	// noAnswer says why no coordinator answered, if none did.
	noAnswer error
	view     *view.Cluster
}

func (s pausable) argument() string { return s.Objects.HPA.Object(s.Objects.HPA.Kind()).Argument() }

// hidden says that a coordinator may well run, beyond the caller's rights.
func (s pausable) hidden() bool {
	return errors.Is(s.noAnswer, remote.ErrHidden) || apierrors.IsForbidden(s.noAnswer)
}

func (s pausable) scalesAgain(ctx context.Context) bool {
	h, err := s.Client.Autoscaler(ctx, s.Objects.HPA)
	return err == nil && (h == nil || !workload.Autoscaler(h).Frozen())
}

// heldForRollout says that a coordinator would keep the autoscaler frozen, now that its pause is over.
func (s pausable) heldForRollout(ctx context.Context) bool {
	h, err := s.Client.Autoscaler(ctx, s.Objects.HPA)
	return err == nil && h != nil && workload.Autoscaler(h).FrozenForRollout()
}

// phaseOfPause is empty unless a coordinator lists the autoscaler.
func (s pausable) phaseOfPause(ctx context.Context) machine.Phase {
	// A list that fails has no workloads, and is asked for again.
	list, _ := s.view.Ask(ctx, status.Filter{Namespace: s.Objects.HPA.Namespace})
	for _, w := range list.Workloads {
		for _, a := range w.Autoscalers {
			if a.Kind == string(s.Objects.HPA.Kind()) && a.Name == s.Objects.HPA.Name && a.Protection != "" {
				return a.Protection
			}
		}
	}
	return ""
}

// forEach runs a verb on each autoscaler that an argument stands for.
func forEach(ctx context.Context, c *view.Cluster, verb, object string, act func(context.Context, pausable) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*commands.RequestTimeout)
	defer cancel()
	o, err := c.Object(ctx, object)
	if err != nil {
		return err
	}
	// A caller who may read only autoscalers sees no workloads, and needs none.
	seen, err := c.Look(ctx, status.Filter{Namespace: o.Namespace})
	s := pausable{noAnswer: cmp.Or(seen.NoAnswer, err), view: c}
	for _, meant := range autoscalersMeant(o, seen.Workloads) {
		if s.Cluster, err = autoscalerOf(ctx, c, meant); err != nil {
			return err
		}
		switch err := act(ctx, s); {
		case apierrors.IsForbidden(err):
			return fmt.Errorf("%s: %w; `handover %s` needs to get, list and patch it", s.argument(), err, verb)
		case err != nil:
			return fmt.Errorf("%s: %w", s.argument(), s.Client.Explain(err))
		}
	}
	return nil
}

// autoscalersMeant lets a workload stand for all its autoscalers, since in a handover either may be the live one.
func autoscalersMeant(o view.Object, known []status.Workload) (meant []view.Object) {
	if i := slices.IndexFunc(known, func(w status.Workload) bool { return o.Kind == view.KindWorkload && w.Name == o.Name }); i >= 0 {
		for _, a := range known[i].Autoscalers {
			meant = append(meant, view.Object{Kind: view.Kind(a.Kind), Namespace: o.Namespace, Name: a.Name})
		}
	}
	if len(meant) == 0 {
		return []view.Object{o}
	}
	return meant
}

// autoscalerOf needs no right but to read autoscalers.
func autoscalerOf(ctx context.Context, c *view.Cluster, o view.Object) (cluster protected.Cluster, err error) {
	if cluster.Client, err = c.Client(); err != nil {
		return cluster, err
	}
	cluster.Config = &config.Config{}
	if cluster.Cache, err = c.Autoscalers(ctx, o.Namespace); err != nil {
		return cluster, err
	}
	found := slices.DeleteFunc(cluster.Cache.Autoscalers(o.Namespace), func(h *kube.HPA) bool {
		itself := string(h.Kind()) == string(o.Kind) && h.Name == o.Name
		target := h.Target()
		return !itself && (cmp.Or(h.Slot(), target.Name) != o.Name || target.Kind != string(o.Kind) && o.Kind != view.KindWorkload)
	})
	switch {
	case len(found) > 1:
		return cluster, fmt.Errorf("several autoscalers scale %s; name one, such as %s", o, found[0].Object(found[0].Kind()).Argument())
	case len(found) == 0:
		if h := cluster.Cache.HPAs.Get(o.Namespace, o.Name); h != nil && o.Kind == view.KindHPA {
			return cluster, fmt.Errorf("KEDA keeps hpa/%s and would undo a pause; name scaledobject/%s instead", h.Name, h.Controller.Name)
		}
		return cluster, fmt.Errorf("found no autoscaler for %s in namespace %s; `kubectl get hpa -n %[2]s` lists them", o, o.Namespace)
	}
	cluster.Objects = new(protected.Gather(cluster.Cache, cluster.Config, found[0]))
	return cluster, nil
}

package await

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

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

// KnowsDeclaration says whether the coordinator has seen the annotations as they are
// now. No generation tells of a change to those of an autoscaler.
func KnowsDeclaration(ctx context.Context, client *kube.Client, w status.Workload) (bool, error) {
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
	fault := w.InvalidSettings()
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
	renamed := w.Owner == "" && w.HasSlot(declared.Active) && declared.Active != w.Named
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

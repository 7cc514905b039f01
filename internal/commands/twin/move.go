package twin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands/release"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
)

// Move is two Deployments that are a workload for one handover.
type Move struct {
	Pair
	// Workload is the same in both directions, so that the opposite move is the way back.
	Workload string
}

func moveWorkload(from, to string) string {
	return strings.TrimRight(fmt.Sprintf("%.*s", validation.LabelValueMaxLength, "move-"+min(from, to)), "-.")
}

// Begun says that an earlier run has asked for a handover.
func (m Move) Begun() bool {
	return m.To.Labels[keys.Workload] == m.Workload && (m.From == nil || m.From.Labels[keys.Workload] == m.Workload)
}

// PlanMove only reads.
func (n Namespace) PlanMove(ctx context.Context, from, to string) (m Move, err error) {
	if from == to {
		return m, errors.New("--to names the same Deployment; name the one that gets the replicas")
	}
	m.Workload = moveWorkload(from, to)
	target, err := n.Get(ctx, to)
	if err != nil {
		return m, err
	}
	source, err := n.Get(ctx, from)
	if m.From, m.To = source.Deployment, target.Deployment; err != nil && (!errors.Is(err, errNoDeployment) || !m.Begun()) {
		return m, err
	}
	n.Command.Look(exclusive.Deployments(m.slots()...)...)
	for _, d := range m.slots() {
		if other, moving := begun(d, record.VerbMove); moving && other.To != from && other.To != to {
			return m, fmt.Errorf("%s is being moved to %s: %s. Finish that with `handover move %[1]s --to %[2]s -n %[4]s`; if it was given up before any replica moved, run `kubectl label deployment %[1]s -n %[4]s %[5]s-`",
				d.Name, other.To, other, n.Name, keys.Workload)
		}
		if workload := d.Labels[keys.Workload]; workload != "" && workload != m.Workload {
			return m, fmt.Errorf("%s belongs to the workload %s; see `handover status %[2]s -n %s`", d.Name, workload, n.Name)
		}
		if err := checkFree(d); err != nil {
			return m, err
		}
	}
	if others, err := n.others(ctx, m.Workload, from, to); err != nil {
		return m, err
	} else if len(others) > 0 {
		return m, fmt.Errorf("a move with %s has not been finished; see `handover status %s -n %s`", others[0].Name, m.Workload, n.Name)
	}
	if m.Pair, err = n.withAutoscalers(ctx, m.Pair); err != nil || m.Moved() || m.Begun() {
		return m, err
	}
	services, err := n.Client.Typed.CoreV1().Services(n.Name).List(ctx, metav1.ListOptions{})
	if err != nil {
		return m, err
	}
	return m, release.CheckServices(services.Items, &m.From.Spec.Template, &m.To.Spec.Template)
}

func (m Move) leaves(selector labels.Selector) bool {
	selects := func(d *appsv1.Deployment) bool { return selector.Matches(labels.Set(d.Spec.Template.Labels)) }
	return selects(m.From) && !selects(m.To)
}

// BudgetsLeft names the PodDisruptionBudgets that cover only the old pods, as far as the caller may see them.
func (n Namespace) BudgetsLeft(ctx context.Context, m Move) (names []string, err error) {
	budgets, err := n.Client.Typed.PolicyV1().PodDisruptionBudgets(n.Name).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, budget := range budgets.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && m.leaves(selector) {
			names = append(names, budget.Name)
		}
	}
	return names, nil
}

// MayMove names the rights that the caller lacks for the whole move.
func (n Namespace) MayMove(ctx context.Context, m Move) error {
	var names []string
	for _, d := range m.slots() {
		names = append(names, d.Name)
	}
	return n.require(ctx, append(unmarkRights(names...), right{"get", kube.HPAResource, ""})...)
}

// JoinOld is the first write of a move. It starts nothing, and tells any other move where this one leads.
func (n Namespace) JoinOld(ctx context.Context, m Move, reason string) error {
	return n.join(ctx, m.From, m.Workload, exclusive.Stating(n.Command.Statements(), n.Command.Sign(ctx, reason)))
}

// JoinNew starts the handover. The request comes with the label, so the coordinator never has to guess a direction.
func (n Namespace) JoinNew(ctx context.Context, m Move, reason string) error {
	return n.join(ctx, m.To, m.Workload, n.lastRequest(ctx, m.Pair, reason)...)
}

// GiveUp takes the old Deployment out of a move that has not begun, unless another command has it by now.
func (n Namespace) GiveUp(ctx context.Context, m Move) error {
	from, fromErr := n.Get(ctx, m.From.Name)
	to, toErr := n.Get(ctx, m.To.Name)
	if fromErr != nil || toErr == nil && to.Labels[keys.Workload] == m.Workload {
		return fromErr
	}
	if s, moving := begun(from.Deployment, record.VerbMove); !moving || s.To != m.To.Name {
		return nil
	}
	_, err := n.unmark(ctx, from.Name, from.Annotations[keys.Command])
	return err
}

// FinishMove takes both Deployments out of their workload, if the new one still has the replicas and that template.
func (n Namespace) FinishMove(ctx context.Context, from, to, template string) (m Move, err error) {
	err = exclusive.Retry(ctx, func() error {
		if m, err = n.PlanMove(ctx, from, to); err != nil {
			return err
		}
		if err := n.checkRest(m.Pair, template); err != nil {
			return err
		}
		// The new one goes last: if the old one has been deleted, it alone shows that the move is to be finished.
		for _, d := range m.slots() {
			if _, err := n.unmark(ctx, d.Name, n.Command.Mark(string(d.UID))); err != nil {
				return err
			}
		}
		return nil
	})
	return m, err
}

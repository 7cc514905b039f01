package twin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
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
	if m.To, err = n.Get(ctx, to); err != nil {
		return m, err
	}
	if m.From, err = n.Get(ctx, from); err != nil && (!errors.Is(err, errNoDeployment) || !m.Begun()) {
		return m, err
	}
	for _, d := range m.slots() {
		if workload := d.Labels[keys.Workload]; workload != "" && workload != m.Workload {
			return m, fmt.Errorf("%s belongs to the workload %s; use `handover switch` there, or take it out with `handover init --undo`", d.Name, workload)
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
	return m, m.checkServices(services.Items)
}

// checkServices refuses a move after which a Service would have lost its pods.
func (m Move) checkServices(services []corev1.Service) error {
	for _, s := range services {
		if len(s.Spec.Selector) > 0 && m.leaves(labels.SelectorFromSet(s.Spec.Selector)) {
			return fmt.Errorf("the Service %s selects the pods of %s but not those of %s; give them the labels %s, or select by labels that both have with `kubectl edit service %s -n %s`",
				s.Name, m.From.Name, m.To.Name, labels.Set(s.Spec.Selector), s.Name, s.Namespace)
		}
	}
	return nil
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

// JoinOld is the first write of a move. It starts nothing.
func (n Namespace) JoinOld(ctx context.Context, m Move) error {
	_, err := n.join(ctx, m.From, m.Workload, nil)
	return err
}

// JoinNew starts the handover. The request comes with the label, so the coordinator never has to guess a direction.
func (n Namespace) JoinNew(ctx context.Context, m Move, request []fsm.Annotate) error {
	_, err := n.join(ctx, m.To, m.Workload, m.lastRequest(request))
	return err
}

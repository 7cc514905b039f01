package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/handover-dev/handover/internal/fsm/load"
)

// Autoscaler declares a workload's HPA, with the fields of autoscaling/v2.
type Autoscaler struct {
	MinReplicas *int32                                         `json:"minReplicas"`
	MaxReplicas *int32                                         `json:"maxReplicas"`
	Metrics     []autoscalingv2.MetricSpec                     `json:"metrics"`
	Behavior    *autoscalingv2.HorizontalPodAutoscalerBehavior `json:"behavior"`
}

func (a *Autoscaler) validate() error {
	switch {
	case a.MinReplicas == nil && a.MaxReplicas == nil:
		return errors.New("give maxReplicas, or only minReplicas for an HPA that exists")
	case a.MinReplicas != nil && *a.MinReplicas < 1:
		return at("minReplicas", errors.New("it must be at least 1"))
	case a.MaxReplicas != nil && *a.MaxReplicas < 1:
		return at("maxReplicas", errors.New("it must be at least 1"))
	}
	for i, metric := range a.Metrics {
		if err := checkMetric(metric); err != nil {
			return atIndex("metrics", i, err)
		}
	}
	if b := a.Behavior; b != nil {
		if err := cmp.Or(checkRules(b.ScaleUp), checkRules(b.ScaleDown)); err != nil {
			return at("behavior", err)
		}
	}
	return nil
}

// checkMetric catches the usual slips here, where a line can be named. The API
// server has the last word.
func checkMetric(m autoscalingv2.MetricSpec) error {
	if err := oneOf(m.Type, autoscalingv2.ResourceMetricSourceType, autoscalingv2.ContainerResourceMetricSourceType,
		autoscalingv2.PodsMetricSourceType, autoscalingv2.ObjectMetricSourceType, autoscalingv2.ExternalMetricSourceType); err != nil {
		return fmt.Errorf("type: %w", err)
	}
	targets := load.MetricTargets(&m)
	target := targets[m.Type]
	if target == nil || len(targets) != 1 {
		return fmt.Errorf("a metric of type %s needs that source and no other", m.Type)
	}
	if err := oneOf(target.Type, autoscalingv2.UtilizationMetricType, autoscalingv2.ValueMetricType, autoscalingv2.AverageValueMetricType); err != nil {
		return fmt.Errorf("target.type: %w", err)
	}
	positive := func(q *resource.Quantity) bool { return q != nil && q.Sign() > 0 }
	switch {
	case target.Type == autoscalingv2.UtilizationMetricType && (target.AverageUtilization == nil || *target.AverageUtilization < 1):
		return errors.New("a target of type Utilization needs an averageUtilization above 0")
	case target.Type == autoscalingv2.ValueMetricType && !positive(target.Value):
		return errors.New("a target of type Value needs a value above 0")
	case target.Type == autoscalingv2.AverageValueMetricType && !positive(target.AverageValue):
		return errors.New("a target of type AverageValue needs an averageValue above 0")
	}
	return nil
}

func checkRules(rules *autoscalingv2.HPAScalingRules) error {
	if rules == nil {
		return nil
	}
	var errs []error
	if rules.SelectPolicy != nil {
		errs = append(errs, oneOf(*rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect, autoscalingv2.MinChangePolicySelect, autoscalingv2.DisabledPolicySelect))
	}
	for _, policy := range rules.Policies {
		errs = append(errs, oneOf(policy.Type, autoscalingv2.PodsScalingPolicy, autoscalingv2.PercentScalingPolicy))
		if policy.Value < 1 || policy.PeriodSeconds < 1 {
			errs = append(errs, errors.New("a policy needs a value and periodSeconds above 0"))
		}
	}
	return cmp.Or(errs...)
}

// quantityForm bounds the digits and the exponent, since parsing and comparing
// take time in proportion to the number's size.
var quantityForm = regexp.MustCompile(`^[+-]?[0-9.]{1,30}([eE][+-]?[0-9]{1,2}|[A-Za-z]{1,2})?$`)

func parseQuantity(text string, into *resource.Quantity) (err error) {
	if quantityForm.MatchString(text) {
		if *into, err = resource.ParseQuantity(text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s is not a quantity, such as 500m, 1.5 or 1k", quote([]byte(text)))
}

package main

import (
	"context"
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/keys"
)

const (
	bareName      = "bare"
	protectedName = "protected"
	warmUp        = 4 * time.Second
)

func (t *story) protect(ctx context.Context) error {
	t.say("Two Deployments have 6 pods, an HPA and constant load. New pods use three times the CPU while they warm up.")
	if err := t.createTwins(ctx); err != nil {
		return err
	}
	if err := t.show(ctx, t.kubectl, "annotate", "deployment/"+protectedName, keys.Protect+"=true", keys.WarmUp+"="+warmUp.String()); err != nil {
		return err
	}
	if err := t.show(ctx, t.kubectl, "set", "image", "deployment/"+bareName, "deployment/"+protectedName, "app=shop:2"); err != nil {
		return err
	}
	bare, protected, err := t.followTwins(ctx)
	if err != nil {
		return fmt.Errorf("the protection did not begin and end: %w", err)
	}
	if bare == usualPods || protected != usualPods {
		return fmt.Errorf("the bare Deployment had up to %d pods, and the protected one %d", bare, protected)
	}
	t.verified(fmt.Sprintf("the bare rollout took up to %d pods; the protected one kept %d, and has its HPA back", bare, protected))
	return nil
}

func (t *story) createTwins(ctx context.Context) error {
	twins := []scenario.AppOptions{{Name: bareName}, {Name: protectedName}}
	for _, app := range twins {
		if _, err := t.plane.Client.AppsV1().Deployments(namespace).Create(ctx, app.Deployment(), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	for _, app := range twins {
		if err := t.awaitRolledOut(ctx, "deployment/"+app.Name); err != nil {
			return err
		}
		t.metrics.SetLoad(namespace, app.Pods(), usualPods*loadPerPod)
		t.metrics.SetWarmUp(namespace, app.Pods(), actors.WarmUp{Factor: 3, For: warmUp})
		if _, err := t.plane.Client.AutoscalingV2().HorizontalPodAutoscalers(namespace).Create(ctx, app.HPA(), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// followTwins prints a row for each change until the protection is over, and returns the highest counts.
func (t *story) followTwins(ctx context.Context) (mostBare, mostProtected int32, err error) {
	const rowFormat = "%-6v %-10v %s"
	t.say(fmt.Sprintf(rowFormat, "BARE", "PROTECTED", "ITS HPA"))
	last, begun := "", false
	err = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		deployments, err := t.plane.Client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		hpa, err := t.plane.Client.AutoscalingV2().HorizontalPodAutoscalers(namespace).Get(ctx, protectedName, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		counts, state := map[string]int32{}, "live"
		for _, d := range deployments.Items {
			counts[d.Name] = *d.Spec.Replicas
		}
		if b := hpa.Spec.Behavior; b != nil && *b.ScaleUp.SelectPolicy == autoscalingv2.DisabledPolicySelect {
			state, begun = "held", true
		}
		if row := fmt.Sprintf(rowFormat, counts[bareName], counts[protectedName], state); row != last {
			t.say(row)
			last = row
		}
		mostBare, mostProtected = max(mostBare, counts[bareName]), max(mostProtected, counts[protectedName])
		return begun && hpa.Annotations[keys.Freeze] == "", nil
	})
	return mostBare, mostProtected, err
}

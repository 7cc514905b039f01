//go:build e2e

package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/output/status"
)

// BenchmarkCrowd releases 200 workloads at once, and holds each to the
// guarantees. Every request for the first one hangs until all others are done.
// Then the Deployment controller rolls all 200 in place, for comparison.
func BenchmarkCrowd(b *testing.B) {
	const crowd, replicas = 200, 3
	s := scenario.Alone(b, plane.Options{HPASyncPeriod: 15 * time.Second, WatchCache: true})
	s.Patience = 10 * time.Minute
	all := s.Follow("crowd", [2]string{}, nil)
	deployments, hpas := s.Plane.Client.AppsV1().Deployments(s.Namespace), s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace)
	each(s, 0, crowd, func(w string) error {
		_, blue := deployments.Create(s.Ctx, slotOf(w, "blue", replicas), metav1.CreateOptions{})
		_, green := deployments.Create(s.Ctx, slotOf(w, "green", 0), metav1.CreateOptions{})
		_, hpa := hpas.Create(s.Ctx, hpaOf(w, replicas), metav1.CreateOptions{})
		return errors.Join(blue, green, hpa)
	})
	slow := s.Proxy()
	handover := s.Run(scenario.RunOptions{Config: byInstance, Flags: asInProduction, Proxy: slow})
	await := func(what string, count int, is func(status.Workload) bool) {
		s.Await(what, func() bool {
			time.Sleep(400 * time.Millisecond) // the list is long, and the cores are few
			return len(slices.DeleteFunc(handover.Status().Workloads, func(w status.Workload) bool { return !is(w) })) >= count
		})
	}
	await("all pods", crowd, func(w status.Workload) bool { return w.Slots[0].Available == replicas })
	written, err := hpas.List(s.Ctx, metav1.ListOptions{})
	s.Must(err)

	mark, began := all.Mark(), time.Now()
	hang := slow.Inject(func(r proxy.Request) bool { return strings.HasPrefix(r.Name, workloadName(0)) }, proxy.Slow(time.Hour))
	release := func(image string) {
		patch := fmt.Appendf(nil, `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":2}},"template":{"spec":{"containers":[{"name":"app","image":%q}]}}}}`, image)
		each(s, 0, crowd, func(w string) error {
			_, err := deployments.Patch(s.Ctx, w+"-green", types.StrategicMergePatchType, patch, metav1.PatchOptions{})
			return err
		})
	}
	release("shop:2")
	ended := func(w status.Workload) bool { return w.Last != nil }
	await("all but the slow one", crowd-1, ended)
	took := time.Since(began)
	if hang.Hits() == 0 {
		b.Fatal("no request was held")
	}
	hang.Remove()
	await("the slow one", crowd, ended)

	h := all.Since(mark)
	for i := range written.Items {
		want := &written.Items[i]
		want.Spec.ScaleTargetRef.Name = want.Name + "-green"
		own := partOf(h, want.Name)
		s.Must(errors.Join(checks.Capacity(own, replicas), checks.Surge(own, replicas+2), checks.AutoscalingComesBack(own, want), checks.NoRestarts(own, "shop:2"),
			checks.OptIn(own, "horizontalpodautoscalers/"+want.Name)))
	}
	peak := memory(b, handover.Process(), "VmHWM")

	// An update in place is no handover.
	rest := all.Mark()
	began = time.Now()
	release("shop:3")
	for i := range crowd {
		s.Await("the rolling updates", func() bool {
			d, err := deployments.Get(s.Ctx, workloadName(i)+"-green", metav1.GetOptions{})
			s.Must(err)
			return rolledOut(d)
		})
	}
	rolls := time.Since(began)
	atRest := all.Since(rest)
	// The last handover's Event may be written after its end shows. And these HPAs have no metrics, which is a true finding.
	atRest.Writes = slices.DeleteFunc(atRest.Writes, func(w plane.Write) bool {
		return w.Resource == "events" && (strings.HasPrefix(w.Name, workloadName(0)) || strings.Contains(string(w.Body), "AutoscalerBlind"))
	})
	s.Must(checks.Quiet(atRest))
	if slices.ContainsFunc(handover.Log(), func(line scenario.LogLine) bool {
		return line.Reason == "HandoverStalled" || line.Reason == "WriteUndone"
	}) {
		b.Error("a handover stalled, or saw a rival where there is none")
	}
	report(b, map[string]float64{"s-for-199": took.Seconds(), "s-rolling-updates": rolls.Seconds(), "ratio": float64(took) / float64(rolls), "MiB": peak})
}

// partOf is one workload's part of a namespace's history.
func partOf(h checks.History, workload string) checks.History {
	h.Slots = [2]string{workload + "-blue", workload + "-green"}
	h.Events = slices.DeleteFunc(slices.Clone(h.Events), func(e checks.Event) bool { return !strings.HasPrefix(e.Object.GetName(), workload) })
	h.Writes = slices.DeleteFunc(slices.Clone(h.Writes), func(w plane.Write) bool { return !strings.HasPrefix(w.Name, workload) })
	return h
}

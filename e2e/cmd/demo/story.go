package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
)

const (
	namespace = "search"
	instance  = "demo"
	workload  = instance + "-milvus-querynode"
	user      = "handover"

	oldImage = "milvusdb/milvus:v2.6.7"
	newImage = "milvusdb/milvus:v2.6.8"

	// Slow enough to watch.
	podStart = 2 * time.Second
	podStop  = time.Second

	// loadPerPod is the HPA's default target, 80%, of a pod's 100m.
	loadPerPod = 80
	usualPods  = 6
	// handedOver counts the one new pod of the stuck upgrade, which carries load too.
	handedOver = usualPods + 1
	peakPods   = 10

	config = "profiles: [milvus]\ndefaults: {settle: 3s}\nguards: {patience: 5s}\n"
)

// story is what one step leaves for the next.
type story struct {
	*stage
	hpa *autoscalingv2.HorizontalPodAutoscaler
	// stuck is the last moment without Handover.
	stuck checks.Mark
}

func (s *stage) tell(ctx context.Context) error {
	s.heading("Handover finishes a stuck Milvus upgrade")
	s.say("Real:      handover, etcd, kube-apiserver and kube-controller-manager, on loopback.")
	s.say("Simulated: the node, the metrics API, and the Milvus operator as it is up to 1.3.5.")
	s.say("Your kubeconfig is not used. A first run installs the control plane into .tools/.")
	t := &story{stage: s}
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Start a cluster", s.startCluster},
		{"Run Milvus query nodes under an HPA (replicas: -1)", t.install},
		{"Upgrade Milvus, without Handover", t.getStuck},
		{"Start Handover", t.handOver},
		{"Raise the load", t.scaleUp},
		{"Break an ordinary rollout, and ask why", t.diagnose},
		{"Protect an ordinary rollout from its HPA", t.protect},
		{"Try a release on one pod, and turn a bad one back", t.guard},
	} {
		s.heading(fmt.Sprintf("%d. %s", i+1, step.title))
		if err := step.run(ctx); err != nil {
			if s.coordinator != nil {
				err = fmt.Errorf("%w\nHandover's log ends:\n%s", err, s.coordinator.Tail(20))
			}
			return fmt.Errorf("step %d failed: %w", i+1, err)
		}
	}
	s.say("")
	return nil
}

func (t *story) install(ctx context.Context) (err error) {
	components := actors.MilvusComponents{Image: oldImage, QueryNode: &actors.MilvusComponent{Replicas: -1}}
	if t.milvus, err = actors.CreateMilvus(ctx, t.plane, namespace, instance, components); err != nil {
		return err
	}
	if err := t.awaitSlots(ctx, 1, 0, false); err != nil {
		return err
	}
	t.metrics.SetLoad(namespace, t.pair.Labels(), usualPods*loadPerPod)
	t.hpa, err = t.plane.Client.AutoscalingV2().HorizontalPodAutoscalers(namespace).Create(ctx, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: "querynode"},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: t.pair.Slot(0)},
			MinReplicas:    new(int32(usualPods)), MaxReplicas: 2 * usualPods,
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if err := t.awaitSlots(ctx, usualPods, 0, false); err != nil {
		return err
	}
	t.say("The operator keeps two Deployments, its slots. The HPA scales the one in use.")
	return t.show(ctx, t.kubectl, "get", "deployments")
}

func (t *story) getStuck(ctx context.Context) (err error) {
	t.say("The image changes from " + oldImage + " to " + newImage + ".")
	if err := t.milvus.SetImage(ctx, newImage); err != nil {
		return err
	}
	if err := t.awaitSlots(ctx, usualPods, 1, true); err != nil {
		return err
	}
	// Stuck means that the operator looks again and again, and changes nothing.
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := errors.Join(t.operator.AwaitPasses(limited, 3), t.awaitSlots(ctx, usualPods, 1, true)); err != nil {
		return err
	}
	if err := t.show(ctx, t.kubectl, "get", "deployments"); err != nil {
		return err
	}
	t.say("Stuck: the operator waits for the old slot to empty, and the HPA keeps it full.")
	t.stuck, err = t.recorder.Mark(ctx)
	return err
}

func (t *story) handOver(ctx context.Context) error {
	t.command("cat handover.yaml")
	t.say(config)
	t.command("handover run --config handover.yaml &")
	if err := t.startCoordinator(ctx); err != nil {
		return err
	}
	if err := t.watch(ctx); err != nil {
		return err
	}
	history, err := t.recorder.Since(ctx, t.stuck)
	if err != nil {
		return err
	}
	t.hpa.Spec.ScaleTargetRef.Name = t.pair.Slot(1)
	if err := errors.Join(checks.Capacity(history, usualPods), checks.Surge(history, 2*handedOver),
		checks.AutoscalingComesBack(history, t.hpa), checks.NoRestarts(history)); err != nil {
		return err
	}
	fewest, most := handedOver, 0
	for _, moment := range history.Moments() {
		fewest, most = min(fewest, moment.Available()), max(most, moment.Pods())
	}
	t.verified(fmt.Sprintf("never fewer than %d pods available, never more than %d in all", fewest, most))
	t.verified("the HPA is as it was written, but aimed at " + t.pair.Slot(1))
	return nil
}

// watch shows `handover status --watch` for as long as `handover wait` runs.
func (t *story) watch(ctx context.Context) error {
	t.say("Both slots carry load, so all their pods are handed over. A * marks the active slot.")
	t.command("handover status", workload, "--watch")
	watching, stop := context.WithCancel(ctx)
	defer stop()
	status := t.program(watching, t.binary, "status", workload, "--watch")
	status.Stderr = os.Stderr
	frames, err := status.StdoutPipe()
	if err != nil {
		return err
	}
	if err := status.Start(); err != nil {
		return err
	}
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		t.follow(frames)
	}()
	out, err := t.program(ctx, t.binary, "wait", workload, "--image", newImage, "--settled", "--timeout", patience.String()).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("handover wait: %w\n%s", err, out)
	} else {
		// The HPA gives up the extra pod once it is free to.
		err = t.awaitSlots(ctx, 0, usualPods, false)
	}
	stop()
	<-shown
	if _ = status.Wait(); status.ProcessState.ExitCode() > 0 {
		err = errors.Join(err, fmt.Errorf("handover status: %s", status.ProcessState))
	}
	if err == nil {
		t.verified("the operator has ended its rollout")
	}
	return err
}

func (t *story) scaleUp(ctx context.Context) error {
	t.say(fmt.Sprintf("CPU use goes from %dm to %dm.", usualPods*loadPerPod, peakPods*loadPerPod))
	t.metrics.SetLoad(namespace, t.pair.Labels(), peakPods*loadPerPod)
	if err := t.awaitSlots(ctx, 0, peakPods, false); err != nil {
		return err
	}
	if err := t.show(ctx, t.kubectl, "get", "deployments"); err != nil {
		return err
	}
	t.verified(fmt.Sprintf("the HPA took the new slot from %d pods to %d", usualPods, peakPods))
	return nil
}

func (s *stage) invite() {
	s.heading("It keeps running until Ctrl-C. In another terminal:")
	s.say(fmt.Sprintf(`export KUBECONFIG=%q
export PATH=%q:"$PATH"

kubectl get deployments,hpa
handover history %[3]s
curl -s %[4]s/metrics | grep ^handover_workload
tail %[5]q

# Upgrade again, and watch
kubectl patch milvus %[6]s --type merge -p '{"spec":{"components":{"image":"milvusdb/milvus:v2.6.9"}}}'
handover status %[3]s --watch

# Meanwhile, stop it where it is, and go on
handover hold %[3]s --reason "just looking"
handover continue %[3]s`,
		s.kubeconfig, filepath.Dir(s.binary)+":"+filepath.Dir(s.kubectl), workload, s.address, s.file("handover.log"), instance))
}

package actors

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// PodPredicate picks pods. It must not change them. A nil one picks none.
type PodPredicate func(*corev1.Pod) bool

// AllPods picks every pod.
func AllPods(*corev1.Pod) bool { return true }

// ImageContains picks the pods that have an image with that text in its name.
func ImageContains(text string) PodPredicate {
	return func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return strings.Contains(c.Image, text) })
	}
}

func (p PodPredicate) picks(pod *corev1.Pod) bool { return p != nil && p(pod) }

// Probe is a readiness probe for a template. The node does not run it: a pod is ready when the node says so.
func Probe() *corev1.Probe {
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}}
}

// podRules say how the pods of one namespace behave.
type podRules struct {
	startDelay, stopDelay time.Duration
	neverReady, neverEnds PodPredicate
	// room is how many pods get a node at a time; zero is all.
	room int
}

var defaultPodRules = podRules{startDelay: 200 * time.Millisecond, stopDelay: 200 * time.Millisecond, neverReady: ImageContains("broken")}

// podClock holds when the node first saw a pod, and first saw it terminating. The pod's own
// timestamps are too coarse, at one second.
type podClock struct {
	uid               types.UID
	started, stopping time.Time
	// placed says that it takes up room.
	placed bool
}

// Node is a scheduler and a kubelet for the pods of all namespaces. It runs no containers.
type Node struct {
	lifetime
	client kubernetes.Interface
	pods   corelisters.PodLister
	queue  workqueue.TypedDelayingInterface[cache.ObjectName]

	mu     sync.Mutex
	rules  map[string]podRules
	clocks map[cache.ObjectName]podClock
}

// StartNode starts the one node of a plane. Pods start and stop in 200ms, and those whose image
// contains "broken" never get ready. node_faults.go has the images that fail in other ways.
func StartNode(ctx context.Context, p *plane.Plane) (*Node, error) {
	informer := newInformer(cache.NewListWatchFromClient(p.Client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()), &corev1.Pod{})
	n := &Node{
		client: p.Client,
		pods:   corelisters.NewPodLister(informer.GetIndexer()),
		queue:  workqueue.NewTypedDelayingQueue[cache.ObjectName](),
		rules:  map[string]podRules{},
		clocks: map[cache.ObjectName]podClock{},
	}
	ctx = n.begin(ctx)
	context.AfterFunc(ctx, n.queue.ShutDown)
	if err := n.follow(ctx, informer, n.queue.Add); err != nil {
		n.Stop()
		return nil, fmt.Errorf("start the node: list pods: %w", err)
	}
	if err := n.register(ctx, p); err != nil {
		n.Stop()
		return nil, fmt.Errorf("start the node: %w", err)
	}
	for range 32 {
		n.running.Go(func() { n.work(ctx) })
	}
	return n, nil
}

// SetDelays sets how long the namespace's pods take to get ready and to end.
func (n *Node) SetDelays(namespace string, start, stop time.Duration) {
	n.change(namespace, func(r *podRules) { r.startDelay, r.stopDelay = start, stop })
}

// SetNeverReady keeps the pods picked from getting ready, and releases the others, broken images
// included. A pod that is ready stays so.
func (n *Node) SetNeverReady(namespace string, held PodPredicate) {
	n.change(namespace, func(r *podRules) { r.neverReady = held })
}

// SetNeverEnds keeps the pods picked terminating, and releases the others.
func (n *Node) SetNeverEnds(namespace string, held PodPredicate) {
	n.change(namespace, func(r *podRules) { r.neverEnds = held })
}

// SetRoom gives the namespace that many nodes, with one pod on each. A pod keeps its node until it is gone.
func (n *Node) SetRoom(namespace string, nodes int) {
	n.change(namespace, func(r *podRules) { r.room = nodes })
}

// place says whether a pod has a node, or can have one now.
func (n *Node) place(name cache.ObjectName, room int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken := 0
	for other, clock := range n.clocks {
		if room > 0 && clock.placed && other.Namespace == name.Namespace {
			taken++
		}
	}
	clock := n.clocks[name]
	clock.placed = clock.placed || room == 0 || taken < room
	n.clocks[name] = clock
	return clock.placed
}

func (n *Node) change(namespace string, edit func(*podRules)) {
	n.mu.Lock()
	rules := n.rulesOf(namespace)
	edit(&rules)
	n.rules[namespace] = rules
	n.mu.Unlock()
	for _, pod := range n.list(namespace, labels.Everything()) {
		n.queue.Add(cache.MetaObjectToName(pod))
	}
}

// rulesOf needs the lock held.
func (n *Node) rulesOf(namespace string) podRules {
	if rules, ok := n.rules[namespace]; ok {
		return rules
	}
	return defaultPodRules
}

func (n *Node) list(namespace string, selector labels.Selector) []*corev1.Pod {
	pods, _ := n.pods.Pods(namespace).List(selector) // A cache has no way to fail.
	return pods
}

func (n *Node) work(ctx context.Context) {
	for {
		name, stopped := n.queue.Get()
		if stopped {
			return
		}
		// A conflict means that a newer version is on its way, and will queue the pod again.
		if err := n.sync(ctx, name); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			n.queue.AddAfter(name, retryDelay)
		}
		n.queue.Done(name)
	}
}

func (n *Node) sync(ctx context.Context, name cache.ObjectName) error {
	pod, err := n.pods.Pods(name.Namespace).Get(name.Name)
	if err != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.clocks, name)
		return err
	}
	rules, clock := n.observe(name, pod)
	due := func(at time.Time) bool {
		left := time.Until(at)
		if left > 0 {
			n.queue.AddAfter(name, left)
		}
		return left <= 0
	}
	pods := n.client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		if !rules.neverEnds.picks(pod) && due(clock.stopping.Add(rules.stopDelay)) {
			return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		}
	case pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded:
	case pod.Spec.NodeName == "" && refusalOf(pod) != "":
		return n.leavePending(ctx, pod, refusalOf(pod))
	case pod.Spec.NodeName == "" && !n.place(name, rules.room):
		n.queue.AddAfter(name, rules.stopDelay)
		return n.leavePending(ctx, pod, refusals["antiaffinity"])
	case pod.Spec.NodeName == "":
		return pods.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
		}, metav1.CreateOptions{})
	case endOf(pod) != nil:
		if due(clock.started.Add(rules.startDelay)) {
			_, err = pods.UpdateStatus(ctx, endOf(pod), metav1.UpdateOptions{})
		}
	case faultOf(pod) != nil && (!isSlow(pod) || !due(clock.started.Add(slowStage*rules.startDelay))):
		if due(clock.started.Add(rules.startDelay)) {
			return n.fail(ctx, pod, due)
		}
	case !isReady(pod) && due(clock.started.Add(rules.startDelay)):
		if ready := !rules.neverReady.picks(pod); ready || pod.Status.Phase != corev1.PodRunning {
			_, err = pods.UpdateStatus(ctx, running(pod, ready), metav1.UpdateOptions{})
		}
	}
	return err
}

func (n *Node) observe(name cache.ObjectName, pod *corev1.Pod) (podRules, podClock) {
	n.mu.Lock()
	defer n.mu.Unlock()
	clock := n.clocks[name]
	if clock.uid != pod.UID {
		clock = podClock{uid: pod.UID, started: time.Now()}
	}
	if pod.DeletionTimestamp != nil && clock.stopping.IsZero() {
		clock.stopping = time.Now()
	}
	n.clocks[name] = clock
	return n.rulesOf(name.Namespace), clock
}

func running(pod *corev1.Pod, ready bool) *corev1.Pod {
	now, status := metav1.Now(), corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	pod = pod.DeepCopy()
	if pod.Status.Phase = corev1.PodRunning; isSlow(pod) {
		pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = nil, nil
	}
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = &now
	}
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: *pod.Status.StartTime},
		{Type: corev1.ContainersReady, Status: status, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: status, LastTransitionTime: now},
	}
	return pod
}

// isReady is false for a terminating pod, which a Service sends no traffic.
func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

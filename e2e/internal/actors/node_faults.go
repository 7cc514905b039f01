package actors

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The tag of a container's image picks a fault, as in shop:imagepull. Init containers count.
//
//	imagepull      ErrImagePull, then ImagePullBackOff
//	crashloop      exits with 1, and is in CrashLoopBackOff
//	flapping       runs and is ready for two seconds, and then rests as terminated for as long
//	oom            is OOMKilled, and in CrashLoopBackOff
//	badconfig      needs the Secret "settings", which is missing
//	volume         stays in ContainerCreating, with an Event FailedMount
//	probe          runs, and fails its readiness probe
//	gate           is ready, but the pod's readiness gates stay shut; the pod must have one
//	sandbox        stays in ContainerCreating, with two Events FailedCreatePodSandBox
//	slowpull       is pulling for a while, and then serves
//	slowinit       runs as an init container for a while, and then lets the pod serve
//	rejected       is turned away by the node, and fails
//	succeeds       ends well, for a Job; in a pod that is never restarted, crashloop fails it
//	unschedulable  gets no node, for want of CPU
//	antiaffinity   gets no node, for its anti-affinity
//	newnode        gets no node, but the cluster autoscaler has asked for one
//	unbound        gets no node, for an unbound claim
var containerFaults = []string{"imagepull", "crashloop", "flapping", "oom", "badconfig", "volume", "probe", "gate", "sandbox", "slowpull", "slowinit"}

// slowStage is how many start delays a slow pull or init container lasts.
const slowStage = 4

func isSlow(pod *corev1.Pod) bool {
	return faultOf(pod) != nil && strings.HasPrefix(tagOf(*faultOf(pod)), "slow")
}

// endOf returns the pod as it ends, or nil if its image does not make it end.
func endOf(pod *corev1.Pod) *corev1.Pod {
	c, exit := pod.Spec.Containers[0], &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: metav1.Now(), FinishedAt: metav1.Now()}
	phase := corev1.PodSucceeded
	switch tag := tagOf(c); {
	case tag == "rejected":
		pod = pod.DeepCopy()
		pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfcpu", StartTime: new(metav1.Now()), QOSClass: pod.Status.QOSClass,
			Message: "Pod was rejected: Node didn't have enough resource: cpu, requested: 100, used: 2000, capacity: 2000"}
		return pod
	case tag == "crashloop" && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		phase, exit.Reason, exit.ExitCode = corev1.PodFailed, "Error", 1
	case tag != "succeeds":
		return nil
	}
	pod = withContainer(pod, corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: corev1.ContainerState{Terminated: exit}})
	pod.Status.Phase = phase
	return pod
}

const noPreemption = " preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod."

var refusals = map[string]string{
	"unschedulable": "0/3 nodes are available: 3 Insufficient cpu." + noPreemption,
	"newnode":       "0/3 nodes are available: 3 Insufficient cpu." + noPreemption,
	"antiaffinity":  "0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules." + noPreemption,
	"unbound":       "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.",
}

func tagOf(c corev1.Container) string { return c.Image[strings.LastIndex(c.Image, ":")+1:] }

// faultOf returns the first container whose image picks a fault, or nil.
func faultOf(pod *corev1.Pod) *corev1.Container {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if slices.Contains(containerFaults, tagOf(c)) {
			return &c
		}
	}
	return nil
}

func refusalOf(pod *corev1.Pod) string { return refusals[tagOf(pod.Spec.Containers[0])] }

func (n *Node) leavePending(ctx context.Context, pod *corev1.Pod, refusal string) error {
	if len(pod.Status.Conditions) > 0 {
		return nil
	}
	if tagOf(pod.Spec.Containers[0]) == "newnode" {
		if err := n.Tell(ctx, pod, "cluster-autoscaler", corev1.EventTypeNormal, "TriggeredScaleUp", "pod triggered scale-up: [{workers 3->4 (max: 10)}]"); err != nil {
			return err
		}
	}
	if err := n.Tell(ctx, pod, "default-scheduler", corev1.EventTypeWarning, "FailedScheduling", refusal); err != nil {
		return err
	}
	pod = pod.DeepCopy()
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: refusal, LastTransitionTime: metav1.Now(),
	}}
	_, err := n.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// Tell leaves an Event on a pod. The kubelet's name the container that has the fault.
func (n *Node) Tell(ctx context.Context, pod *corev1.Pod, from, kind, reason, message string) error {
	now, part := metav1.Now(), ""
	if c := faultOf(pod); c != nil && from == "kubelet" {
		part = "spec.containers{" + c.Name + "}"
	}
	_, err := n.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, FieldPath: part},
		Source:         corev1.EventSource{Component: from}, Type: kind, Reason: reason, Message: message,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return err
}

// fail writes the next status of a pod with a fault, if it has one and that is due.
func (n *Node) fail(ctx context.Context, pod *corev1.Pod, due func(time.Time) bool) error {
	c := faultOf(pod)
	next, reason, message := firstFailure(pod, c)
	for _, last := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if last.Name != c.Name {
			continue
		}
		switch reason = ""; {
		case last.State.Waiting != nil && last.State.Waiting.Reason == "ErrImagePull":
			next.State = waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", c.Image))
		case tagOf(*c) != "flapping":
			return nil
		case last.State.Running != nil:
			if !due(last.State.Running.StartedAt.Add(2 * time.Second)) {
				return nil
			}
			next.State, next.LastTerminationState = next.LastTerminationState, last.LastTerminationState
			next.RestartCount, next.State.Terminated.StartedAt = last.RestartCount, last.State.Running.StartedAt
		default:
			exit := cmp.Or(last.State.Terminated, last.LastTerminationState.Terminated)
			if !due(exit.FinishedAt.Add(2 * time.Second)) {
				return nil
			}
			next = started(*c, true)
			next.RestartCount, next.LastTerminationState.Terminated = last.RestartCount+1, exit
		}
	}
	kind, times := corev1.EventTypeWarning, 1
	switch reason {
	case "":
		times = 0
	case "Pulling":
		kind = corev1.EventTypeNormal
	case "FailedCreatePodSandBox":
		times = 2
	}
	for range times {
		if err := n.Tell(ctx, pod, "kubelet", kind, reason, message); err != nil {
			return err
		}
	}
	_, err := n.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, withContainer(pod, next), metav1.UpdateOptions{})
	return err
}

// firstFailure returns a container's first status, and the Event that goes with it.
func firstFailure(pod *corev1.Pod, c *corev1.Container) (status corev1.ContainerStatus, reason, message string) {
	status = corev1.ContainerStatus{Name: c.Name, Image: c.Image}
	switch tag := tagOf(*c); tag {
	case "imagepull":
		answer := fmt.Sprintf("rpc error: code = NotFound desc = failed to pull and unpack image %q: not found", c.Image)
		status.State = waiting("ErrImagePull", answer)
		return status, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.Image, answer)
	case "badconfig":
		status.State = waiting("CreateContainerConfigError", `secret "settings" not found`)
		return status, "Failed", `Error: secret "settings" not found`
	case "volume":
		status.State = waiting("ContainerCreating", "")
		return status, "FailedMount", `MountVolume.SetUp failed for volume "data" : configmap "data" not found`
	case "sandbox":
		status.State = waiting("ContainerCreating", "")
		return status, "FailedCreatePodSandBox", "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to assign an IP address to container"
	case "slowpull":
		status.State = waiting("ContainerCreating", "")
		return status, "Pulling", fmt.Sprintf("Pulling image %q", c.Image)
	case "slowinit":
		return started(*c, false), "", ""
	case "probe":
		return started(*c, false), "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"
	case "gate":
		return started(*c, true), "", ""
	default:
		exit := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: metav1.Now(), FinishedAt: metav1.Now()}
		if tag == "oom" {
			exit.ExitCode, exit.Reason = 137, "OOMKilled"
		}
		where := fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID)
		status.RestartCount, status.LastTerminationState.Terminated = 1, exit
		status.State = waiting("CrashLoopBackOff", fmt.Sprintf("back-off 10s restarting failed container=%s pod=%s", c.Name, where))
		return status, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, where)
	}
}

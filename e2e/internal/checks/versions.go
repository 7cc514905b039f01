package checks

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Mix counts the pods of the first slot by their image, without those that are terminating.
// Ready takes no notice of minReadySeconds, since a Service takes none.
type Mix struct {
	Time        time.Time
	Pods, Ready map[string]int
}

// Serving returns the ready pods of all images.
func (m Mix) Serving() (sum int) {
	for _, ready := range m.Ready {
		sum += ready
	}
	return sum
}

// Mixes returns the one at the mark, and one after each later change to a pod.
func (h History) Mixes() (mixes []Mix) {
	pods := map[types.UID]*corev1.Pod{}
	count := func(at time.Time) {
		m := Mix{at, map[string]int{}, map[string]int{}}
		for _, pod := range pods {
			image := pod.Spec.Containers[0].Image
			if m.Pods[image]++; available(pod, 0, at) {
				m.Ready[image]++
			}
		}
		mixes = append(mixes, m)
	}
	apply := func(event Event) bool {
		pod, isPod := event.Object.(*corev1.Pod)
		if isPod && deploymentOf(pod) == h.Slots[0] {
			keep(pods, pod.UID, pod, event.Deleted || pod.DeletionTimestamp != nil)
		}
		return isPod
	}
	before, after := h.split()
	for _, event := range before {
		apply(event)
	}
	count(h.From.Time)
	for _, event := range after {
		if apply(event) {
			count(event.Time)
		}
	}
	return mixes
}

// Share checks that an image never had more than so many pods.
func Share(h History, image string, most int) error {
	return h.eachMix(fmt.Sprintf("The share holds: at most %d pods of %s", most, image), func(m Mix) bool { return m.Pods[image] <= most })
}

// Serves checks that an image never had fewer ready pods than floor. The empty image stands for all together.
func Serves(h History, image string, floor int) error {
	return h.eachMix(fmt.Sprintf("Capacity: at least %d ready pods %s", floor, image), func(m Mix) bool {
		return m.Ready[image] >= floor || image == "" && m.Serving() >= floor
	})
}

func (h History) eachMix(guarantee string, holds func(Mix) bool) error {
	var told strings.Builder
	for _, m := range h.Mixes() {
		if fmt.Fprintf(&told, "  %s pods %v, ready %v\n", m.Time.Format("15:04:05.000"), m.Pods, m.Ready); !holds(m) {
			return fmt.Errorf("%s is broken at the last of these:\n%s", guarantee, &told)
		}
	}
	return nil
}

package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func (e *Evidence) events(uid string) []*kube.Event {
	if e.Events == nil {
		return nil
	}
	return e.Events(uid)
}

// sumUp returns the latest of the Events that match, with the First and the Count of them all. It is empty if none does.
func sumUp(events []*kube.Event, matches func(*kube.Event) bool) (last kube.Event) {
	var first time.Time
	var count int32
	for _, e := range events {
		if !matches(e) {
			continue
		}
		if first, count = earliest(first, e.First), count+e.Count; cmp.Or(e.Last.Compare(last.Last), cmp.Compare(e.Name, last.Name)) >= 0 {
			last = *e
		}
	}
	last.First, last.Count = first, count
	return last
}

// lastEvent sums up an object's Events that have one of the reasons.
func (q *inquiry) lastEvent(uid string, reasons ...string) kube.Event {
	return sumUp(q.events(uid), func(e *kube.Event) bool { return slices.Contains(reasons, e.Reason) })
}

// lastAbout is lastEvent for one container, and for messages that contain a text in any case.
func (q *inquiry) lastAbout(pod *kube.PodReport, c kube.ContainerReport, reason, text string) kube.Event {
	return sumUp(q.events(pod.UID), func(e *kube.Event) bool {
		return e.Reason == reason && cmp.Or(e.Container, c.Name) == c.Name && strings.Contains(strings.ToLower(e.Message), text)
	})
}

package load

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// longestStart is how long the HPA controller takes a pod for one that may still be starting.
const longestStart = 5 * time.Minute

// pods remembers what one measurement cannot show: which pods have served, and how much they used before.
type pods struct {
	runs map[runKey]*run
	// usual is how many pods each metric called for when it could last be judged.
	usual map[int]float64
	// measured has the metrics of which some pod has ever had a reading.
	measured sets.Set[int]
	// sharing is the most pods that may have had a part of the load since the last look but one.
	sharing, lastServing int
}

// runKey names a pod between two restarts, each of which warms up anew.
type runKey struct {
	pod      string
	restarts int32
}

type run struct {
	// since is when it first turned ready. Overload may make it unready again, and that is no new warm-up.
	since time.Time
	// lows are by metric.
	lows map[int]*low
}

// low is the least that a pod has used in its warm-up.
type low struct {
	// share is its use, and whole at most that of all pods if they used the same, both in targets of one pod.
	share, whole float64
	// calm says that it has been within its target, so that it is warm.
	calm bool
}

func keyOf(pod *corev1.Pod) runKey {
	key := runKey{pod: pod.Name + " " + string(pod.UID)}
	for _, c := range pod.Status.ContainerStatuses {
		key.restarts += c.RestartCount
	}
	return key
}

// readiness rounds up, since the time in a condition is in whole seconds.
func readiness(pod *corev1.Pod) (ready bool, since time.Time) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue, c.LastTransitionTime.Add(time.Second)
		}
	}
	return false, time.Time{}
}

func isAlive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
}

// startOf is when the last of its containers started, or zero.
func startOf(pod *corev1.Pod) (start time.Time) {
	if pod.Status.StartTime != nil {
		start = pod.Status.StartTime.Time
	}
	for _, c := range pod.Status.ContainerStatuses {
		if running := c.State.Running; running != nil && running.StartedAt.After(start) {
			start = running.StartedAt.Time
		}
	}
	return start
}

func (p *pods) see(list []corev1.Pod, now time.Time) {
	runs, serving := map[runKey]*run{}, 0
	for i := range list {
		pod := &list[i]
		key, start := keyOf(pod), startOf(pod)
		ready, changed := readiness(pod)
		r, seen := p.runs[key]
		if !seen {
			r = &run{lows: map[int]*low{}}
		}
		// One that has never been ready has been unready from its start.
		hasServed := ready || !start.IsZero() && changed.Sub(start) > 2*time.Second
		switch {
		case !r.since.IsZero(), !hasServed:
		case !seen && !start.IsZero() && now.Sub(start) > longestStart:
			r.since = start
		case ready:
			r.since = changed
		}
		if runs[key] = r; !r.since.IsZero() {
			serving++
		}
	}
	p.runs, p.sharing, p.lastServing = runs, max(serving, p.lastServing), serving
}

// sample is the reading of a pod that has served.
type sample struct {
	reading
	*run
}

// samples also counts the ready pods that have no reading yet.
func (p *pods) samples(u Usage, metric int) (all []sample, serving []time.Time, unread int) {
	for i := range u.Pods {
		pod := &u.Pods[i]
		run := p.runs[keyOf(pod)]
		ready, _ := readiness(pod)
		// A pod with no reading may have gone since it was listed.
		switch r, measured := readingOf(u, metric, pod); {
		case run.since.IsZero(), !isAlive(pod):
		case measured:
			all, serving = append(all, sample{r, run}), append(serving, run.since)
		case ready:
			unread++
		}
	}
	return all, serving, unread
}

// need applies the average of the pods that can be trusted to all that shared the load. Those are the pods past
// their warm-up, or else those whose use has fallen to the target. With neither the load is not known, but a rise in the others' use is taken for more of it.
func (p *pods) need(u Usage, metric int, terms machine.Measurement, threshold float64, now time.Time) (need float64, known, allWarm bool) {
	all, serving, unread := p.samples(u, metric)
	if len(all) > 0 {
		p.measured = p.measured.Clone().Insert(metric)
	}
	usual, judgedBefore := p.usual[metric]
	idleBelow := usual / 2
	if !judgedBefore {
		usual = float64(terms.Count)
	}
	var warm, calm, risen tally
	for _, s := range all {
		sharers, began, warmFrom := s.sharedBy(serving), s.at.Add(-s.window), s.since.Add(terms.WarmUp)
		// A reading may be old, so its pod must have been warm when it began.
		if !warmFrom.After(began) && !warmFrom.After(now) {
			warm.add(s.reading, sharers)
			continue
		}
		share := s.value / s.target
		// A pod that gets no traffic yet has its warm-up ahead of it. On one that has calmed down, the load has fallen.
		idle := share*sharers < idleBelow && (s.lows[metric] == nil || !s.lows[metric].calm)
		if growsByItself(u.HPA.Spec.Metrics[metric]) || s.since.After(began) || s.at.After(now.Add(time.Minute)) || idle {
			continue
		}
		least := s.lower(metric, share, float64(p.sharing))
		if least.calm = least.calm || share*max(sharers, float64(terms.Count)) <= threshold*float64(terms.Count); least.calm {
			calm.add(s.reading, sharers)
			continue
		}
		// Pods that come or go raise one of these two, and only load raises both.
		rise := min(share*sharers-least.whole, (share-least.share)*sharers)
		if rise <= (threshold-1)*least.whole {
			rise = 0
		}
		risen.add(reading{value: (usual + rise) / sharers * s.target, target: s.target}, sharers)
	}
	allWarm = unread == 0 && len(all) > 0 && warm.pods+calm.pods == len(all)
	for _, trusted := range []tally{warm, calm} {
		if trusted.aimed > 0 {
			if p.usual == nil {
				p.usual = map[int]float64{}
			}
			p.usual[metric] = trusted.whole / trusted.aimed
			return trusted.need(threshold), true, allWarm
		}
	}
	return risen.need(threshold), false, false
}

// lower keeps the reading with which the pods together used least.
func (r *run) lower(metric int, share, sharing float64) *low {
	least := r.lows[metric]
	if least == nil {
		least = &low{share: share, whole: share * sharing}
		r.lows[metric] = least
	} else if share*sharing < least.whole {
		least.share, least.whole = share, share*sharing
	}
	return least
}

// tally sums readings: as they are, their targets, and each times the pods that shared the load with it.
type tally struct {
	used, aimed, whole float64
	pods               int
}

func (t *tally) add(r reading, sharers float64) {
	t.pods++
	t.used, t.aimed, t.whole = t.used+r.value, t.aimed+r.target, t.whole+r.value*sharers
}

// need is zero for pods that are not above their target, since a metric such as memory does not fall as pods are added.
func (t tally) need(threshold float64) float64 {
	if t.aimed == 0 || t.used/t.aimed <= threshold {
		return 0
	}
	return t.whole / t.aimed
}

package watcher

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/controller"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

const (
	// linger is how long pods are followed after a rollout's end. A handover's slot
	// is at rest between any two steps, and its pods would be listed for each.
	linger = 3 * time.Second
	// eventsWait is how long a verdict waits for the first list of Events.
	eventsWait = 10 * time.Second
	// podUser is this controller's name among those who watch pods.
	podUser = "rollouts"
)

// space is one namespace during one term.
type space struct {
	*watcher
	namespace string
	term      context.Context
	// events is nil until a pod needs explaining. eventsBegan is when its watch did.
	events      *kubecache.Table[*kube.Event]
	eventsBegan time.Time
	stopEvents  context.CancelFunc
	// cases are the objects whose pods are followed, by UID.
	cases map[string]*known
	// allEvents are those of this round, and scaleUp is when they say that a node was last asked for.
	scaleUp   time.Time
	allEvents []*kube.Event
}

// known is an object, and what was last said of it.
type known struct {
	kube.Rollable
	// changed is when its counts last did, and completed since when it has been complete.
	changed, completed time.Time
	// draining says that it had a terminating pod, and emptied when the last one went.
	draining bool
	emptied  time.Time
	// shown has no state before the first verdict. It was given on the revision judged.
	shown  status.Rollout
	judged string
	// told is the cause of the last Event, while the rollout stays stuck.
	told string
}

func (s *space) review() {
	now := time.Now()
	s.keepOnly(s.gather(now))
	s.watchPods()
	if s.allEvents = nil; s.events != nil {
		s.allEvents = s.events.List(s.namespace)
	}
	s.scaleUp = kube.LastScaleUp(s.allEvents)
	var rollouts []status.Rollout
	for _, k := range s.cases {
		s.judge(k, now)
		if silenced, _ := keys.Ignoring(k.Ignore); !silenced && k.shown.State != "" && k.shown.State != status.Complete {
			rollouts = append(rollouts, k.shown)
			s.tell(k)
		} else {
			k.told = ""
		}
		if k.completed.Add(linger).After(now) {
			s.queue.WakeAt(s.namespace, k.completed.Add(linger))
		}
	}
	slices.SortFunc(rollouts, status.CompareRollouts)
	s.Latest.PutRollouts(s.namespace, rollouts)
	s.queue.Took(s.namespace, time.Since(now))
}

// watchPods watches those of the open cases. With none left, it ends the watch of Events too.
func (s *space) watchPods() {
	var objects []*kube.Rollable
	for _, k := range s.cases {
		objects = append(objects, &k.Rollable)
	}
	s.Cache.Pods.Watch(s.namespace, podUser, objects, func(_, _ *kube.PodReport) { s.queue.Wake(s.namespace) })
	if len(objects) == 0 && s.events != nil {
		s.stopEvents()
		s.events = nil
	}
}

// awaitsEvents starts their watch if there is none, and says whether its first list is still worth waiting for.
func (s *space) awaitsEvents(now time.Time) bool {
	if s.events == nil {
		ctx, stop := context.WithCancel(s.term)
		s.events = s.Cache.WatchEvents(ctx, s.namespace, func() { s.queue.Wake(s.namespace) }, s.Denied)
		s.eventsBegan, s.stopEvents = now, stop
	}
	return kubecache.OnItsWay(s.events.Unread(s.namespace)) && now.Before(s.eventsBegan.Add(eventsWait))
}

func (s *space) eventsAbout(uid string) []*kube.Event {
	if s.events == nil {
		return nil
	}
	return s.events.Find(s.namespace, uid)
}

// gather brings the cases up to date, and returns the UIDs of those that are still open.
func (s *space) gather(now time.Time) sets.Set[string] {
	open := sets.New[string]()
	wanted := func(r *kube.Rollable) bool {
		k := s.cases[r.UID]
		if s.Troubles.Follows(r) {
			return true
		}
		if k == nil {
			return r.Observed && !r.AtRest() && s.Shard.Matches(r.Labels)
		}
		return s.Shard.Matches(r.Labels) && (!r.AtRest() || k.completed.IsZero() || now.Before(k.completed.Add(linger)))
	}
	take := func(r kube.Rollable) {
		k := s.cases[r.UID]
		if k == nil {
			k = &known{changed: now}
			s.cases[r.UID] = k
		}
		if [4]int32{k.Replicas, k.Current, k.Updated, k.Available} != [4]int32{r.Replicas, r.Current, r.Updated, r.Available} {
			k.changed = now
		}
		k.Rollable = r
		open.Insert(r.UID)
	}
	for _, d := range s.Cache.Deployments.List(s.namespace) {
		if r := d.Rollable(nil); wanted(&r) {
			take(d.Rollable(s.Cache.ReplicaSets.Find(s.namespace, d.Name)))
		}
	}
	for _, table := range s.Cache.Rollables {
		for _, r := range table.List(s.namespace) {
			if !r.Listed(now) || !wanted(r) {
				continue
			}
			if take(*r); r.GaveUp != nil {
				s.queue.WakeAt(s.namespace, r.GaveUp.ListedUntil())
			}
		}
	}
	return open
}

func (s *space) keepOnly(open sets.Set[string]) {
	for uid, k := range s.cases {
		if open.Has(uid) {
			continue
		}
		delete(s.cases, uid)
		s.Troubles.Put(s.namespace, k.Key(), controller.PodNews{})
	}
}

// evidence is not ready while some of it is on its way. The last verdict then
// stands, so that a change of count does not end an alert for a moment.
func (s *space) evidence(k *known, now time.Time) (evidence diagnosis.Evidence, ready bool) {
	if !k.AtRest() {
		k.completed = time.Time{}
	}
	pods, unread := s.Cache.Pods.Of(podUser, &k.Rollable)
	if !k.Observed && !k.Deleting || kubecache.OnItsWay(unread) {
		return evidence, false
	}
	draining := slices.ContainsFunc(pods, (*kube.PodReport).Terminating)
	if k.draining && !draining {
		k.emptied = now
	}
	k.draining = draining
	lacksPods := k.Kind != kube.DeploymentKind.Kind && k.Current < k.Replicas && k.GaveUp == nil
	if lacksPods || slices.ContainsFunc(pods, func(pod *kube.PodReport) bool { return pod.Detail != nil && !pod.Terminating() }) {
		if s.awaitsEvents(now) {
			s.queue.WakeAt(s.namespace, s.eventsBegan.Add(eventsWait))
			return evidence, false
		}
	}
	return diagnosis.Evidence{
		Rollable: k.Rollable, Pods: pods, Failed: s.Cache.Pods.FailedOf(podUser, &k.Rollable), PodsUnknown: unread != nil,
		Events: s.eventsAbout, AllEvents: s.allEvents, ScaleUp: s.scaleUp, Changed: k.changed, Emptied: k.emptied, Earlier: k.shown.Problems,
	}, true
}

func (s *space) judge(k *known, now time.Time) {
	evidence, ready := s.evidence(k, now)
	if !ready {
		return
	}
	patience := s.Catalog.Config().Guards.Wait()
	verdict := diagnosis.Judge(evidence, patience, now)
	var workload string
	news := controller.PodNews{Template: k.Template, Restart: evidence.LastRestart()}
	// One restart is no crash loop yet. The machines hear of it as a restart.
	if at := slices.IndexFunc(verdict.Problems, func(p status.Problem) bool { return p.Hard || p.Cause != diagnosis.CrashLoop }); at >= 0 {
		news.First = verdict.Problems[at]
	}
	s.Troubles.Put(s.namespace, k.Key(), news)
	if of := s.Catalog.KeysOf(s.namespace, k.Key()); len(of) > 0 {
		workload = of[0].Name
	}
	s.wakeFor(verdict)
	if _, evidence.Ignored = keys.Ignoring(k.Ignore); len(evidence.Ignored) > 0 {
		verdict = diagnosis.Judge(evidence, patience, now)
		s.wakeFor(verdict)
	}
	// The pods that showed when it began may be ready by now.
	if before := k.shown; k.judged == k.Revision && before.State != status.Short && !before.Since.IsZero() && before.Since.Before(verdict.Since) {
		verdict.Since = before.Since
	}
	verdict.Workload = workload
	k.shown, k.judged = verdict.Rollout, k.Revision
	if verdict.State != status.Complete {
		k.completed = time.Time{}
	} else if k.completed.IsZero() {
		k.completed = now
	}
}

func (s *space) wakeFor(verdict diagnosis.Verdict) {
	if !verdict.Wake.IsZero() {
		s.queue.WakeAt(s.namespace, verdict.Wake)
	}
}

func (s *space) tell(k *known) {
	if k.shown.State != status.Stuck {
		k.told = ""
		return
	}
	version := "apps/v1"
	if k.Kind == kube.JobKind.Kind {
		version = "batch/v1"
	}
	if p := k.shown.Problems[0]; p.Cause != k.told {
		k.told = p.Cause
		s.Tell(&corev1.ObjectReference{APIVersion: version, Kind: k.Kind, Namespace: k.Namespace, Name: k.Name, UID: types.UID(k.UID)},
			machine.Note{Reason: "RolloutStuck", Warning: true, Message: fmt.Sprintf("%s: %s Next: %s", p.Cause, p.Message, p.Next)})
	}
}

package diagnosis

import (
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// at is a moment, in seconds after the release.
func at(seconds int) time.Time {
	return time.Date(2026, 1, 1, 0, 0, seconds, 0, time.UTC)
}

func release(pods ...*kube.PodReport) Evidence {
	return Evidence{Pods: pods, Rollable: kube.Rollable{
		Meta: kube.Meta{Namespace: "store", Name: "shop"}, Kind: "Deployment", Revision: "new", Revised: at(0), Observed: true,
		Replicas: 2, Current: 3, Updated: 1, Available: 2, Pace: kube.Pace{Deadline: 10 * time.Minute, Progressed: at(0)},
	}}
}

// finished has rolled out, and lacks one available pod.
func finished(pods ...*kube.PodReport) Evidence {
	e := release(pods...)
	e.Current, e.Updated, e.Available, e.Finished, e.Progressed = 2, 2, 1, true, time.Time{}
	return e
}

func podWith(c kube.ContainerReport) *kube.PodReport {
	c.Name = "app"
	return &kube.PodReport{
		Meta: kube.Meta{Name: "shop-a", UID: "a"}, Revision: "new", Created: at(0), Ready: c.Ready, ReadyChanged: latest(at(0), c.Running, c.Exit.Ended),
		Detail: &kube.PodDetail{Node: "node", Started: at(0), Containers: []kube.ContainerReport{c}},
	}
}

func waitingFor(reason, message string) *kube.PodReport {
	return podWith(kube.ContainerReport{Waiting: kube.Failure{Reason: reason, Message: message}})
}

// crashed has had runs of five seconds.
func crashed(restarts int32, ended int) kube.ContainerReport {
	return kube.ContainerReport{Restarts: restarts, Waiting: kube.Failure{Reason: "CrashLoopBackOff"}, Exit: kube.Exit{Code: 1, Started: at(ended - 5), Ended: at(ended)}}
}

func runningAgain(c kube.ContainerReport, since int) kube.ContainerReport {
	c.Restarts, c.Waiting, c.Running, c.Ready = c.Restarts+1, kube.Failure{}, at(since), true
	return c
}

func readyAt(seconds int) *kube.PodReport {
	return &kube.PodReport{Meta: kube.Meta{Name: "shop-b"}, Revision: "new", Created: at(0), Ready: true, ReadyChanged: at(seconds)}
}

func pending() *kube.PodReport {
	return &kube.PodReport{Meta: kube.Meta{Name: "shop-a", UID: "a"}, Revision: "new", Created: at(0), Detail: &kube.PodDetail{
		Unscheduled: kube.Failure{Reason: "Unschedulable", Message: "0/3 nodes are available: 3 Insufficient cpu."}, UnscheduledSince: at(0),
	}}
}

func with(e Evidence, edit func(*Evidence)) Evidence {
	edit(&e)
	return e
}

func told(e Evidence, reasonsAt map[string]int) Evidence {
	e.Events = func(string) (events []*kube.Event) {
		for reason, seconds := range reasonsAt {
			events = append(events, &kube.Event{Failure: kube.Failure{Reason: reason}, First: at(seconds), Last: at(seconds)})
		}
		return events
	}
	return e
}

func TestWhenARolloutIsStuck(t *testing.T) {
	badImage := waitingFor("ImagePullBackOff", "")
	ending := &kube.PodReport{Meta: kube.Meta{Name: "shop-old"}, Revision: "old", Detail: &kube.PodDetail{GraceEnds: at(900)}}
	for name, c := range map[string]struct {
		evidence Evidence
		// stuck is the first second at which it is.
		stuck int
		cause string
	}{
		"a bad image":               {release(badImage), 60, ImagePull},
		"a pull that fails late":    {told(release(badImage), map[string]int{kube.EventFailed: 100}), 160, ImagePull},
		"other pods turn ready":     {release(badImage, readyAt(50)), 110, ImagePull},
		"crashes at 5, 10, 25, 50":  {release(podWith(crashed(3, 50))), 65, CrashLoop},
		"ready between two crashes": {with(release(podWith(runningAgain(crashed(3, 50), 60))), func(e *Evidence) { e.Progressed = at(60) }), 65, CrashLoop},
		"crashes after a slow pull": {release(podWith(crashed(1, 210))), 265, CrashLoop},
		"a scale-up that crashes":   {finished(podWith(crashed(3, 50))), 65, CrashLoop},
		"no node":                   {release(pending()), 60, Unschedulable},
		"a node on its way":         {told(release(pending()), map[string]int{kube.EventNominated: 5}), 600, Unschedulable},
		"no node after all":         {told(release(pending()), map[string]int{kube.EventScaleUp: 5, kube.EventNoScaleUp: 30}), 60, Unschedulable},
		"an old pod makes room":     {release(pending(), ending), 600, Unschedulable},
		"an old pod has made room":  {with(release(pending()), func(e *Evidence) { e.Emptied = at(300) }), 360, Unschedulable},
		"a slow start":              {release(podWith(kube.ContainerReport{Running: at(0)})), 600, ProbeFailing},
		"a long grace period":       {release(ending), 1500, Terminating},
		"a long minReadySeconds":    {with(release(readyAt(10)), func(e *Evidence) { e.MinReady = time.Hour }), 4210, Unknown},
		"no right to pods":          {with(release(), func(e *Evidence) { e.PodsUnknown = true }), 600, Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			before, then := Judge(c.evidence, time.Minute, at(c.stuck-1)), Judge(c.evidence, time.Minute, at(c.stuck))
			if before.State != status.Rolling || !before.Wake.Equal(at(c.stuck)) {
				t.Errorf("a second before: %+v", before)
			}
			if then.State != status.Stuck || then.Problems[0].Cause != c.cause {
				t.Errorf("then: %+v", then)
			}
		})
	}
}

func TestWhatIsNeverStuck(t *testing.T) {
	const week = 7 * 24 * 3600
	old := waitingFor("ImagePullBackOff", "")
	old.Revision = "old"
	for name, c := range map[string]struct {
		evidence Evidence
		want     status.RolloutState
	}{
		"recovered from crashes":  {with(finished(podWith(runningAgain(crashed(3, 50), 90))), func(e *Evidence) { e.Available = 2 }), status.Complete},
		"crashes after a week":    {finished(podWith(crashed(3, week-100))), status.Short},
		"a spec not yet observed": {with(release(waitingFor("ErrImagePull", "")), func(e *Evidence) { e.Observed = false }), status.Rolling},
		"paused on a bad image":   {with(release(waitingFor("ErrImagePull", "")), func(e *Evidence) { e.Paused = true }), status.RolloutPaused},
		"an old pod is broken":    {with(release(old), func(e *Evidence) { e.Progressed = at(week - 100) }), status.Rolling},
		"a scale-up just began":   {with(finished(readyAt(10)), func(e *Evidence) { e.Current, e.Updated = 1, 1 }), status.Rolling},
	} {
		if got := Judge(c.evidence, time.Minute, at(week)); got.State != c.want {
			t.Errorf("%s: want %s, got %+v", name, c.want, got)
		}
	}
}

func TestOtherPeoplesTextIsBoundedAndInert(t *testing.T) {
	e := release(waitingFor("CreateContainerConfigError", "\x1b[2J\r\n\u202e"+strings.Repeat("é", 5000)))
	if message := Judge(e, 0, at(0)).Problems[0].Message; len(message) > 500 || strings.ContainsAny(message, "\x1b\r\n\u202e\ufffd") {
		t.Errorf("the message is %q", message)
	}
}

package status

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// What the page's search finds things by: all that their cards say, and what people paste from kubectl.

// word is one of a search. If it is the name of a pod, owners has the objects that would give a pod that name.
type word struct {
	text   string
	owners []string
}

var (
	shortKinds = strings.NewReplacer("deploy/", "deployment/", "deployments/", "deployment/", "sts/", "statefulset/", "ds/", "daemonset/", ".apps/", "/", ".batch/", "/")
	// podName has the endings that controllers give. Their random parts have no vowels.
	podName = regexp.MustCompile(`^(?:pod/)?(.+?)(?:(-[b-df-hj-np-tv-xz2-9]{6,10})?-[b-df-hj-np-tv-xz2-9]{5}|(-\d+))$`)
)

func wordsOf(search string) (words []word) {
	for text := range strings.FieldsSeq(strings.ToLower(search)) {
		w := word{text: shortKinds.Replace(text)}
		switch parts := podName.FindStringSubmatch(text); {
		case parts == nil:
		case parts[2] != "":
			w.owners = []string{"deployment/" + parts[1]}
		case parts[3] != "":
			w.owners = []string{"statefulset/" + parts[1]}
		default:
			w.owners = []string{"daemonset/" + parts[1], "job/" + parts[1]}
		}
		words = append(words, w)
	}
	return words
}

func matches(text string, words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool {
		return !strings.Contains(text, w.text) && !slices.ContainsFunc(w.owners, func(owner string) bool { return strings.Contains(text, " "+owner+" ") })
	})
}

// searchText collects texts, each followed by a space.
type searchText struct{ strings.Builder }

func (t *searchText) add(texts ...string) {
	for _, text := range texts {
		if text != "" {
			t.WriteString(strings.ToLower(text) + " ")
		}
	}
}

func (t *searchText) addIf(shown bool, texts ...string) {
	if shown {
		t.add(texts...)
	}
}

func (w groupedWorkload) text() string {
	var t searchText
	t.add(w.Namespace+"/"+w.Name, string(w.Phase), string(w.ShownPhase()), string(w.Group), w.Owner, w.Protection, w.Guard, w.Error)
	t.addIf(w.IsGuarded(), "guarded")
	t.addIf(w.RejectedVersion != "", "rejected", w.RejectedVersion)
	t.add(w.Would...)
	t.addIf(len(w.Drift) > 0, append([]string{"drift"}, w.Drift...)...)
	t.addIf(w.Hold != "", "hold", w.Hold)
	t.addIf(w.Rejected != "", "rejected, rolled back or aborted")
	t.addIf(w.Queued != "", "queue maxConcurrent")
	t.addIf(w.Protection != "", "protected protection")
	t.addIf(len(w.Autoscalers) == 0, "no autoscaler")
	if s := w.Stall; s != nil {
		t.add(string(s.Reason), s.Cause, s.Message, s.Next)
	}
	if h := w.Handover; h != nil {
		t.add(h.Step, h.Next, h.Held)
		t.addIf(h.Retrying, "retry")
		t.addIf(!h.WarmUpEnds.IsZero(), "warm-up")
	} else if w.Last != nil {
		t.add("last handover", strings.ReplaceAll(string(w.Last.Outcome), "_", " "))
		t.addIf(w.Last.Outcome == record.RolledBack, "rollback")
	}
	for _, slot := range w.Slots {
		t.add(cmp.Or(w.Kind, "deployment") + "/" + slot.Name)
		t.add(slot.Images...)
		t.addIf(slot.Traffic, "traffic")
		t.addIf(slot.Missing, "missing")
		t.addIf(slot.Terminating > 0, "terminating")
	}
	for _, a := range w.Autoscalers {
		t.add("autoscaling", "hpa/"+a.Name)
		t.addIf(a.Kind == string(machine.KindScaledObject), "keda scaledobject/"+a.Name)
		t.addIf(a.Paused, "paused")
		t.addIf(a.ScaleUpOnly, "up only")
	}
	for _, r := range w.Rollouts {
		t.add(r.text())
	}
	return t.String()
}

func (r Rollout) text() string {
	var t searchText
	t.add(r.Namespace+"/"+r.Name, r.Kind+"/"+r.Name, string(r.State), string(r.group()))
	t.add(slices.Concat(r.From, r.To)...)
	for _, p := range r.Problems {
		t.add(p.Cause, p.Keywords, p.Message, p.Next)
		t.addIf(p.Pod != "", "pod/"+p.Pod)
	}
	return t.String()
}

func (f Finding) text() string {
	var t searchText
	t.add(f.Namespace+"/"+f.Name, f.Namespace+"/"+f.Workload, f.Kind+"/"+f.Name, f.Finding, f.Message, f.Writer, f.Cure)
	t.addIf(f.Kind == string(machine.KindAutoscaler), "hpa/"+f.Name)
	return t.String()
}

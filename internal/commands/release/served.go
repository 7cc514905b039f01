package release

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// ErrNoVersion says that the history has nothing to return to.
var ErrNoVersion = errors.New("no earlier version is known to have served")

// Past is what the cluster knows of a workload's versions. From is the active slot.
type Past struct {
	Slots
	// Endings are oldest first. Settling is the outcome of a handover that only settles, which is not among them.
	Endings  []record.Ending
	Settling record.Outcome
	// Rejected is the fingerprint of the rejected template, if there is one.
	Rejected    string
	ReplicaSets []kube.WholeReplicaSet
}

// Earlier is the version that a rollback returns to.
type Earlier struct {
	Template kube.Template
	// Latest says that the idle slot had it when the replicas last left.
	Latest bool
	// Undone says that the last release has been turned back already. It is also set along with an error.
	Undone bool
}

// served is a version that had all the replicas.
type served struct {
	record.Template
	slot kube.WholeDeployment
}

// Earlier finds the last version that served, is not the active one, and was neither rejected nor left by a rollback.
func (p Past) Earlier() (Earlier, error) {
	last := p.Settling
	if last == "" && len(p.Endings) > 0 {
		last = p.Endings[len(p.Endings)-1].Outcome
	}
	e := Earlier{Undone: p.Rejected != "" || cmp.Or(last, record.Completed) != record.Completed, Latest: true}
	withdrawn := p.withdrawals()
	for _, version := range p.served() {
		template, err := p.templateOf(version)
		known := []string{version.Fingerprint}
		if err == nil {
			known = p.fingerprints(template)
		}
		switch {
		case err == nil && p.Serves(template):
		case slices.ContainsFunc(known, func(f string) bool { return slices.Contains(withdrawn.Left, f) }):
			e.Undone = e.Undone || withdrawn.restored(p.From)
		case p.Rejected != "" && slices.Contains(known, p.Rejected):
		default:
			e.Template, e.Latest = template, e.Latest && version.slot.Name == p.To.Name
			return e, err
		}
		e.Latest = e.Latest && version.slot.Name != p.To.Name
	}
	return e, ErrNoVersion
}

// served lists them, newest first.
func (p Past) served() (all []served) {
	if p.Settling == record.Completed {
		// The idle slot's template may have been edited since, but no later ReplicaSet has had pods.
		emptied := served{slot: p.To}
		if sets := p.haveRun(p.To); len(sets) > 0 {
			emptied.Fingerprint, emptied.Images = Fingerprint(sets[len(sets)-1]), Images(sets[len(sets)-1])
		}
		all = append(all, emptied)
	}
	for _, e := range slices.Backward(p.Endings) {
		if e.Outcome != record.Completed {
			continue
		}
		from, to := p.From, p.To
		if e.To == from.Name {
			from, to = to, from
		}
		if e.NewTemplate != "" {
			all = append(all, served{record.Template{Fingerprint: e.NewTemplate, Images: e.NewVersion}, to})
		}
		all = append(all, served{record.Template{Fingerprint: e.OldTemplate, Images: e.OldVersion}, from})
	}
	return all
}

func (p Past) templateOf(version served) (kube.Template, error) {
	if template := version.slot.Template(); Fingerprint(template) == version.Fingerprint {
		return template, nil
	}
	found := slices.DeleteFunc(p.haveRun(version.slot), func(template kube.Template) bool {
		candidate := record.Template{Fingerprint: Fingerprint(template), Images: Images(template)}
		return !version.Matches(candidate) || !version.Exact() && candidate.Fingerprint == p.Rejected
	})
	switch name := cmp.Or(version.Images, "unknown images"); {
	case len(found) == 0:
		return kube.Template{}, fmt.Errorf("the version that served before (%s) is no longer in %s or its ReplicaSets", name, version.slot.Name)
	case len(found) > 1 && !version.Exact():
		return kube.Template{}, fmt.Errorf("%d ReplicaSets of %s have run %s, and the history does not say which served", len(found), version.slot.Name, name)
	}
	return found[0], nil
}

// haveRun returns the templates of a slot's ReplicaSets that have been scaled, oldest first.
func (p Past) haveRun(slot kube.WholeDeployment) (templates []kube.Template) {
	sets := slices.DeleteFunc(slices.Clone(p.ReplicaSets), func(set kube.WholeReplicaSet) bool {
		return !metav1.IsControlledBy(set, slot) || set.Generation < 2
	})
	slices.SortFunc(sets, func(a, b kube.WholeReplicaSet) int { return cmp.Compare(revision(a), revision(b)) })
	for _, set := range sets {
		templates = append(templates, set.Template())
	}
	return templates
}

func revision(set kube.WholeReplicaSet) int {
	number, _ := strconv.Atoi(set.Annotations["deployment.kubernetes.io/revision"]) // with none, it is the oldest
	return number
}

// Images words a template's images as the history does.
func Images(template kube.Template) string {
	return plaintext.Clip(strings.Join(kube.ImagesOf(&template.Spec), ", "))
}

package kube

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// RestartedAt is the annotation of a pod template that `kubectl rollout restart` sets.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// Steering is what a guarded rollout needs to know of its Deployment.
type Steering struct {
	Levers record.Levers
	// Writer is who else has last written to the Deployment itself.
	Writer string
	// StatedBy is a tool whose manifest is known to state parts of the strategy, and so sets them anew with each template.
	StatedBy                       string
	StatesSurge, StatesUnavailable bool
	// ServerSide says that this tool owns them.
	ServerSide bool
	// HoldStatedBy is a tool whose manifest states minReadySeconds or progressDeadlineSeconds, by which a gate is held.
	HoldStatedBy string
	// BlocksApply says that we own a part of the spec beside a tool that applies server-side.
	BlocksApply bool
	// NoHistory says that an old ReplicaSet is deleted as soon as it is empty.
	NoHistory bool
}

// mayBeGuarded spares all other Deployments the memory and the parsing.
func mayBeGuarded(annotations map[string]string) bool {
	return annotations[keys.Rollout]+annotations[keys.Steps]+annotations[keys.OnStall] != ""
}

// SteeringOf reads it.
func SteeringOf(d *appsv1.Deployment) *Steering {
	s := &Steering{Levers: leversOf(&d.Spec), NoHistory: ptr.Deref(d.Spec.RevisionHistoryLimit, 1) == 0}
	var applied appsv1.Deployment
	if json.Unmarshal([]byte(d.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) == nil && applied.Spec.Strategy.RollingUpdate != nil {
		// A tool that is told to ignore the strategy copies ours into what it applies.
		stated, ours := leversOf(&applied.Spec), d.Annotations[keys.Rollout] != ""
		s.StatesSurge = applied.Spec.Strategy.RollingUpdate.MaxSurge != nil && (!ours || stated.MaxSurge != s.Levers.MaxSurge)
		s.StatesUnavailable = applied.Spec.Strategy.RollingUpdate.MaxUnavailable != nil && (!ours || stated.MaxUnavailable != s.Levers.MaxUnavailable)
		s.StatedBy = "kubectl apply"
	}
	var latest *metav1.Time
	for _, entry := range d.ManagedFields {
		byPerson := IsApply(entry) && (entry.Manager == machine.Helm || entry.Manager == "kubectl")
		amounts := fieldsOf(entry).under("spec", "strategy", "rollingUpdate")
		switch {
		case entry.Subresource != "":
			continue
		case entry.Manager == FieldManager:
			s.BlocksApply = OwnsSpec(entry) && slices.ContainsFunc(d.ManagedFields, IsApply)
			continue
		case byPerson && !amounts.set.Empty():
			s.StatedBy, s.StatesSurge, s.StatesUnavailable, s.ServerSide = entry.Manager, amounts.has("maxSurge"), amounts.has("maxUnavailable"), true
		}
		ownsHold := OwnsInSpec(entry, "minReadySeconds") || OwnsInSpec(entry, "progressDeadlineSeconds")
		if byPerson && ownsHold || entry.Manager == "kubectl-client-side-apply" && StatesHold(&applied.Spec) {
			s.HoldStatedBy = intern(strings.TrimSuffix(entry.Manager, "-client-side-apply"))
		}
		// The times are in whole seconds.
		ownsLever := ownsHold || amounts.has("maxSurge") && amounts.has("maxUnavailable")
		if !IsOurs(entry.Manager) && (s.Writer == "" || latest.Before(entry.Time) || latest.Equal(entry.Time) && ownsLever) {
			s.Writer, latest = intern(entry.Manager), entry.Time
		}
	}
	return s
}

// StatesHold says that a manifest has one of the two fields by which a gate is held.
func StatesHold(manifest *appsv1.DeploymentSpec) bool {
	return manifest.MinReadySeconds != 0 || manifest.ProgressDeadlineSeconds != nil
}

// OwnsInSpec says that a manager owns one field of the spec.
func OwnsInSpec(entry metav1.ManagedFieldsEntry, field string) bool {
	return fieldsOf(entry).under("spec").has(field)
}

// leversOf fills in the defaults, which a manifest may leave out.
func leversOf(spec *appsv1.DeploymentSpec) record.Levers {
	l := record.Levers{MinReady: spec.MinReadySeconds, Deadline: ptr.Deref(spec.ProgressDeadlineSeconds, int32(defaultDeadline/time.Second)), Paused: spec.Paused}
	if spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		update, quarter := ptr.Deref(spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), new(intstr.FromString("25%"))
		l.MaxSurge, l.MaxUnavailable = intern(cmp.Or(update.MaxSurge, quarter).String()), intern(cmp.Or(update.MaxUnavailable, quarter).String())
	}
	return l
}

// RevisionOf describes the template of a Deployment, or of one of its ReplicaSets.
func RevisionOf(template *corev1.PodTemplateSpec) record.Revision {
	plain := *template
	plain.Labels, plain.Annotations = maps.Clone(plain.Labels), maps.Clone(plain.Annotations)
	delete(plain.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	r := record.Revision{Template: Fingerprint(&plain), Images: plaintext.Clip(strings.Join(ImagesOf(&plain.Spec), ", "))}
	delete(plain.Annotations, RestartedAt)
	r.Version = Fingerprint(&plain)
	return r
}

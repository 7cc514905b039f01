package actors

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MilvusPair gives the names that the operator uses for two slots. They are spelled out here,
// and not shared with Handover's profile, so that a mistake there fails a test.
type MilvusPair struct {
	Instance, Component, Group string
}

// Slot returns the name of the Deployment of slot 0 or 1.
func (p MilvusPair) Slot(id int) string { return p.slotName(strconv.Itoa(id)) }

// Labels returns the labels that the pods of both slots have.
func (p MilvusPair) Labels() labels.Set {
	set := labels.Set{
		"app.kubernetes.io/name":       "milvus",
		"app.kubernetes.io/instance":   p.Instance,
		"app.kubernetes.io/component":  p.Component,
		"app.kubernetes.io/managed-by": milvusOperator,
	}
	if p.Group != "" {
		set["milvus.io/deployment-group"] = p.Group
	}
	return set
}

func (p MilvusPair) slotName(id string) string {
	if p.Group == "" {
		return fmt.Sprintf("%s-milvus-%s-%s", p.Instance, p.Component, id)
	}
	return fmt.Sprintf("%s-milvus-%s-%s-%s", p.Instance, p.Component, p.Group, id)
}

func (p MilvusPair) key() string {
	if p.Group == "" {
		return p.Component
	}
	return p.Component + "-" + fmt.Sprintf("%x", sha256.Sum256([]byte(p.Group)))[:16]
}

func (p MilvusPair) currentAnnotation() string { return "milvus.io/" + p.key() + "-current-group-id" }
func (p MilvusPair) rollingLabel() string      { return "milvus.io/" + p.key() + "-rolling-id" }

// slotLabel is by component even in a deployment group, unlike the two keys above.
func (p MilvusPair) slotLabel() string { return "milvus.io/" + p.Component + "-group-id" }

func (p MilvusPair) selector(id string) labels.Set {
	return labels.Merge(p.Labels(), labels.Set{p.slotLabel(): id})
}

// pairSpec is what a Milvus object asks of one pair.
type pairSpec struct {
	MilvusPair
	replicas       int32
	image          string
	resources      corev1.ResourceRequirements
	podAnnotations map[string]string
	group          MilvusGroup
	handsOff       bool // paused, or in manual mode
}

func (m *milvusObject) pairs() []pairSpec {
	all := m.Spec.Components
	var pairs []pairSpec
	add := func(name string, c *MilvusComponent) {
		if c == nil {
			return
		}
		groups := c.Groups
		if len(groups) == 0 {
			groups = []MilvusGroup{{Replicas: c.Replicas}}
		}
		for _, group := range groups {
			pairs = append(pairs, pairSpec{
				MilvusPair: MilvusPair{Instance: m.Name, Component: name, Group: group.Name},
				replicas:   group.Replicas, image: cmp.Or(c.Image, all.Image), resources: c.resources(),
				podAnnotations: all.PodAnnotations, group: group,
				handsOff: all.Paused || all.EnableManualMode || c.Paused,
			})
		}
	}
	add("querynode", all.QueryNode)
	if all.RollingMode == 3 {
		add("mixcoord", all.MixCoord)
		add("datanode", all.DataNode)
		add("indexnode", all.IndexNode)
		add("streamingnode", all.StreamingNode)
		add("proxy", all.Proxy)
		add("standalone", all.Standalone)
	}
	return pairs
}

func (s pairSpec) template(id string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      labels.Merge(s.group.Labels, s.selector(id)),
			Annotations: labels.Merge(s.podAnnotations, s.group.Annotations),
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: s.Component, Image: s.image, Resources: s.resources, ReadinessProbe: Probe()}}},
	}
}

// runsIn compares only what template sets, as the API server fills in the rest.
func (s pairSpec) runsIn(slot *appsv1.Deployment) bool {
	want, have := s.template(slot.Labels[s.slotLabel()]), slot.Spec.Template
	container := have.Spec.Containers[0]
	return container.Image == s.image && equality.Semantic.DeepEqual(container.Resources, s.resources) &&
		maps.Equal(have.Labels, want.Labels) && maps.Equal(have.Annotations, want.Annotations)
}

// newSlot is empty, and slot 1 has a placeholder image until the first rollout.
func (s pairSpec) newSlot(owner metav1.Object, id string, minReadySeconds int32) *appsv1.Deployment {
	template := s.template(id)
	if id != "0" {
		template.Spec.Containers[0].Image = "dummy"
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Name:            s.slotName(id),
			Labels:          template.Labels,
			Annotations:     s.group.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, milvusKind)},
		},
		Spec: appsv1.DeploymentSpec{
			Replicas:                new(int32(0)),
			Selector:                &metav1.LabelSelector{MatchLabels: s.selector(id)},
			Template:                template,
			MinReadySeconds:         minReadySeconds,
			ProgressDeadlineSeconds: new(int32(30 * 24 * 60 * 60)),
			Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
				MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)),
			}},
		},
	}
}

// strip takes foreign labels and annotations off a deployment group's slot, and reports a change.
func (s pairSpec) strip(slot *appsv1.Deployment) bool {
	if s.Group == "" {
		return false
	}
	keptLabels := labels.Merge(reserved(slot.Labels), labels.Merge(s.group.Labels, s.Labels()))
	keptAnnotations := labels.Merge(reserved(slot.Annotations), s.group.Annotations)
	changed := !maps.Equal(keptLabels, slot.Labels) || !maps.Equal(keptAnnotations, slot.Annotations)
	slot.Labels, slot.Annotations = keptLabels, keptAnnotations
	return changed
}

// reserved returns the entries that the operator never strips.
func reserved(entries map[string]string) labels.Set {
	kept := labels.Set{}
	for key, value := range entries {
		switch domain, _, _ := strings.Cut(key, "/"); domain {
		case "milvus.io", "kubectl.kubernetes.io", "deployment.kubernetes.io":
			kept[key] = value
		}
	}
	return kept
}

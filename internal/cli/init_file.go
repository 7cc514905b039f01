package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/manifest"
	"github.com/handover-dev/handover/internal/handovers/twin"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// manifests are the objects of a file that init has a use for.
type manifests struct {
	deployment *kube.WholeDeployment
	place      string
	// others are the other Deployments of its namespace.
	others []manifest.Object
	claims twin.Claims
}

// readManifests finds the named Deployment, or with no name the only one.
func (t *target) readManifests(command *cobra.Command, path, name string) (m manifests, err error) {
	// Not the kubeconfig's namespace: what is printed must not depend on who asks.
	namespace := t.overrides.Context.Namespace
	set := manifest.Read([]string{path}, command.InOrStdin(), namespace)
	if len(set.Errors) > 0 {
		return m, allOf(set.Errors...)
	}
	found, err := pickDeployment(set.Objects, namespace, name)
	if err != nil {
		return m, fmt.Errorf("%s: %w", path, err)
	}
	if m.deployment, err = manifest.Whole[kube.WholeDeployment](found); err != nil {
		return m, err
	}
	m.place = fmt.Sprintf("%s:%d", found.File, found.Line)
	m.claims = twin.Claims{}
	for _, o := range set.Objects {
		switch {
		case o.Namespace != found.Namespace:
		case o.Deployment != nil && o.Deployment != found.Deployment:
			m.others = append(m.others, o)
		case o.Object.Kind == manifest.ClaimKind:
			claim, err := manifest.Whole[corev1.PersistentVolumeClaim](o)
			if err != nil {
				return m, err
			}
			m.claims[claim.Name] = claim.Spec.AccessModes
		}
	}
	return m, nil
}

func pickDeployment(objects []manifest.Object, namespace, name string) (manifest.Object, error) {
	var found []manifest.Object
	var all []string
	for _, o := range objects {
		if o.Deployment == nil {
			continue
		}
		all = append(all, strings.TrimPrefix(o.Namespace+"/"+o.Object.Name, "/"))
		if o.Object.Name == cmp.Or(name, o.Object.Name) && o.Namespace == cmp.Or(namespace, o.Namespace) {
			found = append(found, o)
		}
	}
	switch has := plaintext.Clip(strings.Join(all, ", ")); {
	case len(found) == 1:
		return found[0], nil
	case len(all) == 0:
		return manifest.Object{}, errors.New("it has no Deployment")
	case len(found) == 0:
		return manifest.Object{}, fmt.Errorf("it has no Deployment %s, only %s", strings.Trim(namespace+"/"+name, "/"), has)
	default:
		return manifest.Object{}, fmt.Errorf("it has several Deployments: %s; name one that it has once, with -n if need be", has)
	}
}

func printFromFile(command *cobra.Command, m manifests, asked string) error {
	d := m.deployment
	if unknown := d.NewerFields(); len(unknown) > 0 {
		return fmt.Errorf("%s: Deployment %s: unknown field %.200q; if it is no slip but newer than this command, leave out -f to take the Deployment from the cluster", m.place, d.Name, unknown[0])
	}
	name := twin.Name(d.Name, asked)
	for _, o := range m.others {
		// Its own output is good input, so a twin that is there already is printed anew.
		switch other := o.Deployment; {
		case other.Labels.Get(keys.Workload) != d.Name && other.Name == name:
			return fmt.Errorf("%s:%d: the name %s is taken by another Deployment; choose one for the twin with --twin", o.File, o.Line, name)
		case other.Labels.Get(keys.Workload) == d.Name && other.Name != name:
			return fmt.Errorf("%s:%d: the workload %s already has the Deployment %s; to print it anew, pass --twin %s", o.File, o.Line, d.Name, other.Name, other.Name)
		}
	}
	if err := twin.Check(d.Deployment, name); err != nil {
		return fmt.Errorf("%s: %w", d.Name, err)
	}
	return printManifests(command, twin.AdoptionOf(*d, name), m.claims)
}

func printManifests(command *cobra.Command, a twin.Adoption, claims twin.Claims) error {
	text, err := a.Manifests()
	if err != nil {
		return err
	}
	for _, warning := range twin.Warnings(a.Original.Deployment, claims) {
		warn(command, "Warning: "+warning)
	}
	warn(command, "Whatever applies these again has to leave spec.replicas alone, or it empties the active one; see docs/gitops.md.")
	_, err = command.OutOrStdout().Write(text)
	return err
}

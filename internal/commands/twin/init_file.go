package twin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/guards/manifest"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// File is what init has a use for of a file of manifests.
type File struct {
	deployment *kube.WholeDeployment
	place      string
	// others are the other Deployments of its namespace.
	others []manifest.Object
	claims Claims
}

// ReadFile finds the named Deployment, or with no name the only one. A path of - is stdin.
// Namespace is the one that the caller named, and not the kubeconfig's: what is printed must not depend on who asks.
func ReadFile(path string, stdin io.Reader, namespace, name string) (m File, err error) {
	set := manifest.Read([]string{path}, stdin, namespace)
	if len(set.Errors) > 0 {
		return m, commands.AllOf(set.Errors...)
	}
	found, err := pickDeployment(set.Objects, namespace, name)
	if err != nil {
		return m, fmt.Errorf("%s: %w", path, err)
	}
	if m.deployment, err = manifest.Whole[kube.WholeDeployment](found); err != nil {
		return m, err
	}
	m.place = fmt.Sprintf("%s:%d", found.File, found.Line)
	m.claims = Claims{}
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

// Deployment names the Deployment that the file has, by default in the given namespace.
func (m File) Deployment(namespace string) view.Object {
	return view.Deployment(cmp.Or(m.deployment.Namespace, namespace), m.deployment.Name)
}

// Print writes the Deployment and its twin as manifests. Asked is the twin's name, or empty.
func (m File) Print(out commands.Output, asked string) error {
	d := m.deployment
	if unknown := d.NewerFields(); len(unknown) > 0 {
		return fmt.Errorf("%s: Deployment %s: unknown field %.200q; if it is no slip but newer than this command, leave out -f to take the Deployment from the cluster", m.place, d.Name, unknown[0])
	}
	name := Name(d.Name, asked)
	for _, o := range m.others {
		// Its own output is good input, so a twin that is there already is printed anew.
		switch other := o.Deployment; {
		case other.Labels.Get(keys.Workload) != d.Name && other.Name == name:
			return fmt.Errorf("%s:%d: the name %s is taken by another Deployment; choose one for the twin with --twin", o.File, o.Line, name)
		case other.Labels.Get(keys.Workload) == d.Name && other.Name != name:
			return fmt.Errorf("%s:%d: the workload %s already has the Deployment %s; to print it anew, pass --twin %s", o.File, o.Line, d.Name, other.Name, other.Name)
		}
	}
	if err := Check(d.Deployment, name); err != nil {
		return fmt.Errorf("%s: %w", d.Name, err)
	}
	return printManifests(out, AdoptionOf(*d, name), m.claims)
}

func printManifests(out commands.Output, a Adoption, claims Claims) error {
	text, err := a.Manifests()
	if err != nil {
		return err
	}
	for _, warning := range Warnings(a.Original.Deployment, claims) {
		out.Warn("Warning: " + warning)
	}
	out.Warn("Whatever applies these again has to leave spec.replicas alone, or it empties the active one; see docs/gitops.md.")
	_, err = out.Results.Write(text)
	return err
}

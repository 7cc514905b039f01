package release

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/manifest"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// File is the Deployments in the file of -f.
type File []manifest.Object

// ReadFile reads manifests, with - from stdin. Those with no namespace are in the given one.
func ReadFile(path string, stdin io.Reader, namespace string) (File, error) {
	set := manifest.Read([]string{path}, stdin, namespace)
	if len(set.Errors) > 0 {
		return nil, set.Errors[0]
	}
	return slices.DeleteFunc(set.Objects, func(o manifest.Object) bool { return o.Deployment == nil }), nil
}

// templateOf takes the Deployment that has one of the names. If several do, their templates have to be alike.
func (f File) templateOf(namespace string, names []string, alike func(a, b kube.Template) bool) (*kube.Template, error) {
	var template *kube.Template
	var others []string
	for _, o := range f {
		if o.Namespace != namespace || !slices.Contains(names, o.Deployment.Name) {
			others = append(others, o.Namespace+"/"+o.Deployment.Name)
			continue
		}
		d, err := manifest.Whole[kube.WholeDeployment](o)
		switch {
		case err != nil:
			return nil, err
		case len(d.Spec.Template.Spec.Containers) == 0:
			return nil, fmt.Errorf("%s:%d: Deployment %s has no containers; -f takes a whole template, not a patch", o.File, o.Line, d.Name)
		case template != nil && !alike(*template, d.Template()):
			return nil, fmt.Errorf("%s:%d: Deployment %s is the second of this workload in the file, and has another template; keep one, or make them alike", o.File, o.Line, o.Deployment.Name)
		}
		template = new(d.Template())
	}
	if template == nil {
		slices.Sort(names)
		return nil, fmt.Errorf("-f: the file is not for this workload: it needs a Deployment named %s in namespace %s, and has %s",
			strings.Join(slices.Compact(names), " or "), namespace, cmp.Or(plaintext.Clip(strings.Join(others, ", ")), "none"))
	}
	return template, nil
}

package await

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/guards/manifest"
)

// Selection names what a release consists of. All of it is waited for.
type Selection struct {
	// Names are arguments such as deployment/web.
	Names []string
	// Selector is for the labels of objects in the namespace.
	Selector string
	// Files are manifests, of which - is Stdin. Kinds that do not roll are passed over.
	Files []string
	Stdin io.Reader
}

// member is one object of a selection.
type member struct {
	view.Object
	mayBeGone bool
}

// All waits for each object of a selection, and fails with the first that is stuck.
func All(ctx context.Context, c *view.Cluster, out commands.Output, s Selection, g Goal) error {
	if len(s.Names) == 1 && s.Selector == "" && len(s.Files) == 0 {
		o, err := c.Object(ctx, s.Names[0])
		if err != nil {
			return err
		}
		return Object(ctx, c, out, o, g)
	}
	if g.To+g.Template+g.Image != "" {
		return errors.New("--image, --to and --template are for one object; name it, and leave out -f and -l")
	}
	members, err := s.members(ctx, c)
	if err != nil {
		return err
	}
	// One look serves all that ask which pair they belong to.
	once := c.Once()
	var all []*waiter
	for _, m := range joinPairs(ctx, once, members) {
		own := g
		// Each has to be judged as an ordinary rollout is.
		own.mayBeGone, own.Settled, own.FailsEarly = m.mayBeGone, g.Settled && m.Kind == view.KindWorkload, true
		w, err := waiterFor(ctx, once, m.Object, own)
		if err != nil {
			return err
		}
		if m.Namespace != c.HomeNamespace() {
			w.name += " in " + m.Namespace
		}
		all = append(all, w)
	}
	return until(ctx, c, out, g, all...)
}

func (s Selection) members(ctx context.Context, c *view.Cluster) (all []member, err error) {
	if len(s.Files) > 0 {
		if all, err = inFiles(manifest.Read(s.Files, s.Stdin, c.HomeNamespace())); err != nil {
			return nil, err
		}
	}
	for _, name := range s.Names {
		o, err := c.Object(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, member{Object: o})
	}
	if s.Selector != "" {
		labelled, err := withLabels(ctx, c, s.Selector)
		if err != nil {
			return nil, err
		}
		all = append(all, labelled...)
	}
	return all, nil
}

func inFiles(set manifest.Set) (all []member, _ error) {
	if len(set.Errors) > 0 {
		return nil, commands.AllOf(set.Errors...)
	}
	for _, o := range set.Objects {
		if ref := o.Object; slices.Contains(kube.RollingKinds, ref.GroupKind()) {
			if ref.Name == "" {
				return nil, fmt.Errorf("%s:%d: this %s has no name, so it cannot be found in the cluster; select it with -l", o.File, o.Line, ref.Kind)
			}
			all = append(all, member{view.Object{Kind: view.Kind(ref.Kind), Namespace: o.Namespace, Name: ref.Name}, o.DeletesItself})
		}
	}
	if len(all) == 0 {
		return nil, errors.New("nothing to wait for: the input has no Deployment, StatefulSet, DaemonSet or Job")
	}
	return all, nil
}

// withLabels fails for a kind that may not be listed, since a release that was not looked at is not done.
func withLabels(ctx context.Context, c *view.Cluster, selector string) (all []member, _ error) {
	client, err := c.Once().Client()
	if err != nil {
		return nil, err
	}
	if _, err := labels.Parse(selector); err != nil {
		return nil, fmt.Errorf("-l: %w", err)
	}
	for _, kind := range kube.RollingKinds {
		found, err := client.Rollables(kind.Kind).Labelled(selector).List(ctx, c.HomeNamespace())
		if err != nil {
			return nil, client.Explain(err)
		}
		for _, o := range found {
			if !o.Scheduled {
				all = append(all, member{Object: view.Object{Kind: view.Kind(kind.Kind), Namespace: o.Namespace, Name: o.Name}})
			}
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("nothing to wait for: no Deployment, StatefulSet, DaemonSet or Job in namespace %s has the labels %s", c.HomeNamespace(), selector)
	}
	return all, nil
}

// joinPairs puts a pair in the place of its two Deployments, and drops what is named twice.
func joinPairs(ctx context.Context, c *view.Cluster, members []member) (joined []member) {
	named, taken := sets.New[view.Object](), sets.New[view.Object]()
	for _, m := range members {
		named.Insert(m.Object)
	}
	for _, m := range members {
		if m.Kind == view.KindDeployment {
			// What cannot be read fails at its first look.
			if _, w, _ := pairOf(ctx, c, m.Object); w != nil && named.HasAll(view.Deployment(w.Namespace, w.Slots[0].Name), view.Deployment(w.Namespace, w.Slots[1].Name)) {
				m.Object = view.Object{Kind: view.KindWorkload, Namespace: w.Namespace, Name: w.Name}
			}
		}
		if !taken.Has(m.Object) {
			joined = append(joined, m)
		}
		taken.Insert(m.Object)
	}
	return joined
}

package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// freshFor is how long the other reads may wait for a list of pods, before they are made again.
	freshFor = 100 * time.Millisecond
	// optionalRead bounds a read that a pass can do without, so that time is left for the others.
	optionalRead = 5 * time.Second
)

// Refresh reads from the API server all that a write may depend on, so that no
// write rests on a cache that lags, be it behind our own last write.
//
// To list pods, the API server may read all of their namespace. So they are
// listed only on request, or where the cache's count is in doubt. The caller
// must ask for it before it acts on a decision that adds pods.
//
// It fails only if the autoscalers or the slots cannot be read. For all else the
// cache stands in, so that deadlines run and autoscaling comes back.
func (o Objects) Refresh(ctx context.Context, client *kube.Client, listPods bool) (Objects, error) {
	cached := o.Slots
	optional, cancel := context.WithTimeout(ctx, 2*optionalRead)
	defer cancel()
	var listing errgroup.Group
	var pods [2]*kube.PodCount
	if listPods {
		listing.Go(func() (err error) { pods, err = client.PodsOf(optional, cached); return err })
	}
	o, err := o.read(ctx, client)
	readAt := time.Now()
	if listErr := listing.Wait(); err != nil {
		return Objects{}, err
	} else if listPods {
		o.takePods(pods, listErr)
	}
	cut := [2]bool{o.isCut(0), o.isCut(1)}
	for i, d := range o.Slots {
		if cut[i] {
			if o.lagging[i], err = client.ReplicaSetsLag(optional, d); err != nil {
				o.lagging[i], o.readError = true, unread("the ReplicaSets of "+d.Name, err)
			}
		}
	}
	if o.readError == "" && (cut[0] || cut[1] || o.podsInDoubt(0, cached[0]) || o.podsInDoubt(1, cached[1])) {
		o.takePods(client.PodsOf(optional, o.Slots))
	}
	if time.Since(readAt) <= freshFor {
		return o, nil
	}
	checked := o.Slots
	if o, err = o.read(ctx, client); err != nil {
		return Objects{}, err
	}
	for i, d := range o.Slots {
		// What was found out about its ReplicaSets is of an earlier spec.
		if o.isCut(i) && (!cut[i] || d.Generation != checked[i].Generation) {
			o.lagging[i] = true
		}
	}
	return o, nil
}

func (o *Objects) takePods(pods [2]*kube.PodCount, err error) {
	if err != nil {
		o.readError = unread("the pods", err)
		return
	}
	o.pods, o.PodsListed = pods, true
}

func unread(what string, err error) string {
	return plaintext.Clip(fmt.Sprintf("cannot read %s: %v", what, err))
}

// Problem says which read has failed, if any.
func (o Objects) Problem() string {
	if o.readError == "" && o.StaleOwner != nil {
		return unread(o.OwnerResource.Resource+"/"+o.ownerName, o.StaleOwner)
	}
	return o.readError
}

func (o *Objects) readOwner(ctx context.Context, client *kube.Client) {
	switch owner, err := client.Custom(ctx, o.OwnerResource, o.Key.Namespace, o.ownerName); {
	case err == nil:
		o.Owner, o.OwnerError, o.StaleOwner = owner, nil, nil
	case apierrors.IsForbidden(err), o.Owner == nil:
		o.OwnerError = err
	default:
		o.StaleOwner = err
	}
}

func (o *Objects) readService(ctx context.Context, client *kube.Client) {
	if service, err := client.Service(ctx, o.Key.Namespace, o.serviceName); err != nil {
		o.readError = unread("Service "+o.serviceName, err)
	} else {
		o.service = service
	}
}

// isCut leaves out a slot that is not observed, whose ReplicaSets prove nothing.
func (o Objects) isCut(i int) bool {
	d := o.Slots[i]
	return d != nil && d.Observed && o.cut(d.Name, d.Replicas)
}

// read reads all but the pods.
func (o Objects) read(ctx context.Context, client *kube.Client) (Objects, error) {
	namespace := o.Key.Namespace
	o.HPAs = slices.Clone(o.HPAs)
	// The HPAs come first: once a pause shows as confirmed, the counts read after
	// it include any late write. When that is known already, all go at once.
	var first, second errgroup.Group
	for i, h := range o.HPAs {
		first.Go(func() (err error) { o.HPAs[i], err = client.Autoscaler(ctx, h); return err })
	}
	optional, cancel := context.WithTimeout(ctx, optionalRead)
	defer cancel()
	// One that has just failed is not waited for again.
	if o.ownerName != "" && o.StaleOwner == nil && (o.OwnerError == nil || errors.Is(o.OwnerError, kube.ErrNotListed)) {
		first.Go(func() error { o.readOwner(optional, client); return nil })
	}
	if o.serviceName != "" && o.readError == "" {
		first.Go(func() error { o.readService(optional, client); return nil })
	}
	if !o.quiet {
		if err := first.Wait(); err != nil {
			return Objects{}, err
		}
	}
	for i, name := range o.Names {
		if name != "" {
			second.Go(func() (err error) { o.Slots[i], err = client.Deployment(ctx, namespace, name); return err })
		}
	}
	if err := cmp.Or(first.Wait(), second.Wait()); err != nil {
		return Objects{}, err
	}
	o.HPAs = slices.DeleteFunc(o.HPAs, func(h *kube.HPA) bool {
		return h == nil || !o.Key.IsOrphan() && (h.Slot() == "" || !slices.Contains(o.Names[:], h.Slot()))
	})
	return o, nil
}

// podsInDoubt says that a slot's count is missing, is for another selector, or is
// from a cache that lags.
func (o Objects) podsInDoubt(i int, counted *kube.Deployment) bool {
	d := o.Slots[i]
	return d != nil && (o.pods[i] == nil || counted.Selector != d.Selector || !o.PodsListed && o.slot(i).LacksPods())
}

// CouldListPods says that the pods were counted by a cache, and that no failed read is why.
func (o Objects) CouldListPods() bool { return !o.PodsListed && o.readError == "" }

package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodCount is a Deployment's pods that have not ended.
type PodCount struct{ All, Terminating int32 }

// CountPods counts those of some pods that are a Deployment's.
func CountPods(d *Deployment, pods []*PodReport) *PodCount {
	var count PodCount
	owner := OwnerKey(DeploymentKind.Kind, d.Name)
	for _, pod := range pods {
		if pod.Owner != owner || pod.Ended() {
			continue
		}
		count.All++
		if pod.Terminating() {
			count.Terminating++
		}
	}
	return &count
}

// PodsOf counts the pods of a workload's slots, with one list where one can serve.
func (c *Client) PodsOf(ctx context.Context, slots [2]*Deployment) (counts [2]*PodCount, err error) {
	var pods []*PodReport
	selectors := podSelectors(slots)
	for i, d := range slots {
		if d == nil {
			continue
		}
		if i == 0 || selectors[1] != selectors[0] {
			if pods, err = c.podLists.atLeast(ctx, d.Namespace, selectors[i]); err != nil {
				return counts, err
			}
		}
		counts[i] = CountPods(d, pods)
	}
	return counts, nil
}

// PodsDenied returns the API server's answer if it forbids a list of a namespace's pods, and otherwise nil.
func (c *Client) PodsDenied(ctx context.Context, namespace string) error {
	if _, err := c.livePods("").list(ctx, namespace, metav1.ListOptions{Limit: 1}); apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

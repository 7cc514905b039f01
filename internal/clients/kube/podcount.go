package kube

import "strings"

// PodCount is a Deployment's pods that have not ended.
type PodCount struct{ All, Terminating int32 }

// longestName is the longest name of a ReplicaSet, which Kubernetes cuts to fit.
const longestName = 253

// CountPods goes by the ReplicaSet's name, since selectors may overlap.
func CountPods(d *Deployment, pods []*Pod) *PodCount {
	var count PodCount
	for _, pod := range pods {
		stem := strings.TrimSuffix(pod.ReplicaSet, "-"+pod.Hash)
		if stem != d.Name && (len(pod.ReplicaSet) < longestName || !strings.HasPrefix(d.Name, stem)) {
			continue
		}
		count.All++
		if pod.Terminating {
			count.Terminating++
		}
	}
	return &count
}

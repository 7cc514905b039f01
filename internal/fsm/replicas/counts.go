// Package replicas is the arithmetic of a transfer: how far one Deployment may grow
// and the other shrink, with enough pods available and not too many in all.
package replicas

// Most is far above any real workload, and far below overflow.
const Most = 1 << 24

// Counts are the pods of one Deployment.
type Counts struct {
	Spec int32
	// Observed says that the status, which is the next line, answers Spec.
	Observed                            bool
	Replicas, Updated, Ready, Available int32
	// Pods counts those that have not ended, the Terminating ones included.
	Pods, Terminating int32
	// Expected is a count above Spec whose pods may still come.
	Expected int32
	// UpdateSurge is how many pods beyond Spec its own rolling update may have.
	UpdateSurge int32
}

// Running counts pods that are not terminating.
func (c Counts) Running() int32 { return c.Pods - c.Terminating }

// Serving counts available pods of any version that are going to stay. Among
// ready pods beyond its spec, a ReplicaSet may drop the available ones.
func (c Counts) Serving() int32 {
	return max(0, min(c.Available-max(0, c.Ready-c.Spec), c.Spec, c.Running()))
}

// TakingLoad is Serving, with the pods that only wait for minReadySeconds.
func (c Counts) TakingLoad() int32 { return max(0, min(c.Ready, c.Spec, c.Running())) }

// UpdatedAvailable counts available pods that surely run the current template.
func (c Counts) UpdatedAvailable() int32 {
	if !c.Observed {
		return 0
	}
	return max(0, min(c.Serving(), c.Available-(c.Replicas-c.Updated)))
}

// Leaving counts pods that are terminating or about to.
func (c Counts) Leaving() int32 {
	return c.Terminating + max(0, max(c.Running()-c.ownSurge(), c.Expected)-c.Spec)
}

// Footprint is the most pods that there are, or will be with no new write.
// It leaves out the status, which still counts a pod two writes after it is gone.
func (c Counts) Footprint() int32 { return c.Spec + c.Leaving() }

// Updating says that the Deployment is in a rolling update of its own.
func (c Counts) Updating() bool { return c.Updated < c.Replicas }

// Empty says that there is no pod, and that none will come.
func (c Counts) Empty() bool { return c.Observed && c.Spec+c.Replicas+c.Pods+c.Expected == 0 }

// ownSurge is the room that the Deployment's own rolling update takes. It is not ours
// to count: an update that is stuck never gives it back.
func (c Counts) ownSurge() int32 {
	if !c.Updating() || c.Spec == 0 {
		return 0
	}
	return c.UpdateSurge
}

// stuckUpdating says that a rolling update has pods that are not even ready, and nothing in motion.
func (c Counts) stuckUpdating() bool {
	still := c.Observed && c.Ready == c.Available && c.Leaving() == 0
	return still && c.Updating() && c.Available < c.Replicas
}

// mayOutlastAvailable counts unavailable pods that a scale-down might keep in
// place of available ones. A ReplicaSet drops unready pods first, but ranks
// ready ones by other things than availability, and a Deployment in a rolling
// update shrinks its ReplicaSets in proportion.
func (c Counts) mayOutlastAvailable() int32 {
	switch {
	case c.Ready == 0:
		return 0
	case c.ownSurge() > 0 && c.Ready == c.Available:
		// Whatever its count, it keeps at least one pod more.
		return max(0, max(c.Spec, c.Replicas)-c.Serving()-1)
	case c.Updating():
		return max(c.Spec, c.Replicas) - c.Serving()
	case !c.Observed:
		return c.Replicas - c.Available
	default:
		return max(0, c.Ready-c.Available)
	}
}

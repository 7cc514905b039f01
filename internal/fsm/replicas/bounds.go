package replicas

// Bounds are the guarantees Capacity and Surge, for a transfer of N replicas.
type Bounds struct {
	N int32
	// MinAvailable is the fewest available pods that a write may leave.
	MinAvailable int32
	// MaxPods is the most pods that a write may bring about.
	MaxPods int32
	// strictMax says that no pod above the ceiling can be had, even for Capacity.
	strictMax bool
}

// For gives up one pod when both amounts are zero, as a Deployment does.
func For(n, surge, unavailable int32) Bounds {
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return Bounds{N: n, MinAvailable: max(0, n-unavailable), MaxPods: n + surge}
}

// WithoutSurge allows no pod beyond N.
func (b Bounds) WithoutSurge() Bounds {
	b.MaxPods, b.strictMax = b.N, true
	return b
}

// Shrink is the fewest replicas that the old Deployment may have now.
func (b Bounds) Shrink(from, to Counts) int32 {
	if need := b.MinAvailable - to.UpdatedAvailable(); need > 0 {
		return need + from.mayOutlastAvailable()
	}
	return 0
}

// Grow is the most replicas that the new Deployment may have now.
func (b Bounds) Grow(to, from Counts) int32 {
	count := min(b.N, b.MaxPods-from.Footprint()-to.Leaving())
	// An old Deployment that is stuck in its own update may lose several good pods to one
	// step. Capacity comes first, so the new one gets ahead by as many.
	deadlock := to.Leaving() == 0 && to.UpdatedAvailable() >= max(count, to.Spec) && b.Shrink(from, to) >= from.Spec
	if deadlock && !b.strictMax && from.stuckUpdating() {
		return min(b.N, to.Spec+1)
	}
	return count
}

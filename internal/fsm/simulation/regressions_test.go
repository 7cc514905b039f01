package simulation

// regressions are rare histories that the guarantees must hold in, whatever the seed.
// Each is named for what it guards.
var regressions = map[string]history{
	"scale-up-only gives way to a pinned count while its HPA is reverted": {setup{Layout: 1, Naming: 3, Replicas: 1, Surge: 25, Unavailable: 2, DrainStep: 1, SurgePercent: true, NoSettle: true, ScaleUpOnly: true, Seed: 0x1}, []move{
		{"release", 0, 7}, {"GitOps pins a count for ever", 6, 10}, {"GitOps reverts an HPA", 7, 55}, {"the load changes", 8, 40}, {"release", 4, 61},
	}},
	"a switched Service's old slot shrinks to N, so that the new one can fill": {setup{Layout: 2, Naming: 1, Replicas: 4, Unavailable: 1, DrainStep: 1, NoSettle: true, Steps: true, Service: true, ScaledObjects: true, Seed: 0x26a}, []move{
		{"release", 0, 20}, {"release", 0, 53}, {"release", 2, 60}, {"a manifest sets replicas", 10, 0},
	}},
	"a Service switch ends after a reversal, a lower maximum and a manifest's count": {setup{Layout: 1, Replicas: 5, Surge: 25, SurgePercent: true, NoSettle: true, Service: true}, []move{
		{"release", 0, 0}, {"release", 0, 16}, {"the user edits an HPA's maximum", 1, 18}, {"a manifest sets replicas", 0, 1},
	}},
	"Surge holds through reversals while pods never end": {setup{Layout: 1, Naming: 2, Replicas: 1, Surge: 100, Unavailable: 1, DrainStep: 1, SurgePercent: true, NoSettle: true, Seed: 0x330}, []move{
		{"release", 0, 29}, {"a standby copies the store", 0, 71}, {"the user edits an HPA's minimum", 7, 20}, {"pods stop ending, or end again", 8, 35}, {"release", 7, 49}, {"pods stop ending, or end again", 10, 77}, {"the load changes", 2, 37}, {"a manifest sets replicas", 11, 32}, {"release", 2, 57}, {"continue", 11, 80}, {"release", 5, 33}, {"GitOps pins a count for ever", 1, 38}, {"time passes", 7, 0},
	}},
	"a pinned count and a lower maximum do not keep a reversal from ending": {setup{Naming: 3, Replicas: 7, Surge: 25, SurgePercent: true, NoSettle: true, Seed: 0x1}, []move{
		{"release", 0, 0}, {"GitOps pins a count for ever", 0, 76}, {"the load changes", 2, 1}, {"name or switch to a slot", 0, 2}, {"name or switch to a slot", 5, 1}, {"the user edits an HPA's maximum", 3, 6}, {"continue", 7, 0},
	}},
	"a reversal keeps Capacity after a lower maximum and a crashed pod": {setup{Layout: 1, Naming: 3, Replicas: 4, Surge: 2, DrainStep: 1, RollBack: true, NoSettle: true, Seed: 0x12}, []move{
		{"release", 0, 3}, {"the user edits an HPA's maximum", 0, 2}, {"a pod crashes", 11, 11}, {"GitOps pins a count for ever", 11, 12}, {"name or switch to a slot", 2, 0},
	}},
	"a lone replica under a ScaledObject survives reversals and a pinned count": {setup{Replicas: 1, ScaleUpOnly: true, ScaledObjects: true, Seed: 0x1db4edd7fa}, []move{
		{"release", 0, 11}, {"release", 4, 16}, {"release", 0, 31}, {"release a broken image", 8, 1}, {"GitOps pins a count for ever", 2, 58}, {"a pod crashes", 6, 42},
	}},
	"scale-up-only moves without surge under a full quota": {setup{Naming: 1, Replicas: 7, Surge: 25, Unavailable: 2, DrainStep: 2, SurgePercent: true, ScaleUpOnly: true, Seed: 0x2638b66f5}, []move{
		{"release", 0, 7}, {"a quota", 9, 32}, {"the load changes", 11, 63},
	}},
	"N does not grow from our own refill after a takeover": {setup{Layout: 1, Naming: 2, Replicas: 2, Surge: 1, DrainStep: 2, ScaleUpOnly: true, Seed: 0xbdd}, []move{
		{"release", 0, 1}, {"a standby takes over with its outdated store", 1, 14}, {"the user edits an HPA's maximum", 1, 77},
	}},
	"a reversal with no HPA keeps Capacity after a pod crashes": {setup{Layout: 2, Replicas: 3, Surge: 2, DrainStep: 2, Seed: 0xd}, []move{
		{"release", 0, 3}, {"a pod crashes", 0, 27}, {"name or switch to a slot", 1, 10}, {"the user edits an HPA's maximum", 2, 61},
	}},
	"a restore between two holds gives the HPA back": {setup{Naming: 2, Replicas: 6, Surge: 100, Unavailable: 1, DrainStep: 2, SurgePercent: true, RollBack: true, NoSettle: true, Seed: 0x234}, []move{
		{"release", 0, 66}, {"hold", 3, 50}, {"restore", 9, 1}, {"hold", 2, 36},
	}},
	"reversals end when an HPA is replaced and pods never end": {setup{Layout: 1, Naming: 3, Replicas: 8, Surge: 2, DrainStep: 1, RollBack: true, NoSettle: true, ScaleUpOnly: true, Steps: true, Seed: 0xa8f4}, []move{
		{"release", 0, 80}, {"release", 11, 1}, {"an HPA is replaced", 7, 80}, {"GitOps pins a count for ever", 7, 23}, {"release", 0, 30}, {"pods stop ending, or end again", 1, 24},
	}},
	"a refill under a pinned count is not taken for load": {setup{Naming: 3, Replicas: 6, Surge: 25, DrainStep: 1, SurgePercent: true, RollBack: true, ScaleUpOnly: true, Steps: true, Seed: 0xd3c4f8ca}, []move{
		{"the user edits an HPA's maximum", 5, 13}, {"update a slot in place", 0, 6}, {"the load changes", 10, 1}, {"name or switch to a slot", 8, 42}, {"GitOps pins a count for ever", 3, 3}, {"release", 2, 1}, {"time passes", 9, 15},
	}},
	"a step's replicas are not taken for load after a takeover": {setup{Layout: 1, Naming: 2, Replicas: 2, Surge: 1, DrainStep: 1, NoSettle: true, ScaleUpOnly: true, Steps: true, Seed: 0x235f}, []move{
		{"release", 0, 74}, {"a standby takes over with its outdated store", 1, 0},
	}},
	"a step that keeps losing its pods stalls": {setup{Naming: 3, Replicas: 3, DrainStep: 2, Steps: true, Seed: 0x3}, []move{
		{"release", 0, 84}, {"GitOps pins a count for ever", 5, 43}, {"release", 6, 6}, {"the load changes", 3, 0}, {"release", 5, 1},
	}},
	"N stays within bounds when the store is lost after reversals": {setup{Layout: 1, Naming: 2, Replicas: 8, Surge: 2, RollBack: true, ScaleUpOnly: true, Seed: 0x16c2}, []move{
		{"release", 0, 51}, {"time passes", 3, 1}, {"name or switch to a slot", 10, 61}, {"release", 2, 3}, {"a pod crashes", 0, 61}, {"the store is lost", 7, 44},
	}},
	"an autoscaled new slot is refilled without waiting for its terminating pods": {setup{Layout: 1, Replicas: 8, Surge: 25, Unavailable: 1, DrainStep: 1, SurgePercent: true, NoSettle: true, ScaleUpOnly: true, Service: true, Seed: 0xbb35ed26}, []move{
		{"release", 0, 99}, {"pods stop ending, or end again", 10, 69}, {"GitOps pins a count for ever", 4, 31}, {"a manifest sets replicas", 1, 13},
	}},
	"the user's maximum comes back after a takeover with an outdated store": {setup{Replicas: 8, Surge: 1, Unavailable: 1, DrainStep: 1, ScaleUpOnly: true, Seed: 0x3}, []move{
		{"release", 0, 1}, {"a manifest sets replicas", 11, 74}, {"remove or return the label", 3, 26}, {"a standby copies the store", 11, 2}, {"the user edits an HPA's maximum", 0, 24}, {"a standby takes over with its outdated store", 9, 1},
	}},
	"a count that an operator mirrors does not double N": {setup{Naming: 3, Replicas: 3, Unavailable: 1, NoSettle: true, ScaleUpOnly: true, Steps: true, Seed: 0x85f}, []move{
		{"release", 0, 23},
	}},
	"a count from before the HPA rises is not taken for load": {setup{Naming: 3, Replicas: 5, Surge: 2, Unavailable: 1, RollBack: true, NoSettle: true, ScaleUpOnly: true, Steps: true, Seed: 0xb3}, []move{
		{"release", 0, 103},
	}},
	"an unconfirmed pause under a quota ends after a takeover": {setup{Layout: 1, Replicas: 4, Surge: 2, Unavailable: 1, DrainStep: 1, ScaleUpOnly: true, Steps: true, Seed: 0x0}, []move{
		{"name or switch to a slot", 4, 6}, {"the HPA controller stops, or starts", 2, 8}, {"a quota", 6, 0}, {"a standby takes over with its outdated store", 2, 58}, {"release a broken image", 4, 29}, {"GitOps pins a count for ever", 1, 17}, {"update a slot in place", 1, 10},
	}},
	"a trim under a quota does not undo a refill on the way back": {setup{Replicas: 5, DrainStep: 2, Steps: true, Seed: 0x2}, []move{
		{"release", 0, 6}, {"GitOps pins a count for ever", 7, 7}, {"a standby copies the store", 0, 53}, {"release a broken image", 11, 15}, {"continue", 9, 33}, {"abort", 0, 62}, {"a pod crashes", 0, 2}, {"a pod crashes", 0, 8}, {"kill -9", 7, 67}, {"kill -9", 1, 47}, {"GitOps pins a count for ever", 0, 40}, {"the next answer is lost", 4, 68}, {"a quota", 9, 1},
	}},
	"refused writes and a pinned count do not make a reversal loop": {setup{Naming: 2, Replicas: 6, Surge: 2, ScaleUpOnly: true, Seed: 0xff}, []move{
		{"release", 0, 84}, {"release", 2, 4}, {"update a slot in place", 7, 3}, {"writes of one kind are refused", 3, 26}, {"release", 9, 3}, {"GitOps pins a count for ever", 0, 0}, {"release", 1, 51},
	}},
	"refused writes and a pinned count do not make scale-up-only loop": {setup{Naming: 2, Replicas: 3, Surge: 2, Unavailable: 1, DrainStep: 1, NoSettle: true, ScaleUpOnly: true, Seed: 0x1a}, []move{
		{"release", 0, 28}, {"GitOps pins a count for ever", 3, 0}, {"writes of one kind are refused", 5, 80},
	}},
	"a rollback under a quota ends while pods never do": {setup{Replicas: 4, Surge: 25, Unavailable: 1, DrainStep: 2, SurgePercent: true, RollBack: true, Steps: true, ScaledObjects: true, Seed: 0x5eb6}, []move{
		{"release", 0, 21}, {"a manifest sets replicas", 0, 31}, {"a quota", 10, 51}, {"a manifest sets replicas", 2, 3}, {"pods stop ending, or end again", 9, 36}, {"release a broken image", 2, 58},
	}},
	"N survives a maximum that is lowered and raised in scale-up-only": {setup{Replicas: 5, Surge: 2, DrainStep: 2, NoSettle: true, ScaleUpOnly: true, Steps: true, Seed: 0x0}, []move{
		{"release", 0, 107}, {"GitOps pins a count for ever", 0, 1}, {"pods stop ending, or end again", 3, 3}, {"the user edits an HPA's maximum", 1, 2}, {"the user edits an HPA's maximum", 9, 6},
	}},
	"a hold does not drain the only slot behind a Service": {setup{Replicas: 4, Surge: 25, Unavailable: 2, SurgePercent: true, Seed: 0x13a}, []move{
		{"release", 0, 46}, {"a Service selects one slot", 7, 42}, {"hold", 2, 5},
	}},
	"a pinned new slot leaves the load to the old one after takeovers": {setup{Naming: 3, Replicas: 2, Surge: 25, Unavailable: 2, DrainStep: 1, SurgePercent: true, NoSettle: true, ScaleUpOnly: true, Seed: 0x2618c400c55ae}, []move{
		{"release", 0, 34}, {"a standby takes over with its outdated store", 1, 4}, {"a standby takes over with its outdated store", 10, 40}, {"release", 2, 0}, {"GitOps pins a count for ever", 3, 2}, {"release", 0, 60}, {"the load changes", 4, 39}, {"release", 4, 8},
	}},
	"a late sync that lowers the new slot keeps Capacity in scale-up-only": {setup{Naming: 3, Replicas: 2, Surge: 1, DrainStep: 2, ScaleUpOnly: true, Steps: true, Seed: 0x1}, []move{
		{"release", 0, 25}, {"release a broken image", 0, 4}, {"release", 3, 5}, {"release", 1, 1}, {"release", 7, 3}, {"release a broken image", 7, 6}, {"the load changes", 4, 28},
	}},
	"only an HPA's own count, and the pods beside it, are news of the load": {setup{Layout: 1, Naming: 3, Replicas: 5, Surge: 100, Unavailable: 1, DrainStep: 2, SurgePercent: true, RollBack: true, ScaleUpOnly: true, Seed: 0x1fb5cf}, []move{
		{"release", 0, 56}, {"release", 2, 56},
	}},
	"a trim of unready pods is judged by what the coordinator could see": {setup{Replicas: 2, RollBack: true, NoSettle: true, ScaleUpOnly: true, Steps: true, Seed: 0x3}, []move{
		{"release", 0, 3}, {"a manifest sets replicas", 10, 21}, {"release", 0, 1}, {"an HPA is replaced", 5, 23},
	}},
	"the slot that has the traffic is refilled after the switch was undone": {setup{Replicas: 6, DrainStep: 1, NoSettle: true, Service: true, Seed: 0x5dcf}, []move{
		{"release", 0, 2}, {"a pod crashes", 2, 17}, {"time passes", 0, 2}, {"kill -9", 0, 46}, {"kill -9", 11, 14}, {"a manifest sets replicas", 7, 1}, {"GitOps reverts the Service", 11, 0},
	}},
	"Surge holds when pods come and go unseen by the watch": {setup{Naming: 1, Replicas: 6, Surge: 2, Seed: 0x1}, []move{
		{"the pod watch falls behind", 0, 0}, {"pods stop ending, or end again", 0, 0}, {"release a broken image", 0, 80}, {"a manifest sets replicas", 1, 80},
	}},
	"a rollback stays within the old slot's own maximum": {setup{Layout: 1, Naming: 1, Replicas: 6, Surge: 100, SurgePercent: true, RollBack: true, NoSettle: true, ScaleUpOnly: true, Steps: true, Service: true, ScaledObjects: true, Seed: 0xbb}, []move{
		{"release", 0, 0}, {"the user edits an HPA's maximum", 0, 3}, {"release", 8, 0}, {"release a broken image", 6, 6}, {"the pod watch falls behind", 9, 42}, {"writes of one kind are refused", 7, 3},
	}},
	"old pods that come between the HPA's look and ours do not inflate N": {setup{Naming: 4, Replicas: 3, Surge: 25, Unavailable: 1, SurgePercent: true, ScaleUpOnly: true, Seed: 0x8176}, []move{
		{"release", 0, 30}, {"release", 0, 7}, {"a pod crashes", 0, 12}, {"a manifest sets replicas", 1, 15},
	}},
	"a pinned count beside a rise in load is no endless fight": {setup{Replicas: 2, Surge: 2, Unavailable: 2, RollBack: true, ScaleUpOnly: true, Seed: 0x3}, []move{
		{"release", 0, 0}, {"GitOps pins a count for ever", 0, 0}, {"release", 0, 0}, {"release", 0, 0}, {"release", 0, 7}, {"release a broken image", 0, 0}, {"the load changes", 5, 69}, {"the pod watch falls behind", 6, 60}, {"release a broken image", 3, 2},
	}},
	"a pinned count and broken releases are no endless fight": {setup{Replicas: 5, Surge: 1, Unavailable: 1, ScaleUpOnly: true, Seed: 0x2}, []move{
		{"release", 0, 8}, {"GitOps pins a count for ever", 1, 0}, {"time passes", 0, 0}, {"release a broken image", 0, 67}, {"release a broken image", 11, 3},
	}},
	"under a quota the new slot does not try to get ahead of a stuck update": {setup{Layout: 2, Naming: 1, Replicas: 4, Unavailable: 1, DrainStep: 2, NoSettle: true, ScaleUpOnly: true, Seed: 0x2e52f}, []move{
		{"release", 0, 1}, {"a quota", 0, 5}, {"kill -9, and a wait for the old Lease", 11, 7}, {"release a broken image", 2, 32}, {"release", 6, 11},
	}},
	"another handover's record does not leave an HPA frozen": {setup{Replicas: 1, Surge: 100, SurgePercent: true, Unavailable: 2}, []move{
		{"release", 0, 15}, {"pods stop ending, or end again", 3, 0}, {"a record is garbled or forged", 5, 3},
	}},
	"the settle time of a hold begins at the thaw": {setup{Replicas: 3, Surge: 1, WarmUp: true, Seed: 1}, []move{
		{"release a broken image", 0, 60}, {"writes of one kind are refused", 1, 0}, {"hold", 0, 30},
	}},
	"letting go on a way back refills the slot that works": {setup{Layout: noHPA, Replicas: 1, Surge: 25, Unavailable: 1, SurgePercent: true, Seed: 1}, []move{
		{"release", 0, 0}, {"release", 0, 1}, {"release", 0, 19}, {"abort", 0, 8}, {"remove or return the label", 0, 0},
	}},
	"the repair of a misaimed HPA does not roll back onto the empty slot": {setup{Naming: 1, Replicas: 5, Surge: 2, Unavailable: 2, RollBack: true, Service: true, Seed: 0x165}, []move{
		{"release", 0, 106}, {"release", 0, 62}, {"kill -9, and a wait for the old Lease", 2, 80}, {"abort", 8, 30}, {"time passes", 5, 39}, {"GitOps reverts an HPA", 4, 12}, {"release a broken image", 4, 1},
	}},
	"an HPA that a rise was followed for still forgets": {setup{Replicas: 2, Surge: 25, SurgePercent: true, ScaleUpOnly: true}, []move{
		{"release", 0, 2}, {"release", 0, 2}, {"the load changes", 2, 3}, {"the load changes", 0, 0},
	}},
	"a cut of ours that the store missed does not revive the old slot": {setup{Replicas: 2, RollBack: true, NoSettle: true, ScaleUpOnly: true, Steps: true, Behavior: 1, Seed: 0x1dff50}, []move{
		{"release", 0, 2}, {"a pod crashes", 5, 35}, {"a standby copies the store", 11, 33}, {"the load changes", 7, 5}, {"a standby takes over with its outdated store", 11, 39}, {"pods stop ending, or end again", 6, 32},
	}},
	"a freeze gets its grace though the deadline passed while no copy ran": {setup{Naming: 3, Replicas: 2, Surge: 100, DrainStep: 2, SurgePercent: true, RollBack: true, ScaleUpOnly: true, Behavior: 1, Seed: 0x8b}, []move{
		{"release", 0, 59}, {"time passes", 11, 78}, {"the next answer is lost", 0, 39}, {"the load changes", 1, 30}, {"the user edits an HPA's minimum", 11, 49}, {"release a broken image", 4, 19}, {"the clock jumps", 7, 1}, {"kill -9, and a wait for the old Lease", 2, 1},
	}},
	"a release that follows at once does not refill a slot that never ran": {setup{Naming: 3, Replicas: 4, Surge: 1, Unavailable: 1, DrainStep: 2, ScaleUpOnly: true, Behavior: 1, Seed: 0x69ed3}, []move{
		{"release", 0, 109}, {"a sync of the HPA hangs", 0, 46}, {"kill -9, and a wait for the old Lease", 0, 51}, {"release", 6, 6}, {"release", 10, 14},
	}},
	"a stall does not roll back onto a rejected release": {setup{Naming: 4, Replicas: 5, Surge: 25, DrainStep: 2, SurgePercent: true, RollBack: true, ScaleUpOnly: true, Behavior: 2, Seed: 0x15}, []move{
		{"release", 0, 43}, {"release a broken image", 9, 31}, {"time passes", 11, 3}, {"remove or return the label", 1, 35}, {"remove or return the label", 2, 0},
	}},
	"letting go in an abort does not grow the rejected release": {setup{Layout: 2, Naming: 1, Replicas: 5, Surge: 2, DrainStep: 1, NoSettle: true, ScaledObjects: true, Behavior: 1, Seed: 0x4}, []move{
		{"release", 0, 57}, {"abort", 0, 1}, {"hold", 1, 0}, {"the pod watch falls behind", 9, 8}, {"kill -9, and a wait for the old Lease", 7, 12}, {"time passes", 0, 54}, {"remove or return the label", 0, 2},
	}},
	"after a turn with no HPA, the newer record counts": {setup{Layout: 2, Replicas: 8, Surge: 2, NoSettle: true, Steps: true, Behavior: 1}, []move{
		{"release", 0, 70}, {"time passes", 4, 60}, {"release a broken image", 1, 57}, {"the store is lost", 3, 49}, {"a pod crashes", 2, 3},
	}},
	"a gate stays on an old slot that is only in mid-update": {setup{Layout: 1, Naming: 1, Replicas: 4, Surge: 25, Unavailable: 2, SurgePercent: true, NoSettle: true, Steps: true, Behavior: 4, Seed: 0x4}, []move{
		{"release", 0, 50}, {"kill -9, and a wait for the old Lease", 5, 11}, {"the load changes", 1, 55}, {"release", 11, 5}, {"release", 0, 2},
	}},
	"the repair of a misaimed HPA does not refill the empty slot": {setup{Naming: 4, Replicas: 6, Surge: 100, DrainStep: 2, SurgePercent: true, NoSettle: true, ScaleUpOnly: true, Steps: true, Seed: 0x7f8}, []move{
		{"release", 0, 2}, {"kill -9, and a wait for the old Lease", 8, 47}, {"release", 8, 28}, {"abort", 0, 60}, {"time passes", 1, 21}, {"a sync of the HPA hangs", 2, 46}, {"GitOps reverts an HPA", 2, 0}, {"release a broken image", 6, 6}, {"the load changes", 0, 47},
	}},
	"a pinned count that a quota refuses is a fight, also before the pause is confirmed": {setup{Layout: 1, Replicas: 8, Surge: 100, Unavailable: 2, DrainStep: 1, SurgePercent: true, RollBack: true, Behavior: 3, Seed: 0x388}, []move{
		{"release", 0, 50}, {"GitOps pins a count for ever", 2, 2}, {"a quota", 6, 1}, {"time passes", 7, 6}, {"release", 9, 9},
	}},
	"a gate goes back to an old slot that was down for a moment": {setup{Naming: 4, Replicas: 5, NoSettle: true, Steps: true, Seed: 0x5f}, []move{
		{"release", 0, 78}, {"the load changes", 0, 8}, {"update a slot in place", 0, 61}, {"kill -9, and a wait for the old Lease", 0, 4}, {"kill -9, and a wait for the old Lease", 0, 12}, {"a pod crashes", 3, 50},
	}},
	"pods that a stall adds get their warm-up": {setup{Naming: 1, Replicas: 1, Surge: 25, SurgePercent: true, ScaledObjects: true, WarmUp: true}, []move{
		{"release", 0, 0}, {"time passes", 5, 0}, {"a sync of the HPA hangs", 8, 0}, {"a manifest sets replicas", 1, 41}, {"an HPA is replaced", 2, 6}, {"time passes", 3, 11},
	}},
	"pods that are made anew in a stall get their warm-up": {setup{Naming: 3, Replicas: 1, Surge: 25, SurgePercent: true, ScaledObjects: true, WarmUp: true}, []move{
		{"release", 0, 0}, {"kill -9, and a wait for the old Lease", 0, 3}, {"release", 0, 9}, {"kill -9, and a wait for the old Lease", 0, 2}, {"GitOps keeps a nudge for ever", 10, 34}, {"a slot is deleted, or made anew", 6, 18},
	}},
	"passed steps count again when a crash loses a turn": {setup{Naming: 4, Replicas: 2, Surge: 25, Unavailable: 1, SurgePercent: true, Steps: true}, []move{
		{"release", 0, 0}, {"time passes", 3, 0}, {"release", 0, 1}, {"a slot is deleted, or made anew", 1, 2}, {"release", 0, 0}, {"kill -9, and a wait for the old Lease", 0, 0},
	}},
	"a pinned count beside the parked side is a fight": {setup{Naming: 4, Replicas: 2, ScaleUpOnly: true, Steps: true}, []move{
		{"release", 0, 0}, {"kill -9, and a wait for the old Lease", 0, 0}, {"kill -9, and a wait for the old Lease", 0, 26}, {"release", 0, 6}, {"release a broken image", 4, 19}, {"GitOps pins a count for ever", 7, 41}, {"a pod crashes", 11, 13},
	}},
	"a record may tell of a fight that others have": {setup{Layout: 2, Naming: 3, Replicas: 2}, []move{
		{"release", 0, 0}, {"kill -9, and a wait for the old Lease", 0, 9}, {"GitOps pins a count for ever", 0, 0}, {"a Service selects one slot", 0, 0},
	}},
	"a refill makes room, also beside an HPA that it has given way to": {setup{Layout: 1, Replicas: 1, Surge: 25, SurgePercent: true, WarmUp: true}, []move{
		{"release", 0, 51}, {"GitOps reverts an HPA for ever", 1, 0},
	}},
	"a protection keeps its freeze until the handover has written the pause by hand": {setup{Replicas: 2, Surge: 25, SurgePercent: true, ScaleUpOnly: true, Steps: true, Protect: true, Seed: 0x17}, []move{
		{"release", 0, 16}, {"release", 0, 2}, {"release", 0, 80}, {"the load changes", 0, 3}, {"pause by hand", 0, 2},
	}},
	"field ownership undoes a freeze that a forged record hid from a protection": {setup{Layout: 1, Naming: 3, Replicas: 1, Surge: 25, SurgePercent: true, ScaleUpOnly: true, Protect: true}, []move{
		{"release", 0, 4}, {"the load changes", 0, 1}, {"the load changes", 0, 3}, {"release", 10, 16}, {"kill -9", 3, 45}, {"release", 3, 5}, {"GitOps pins a count for ever", 8, 47},
		{"update a slot in place", 5, 18}, {"a record is garbled or forged", 11, 3}, {"give a slot its twin's image", 11, 57},
	}},
	"a record that we removed just before a crash was not taken by a rival": {setup{Layout: 1, Replicas: 6, Surge: 25, Unavailable: 2, DrainStep: 1, SurgePercent: true, RollBack: true, NoSettle: true, Protect: true, Behavior: 1, Seed: 0x15}, []move{
		{"release", 0, 36}, {"name or switch to a slot", 2, 60}, {"release", 11, 1}, {"kill -9", 1, 19},
	}},
	"an HPA is not paused and let go without end while others fight over its slot": {setup{Layout: 1, Naming: 3, Replicas: 3, Surge: 25, DrainStep: 1, SurgePercent: true, ScaleUpOnly: true, Protect: true, Behavior: 3, Seed: 0x1c}, []move{
		{"the user edits an HPA's maximum", 0, 50}, {"release", 8, 48}, {"the load changes", 8, 20}, {"GitOps reverts an HPA", 2, 27}, {"GitOps pins a count for ever", 3, 27}, {"name or switch to a slot", 0, 66},
	}},
	"a record whose removal got no answer was not taken by a rival": {setup{Replicas: 1, Surge: 1, Unavailable: 2, NoSettle: true, ScaleUpOnly: true, Behavior: 4, Seed: 0x17a2e9}, []move{
		{"release", 0, 16}, {"remove or return the label", 5, 22}, {"release", 1, 1}, {"the next answer is lost", 8, 3},
	}},
	"an abort is not obeyed again when the label comes back": {setup{Naming: 1, Replicas: 2, Surge: 2, DrainStep: 1, Service: true, WarmUp: true, Protect: true, Behavior: 1, Seed: 0x4}, []move{
		{"release", 0, 16}, {"update a slot in place", 4, 37}, {"abort", 2, 18}, {"name or switch to a slot", 4, 5}, {"remove or return the label", 3, 63}, {"remove or return the label", 9, 4},
	}},
	"a record that a restore removed just before a crash was not taken by a rival": {setup{Layout: 1, Naming: 1, Replicas: 2, Surge: 2, DrainStep: 1, RollBack: true, NoSettle: true, ScaleUpOnly: true, Protect: true, Behavior: 2, Seed: 0x1}, []move{
		{"release", 0, 92}, {"restore, by a copy that runs", 4, 44}, {"hold", 2, 0}, {"kill -9, and a wait for the old Lease", 0, 28},
	}},
}

package protection

var (
	plainHPA = setup{Replicas: 6, Protect: true}
	largeHPA = setup{Replicas: 13, Protect: true}
)

// regressions are histories that once broke a guarantee.
var regressions = map[string]history{
	"a long rollout progresses though it always waits for a pod":      {largeHPA, []move{{"release", 0, 40}}},
	"a release after a stuck one is protected":                        {plainHPA, []move{{"broken release", 0, 40}, {"release", 0, 0}}},
	"a stuck rollout that goes on is protected again":                 {plainHPA, []move{{"broken release", 1, 40}, {"release mended", 0, 0}}},
	"a second release has one deadline":                               {plainHPA, []move{{"release", 0, 1}, {"broken release", 1, 0}}},
	"a ScaledObject that is edited while it settles loses our policy": {setup{Spec: 3, Replicas: 6, Protect: true}, []move{{"release", 0, 21}, {"behavior edited", 0, 0}}},
	"a release that also replaces the HPA is protected":               {plainHPA, []move{{"release", 0, 1}, {"replaced", 0, 0}, {"release", 0, 0}}},
	"an old store does not cut the settling short":                    {setup{Replicas: 3, Protect: true}, []move{{"release", 0, 13}, {"failover", 0, 0}, {"load", 5, 0}, {"release", 0, 19}, {"failover", 4, 0}}},
	"a replacement keeps a minimum that equals our floor":             {setup{Spec: 3, Replicas: 2, Protect: true}, []move{{"release", 0, 1}, {"replaced", 0, 0}, {"minimum edited", 0, 0}}},
	"a fight over the floor alone ends":                               {plainHPA, []move{{"self-heal", 0, 0}, {"release", 0, 1}, {"load", 10, 0}}},
	"a pause that ends in the warm-up leaves it protected":            {plainHPA, []move{{"release", 0, 9}, {"pause", 1, 0}}},
	"a pause that ends with no coordinator is no rollout":             {plainHPA, []move{{"pause", 0, 1}, {"store lost", 5, 0}}},
	"an expired pause in a manifest does not hold up the thaw":        {plainHPA, []move{{"release", 0, 2}, {"self-heal", 3, 0}}},
	"a restart does not freeze a stuck rollout again":                 {plainHPA, []move{{"broken release", 0, 40}, {"restart", 0, 0}}},
	"a pod that starts unseen gets its warm-up":                       {setup{Replicas: 2, Protect: true}, []move{{"release", 0, 2}, {"store lost", 0, 2}, {"load", 1, 1}, {"restart", 2, 0}}},
	"a deleted target takes its rollout along":                        {setup{Spec: 4, Replicas: 10, Protect: true}, []move{{"release", 8, 20}, {"mishap", 3, 5}, {"target deleted or made", 9, 7}, {"target deleted or made", 4, 0}}},
	"a pause with no coordinator keeps the rollout in the record":     {setup{Replicas: 5, Protect: true}, []move{{"release", 0, 8}, {"store lost", 7, 2}, {"pause", 0, 12}}},
	"a restore just before a start ends within one more deadline":     {setup{Replicas: 2, Protect: true}, []move{{"release", 0, 0}, {"broken release", 0, 15}, {"restart", 0, 0}, {"restore", 0, 0}}},
	"an old store does not bring an old deadline":                     {setup{Replicas: 2, Protect: true}, []move{{"release", 0, 1}, {"failover", 0, 12}, {"release", 0, 3}, {"failover", 2, 2}, {"load", 1, 0}}},
	"a stripped record does not cut the settling short":               {plainHPA, []move{{"release", 0, 21}, {"record stripped", 0, 0}}},
	"an old store that is read again costs a warm-up": {setup{Spec: 1, Replicas: 2, Protect: true}, []move{
		{"release", 0, 11}, {"release", 0, 0}, {"failover", 0, 11}, {"failover", 0, 0}, {"load", 1, 1}, {"restart", 0, 0},
	}},
}

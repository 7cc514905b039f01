package canary

var regressions = map[string]history{
	"a restart during a late rollback leaves no pod of the rejected version":    {setup{Steps: 2, Replicas: 13}, []move{{"release", 0, 2}, {"abort", 8, 1}, {"restart", 2, 4}}},
	"a rollback empties each of the versions that were overtaken":               {setup{Strategy: 1, Steps: 2, Replicas: 12, RollsBack: true}, []move{{"release", 0, 16}, {"restart", 7, 7}, {"release", 8, 1}}},
	"a rollback to a version that no longer starts is a stall":                  {setup{Steps: 2, Replicas: 10}, []move{{"release", 3, 7}, {"release", 11, 3}, {"abort", 11, 4}}},
	"a late rollback after a change of count keeps the pods that serve":         {setup{Strategy: 2, Steps: 2, Replicas: 7, RollsBack: true}, []move{{"release", 9, 8}, {"scale", 10, 17}}},
	"a version that crashes does not count as good by being overtaken":          {setup{Strategy: 1, Steps: 2, Replicas: 8, RollsBack: true}, []move{{"release", 3, 15}, {"release", 8, 2}}},
	"Kubernetes may end pods that its user does not count as available yet":     {setup{Strategy: 2, Steps: 1, Replicas: 1}, []move{{"release", 0, 3}, {"scale", 2, 1}, {"approve", 0, 2}, {"release", 0, 1}}},
	"a rollback waits for the user's minReadySeconds":                           {setup{Strategy: 2, Steps: 2, Replicas: 1}, []move{{"release", 0, 4}, {"abort", 0, 1}}},
	"an overtaken version waits for the user's minReadySeconds":                 {setup{Strategy: 2, Replicas: 10, RollsBack: true}, []move{{"restart", 11, 6}, {"abort", 8, 1}, {"release", 7, 7}}},
	"a version that went out while no coordinator ran is the one to go back to": {setup{Steps: 2, Replicas: 1, RollsBack: true}, []move{{"kill", 5, 1}, {"release", 0, 2}, {"release", 2, 1}}},
}

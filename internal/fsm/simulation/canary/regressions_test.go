package canary

var regressions = map[string]history{
	"a restart during a late rollback leaves no pod of the rejected version": {setup{Steps: 2, Replicas: 13}, []move{{"release", 0, 2}, {"abort", 8, 1}, {"restart", 2, 4}}},
}

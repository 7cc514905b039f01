//go:build e2e

package rollouts

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestNothingIsWrongOnlyWithWhatWasSeen(t *testing.T) {
	t.Parallel()
	seen, unwatched := newWatched(t), watched{Scenario: scenario.New(t)}
	unwatched.deploy("api", "shop:imagepull")
	ask := func(args ...string) scenario.Result {
		return unwatched.CLI(append(args, "--address", seen.handover.Address, seen.Patient("0s"))...)
	}
	for _, verb := range []string{"explain", "status"} {
		seen.Await(verb+" to look for itself", func() bool { return strings.Contains(ask(verb).Stdout, "ImagePull") })
		scenario.MustExit(t, ask(verb), 0, "do not watch namespace "+unwatched.Namespace)
	}
	env := []string{"KUBECONFIG=" + seen.Kubeconfig(seen.User, ""), "HANDOVER_ADDRESS=" + seen.handover.Address}
	for says, args := range map[string][]string{
		"Only these namespaces are watched: " + seen.Namespace:                {"explain", "-A"},
		"Namespace nonesuch has no Deployment, StatefulSet, DaemonSet or Job": {"explain", "-n", "nonesuch"},
		"or Job; is the name right?":                                          {"check", "-n", "nonesuch"},
	} {
		if result := seen.Exec(env, args...); strings.Contains(result.Stdout, "Nothing is wrong") || !strings.Contains(result.Stdout, says) {
			t.Errorf("%v: want %q, got %+v", args, says, result)
		}
	}
	for _, object := range []string{"cronjob/x", "rs/x", "pod/x", "rollouts.argoproj.io/x", "rollout/x"} {
		scenario.MustExit(t, ask("wait", object), 2, "a kind that Handover does not follow")
	}
}

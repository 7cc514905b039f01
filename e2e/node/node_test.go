//go:build e2e && node

package node

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/commands/explain"
	"github.com/handover-dev/handover/internal/output/status"
)

var record = flag.Bool("record", false, "Replace the recordings in testdata")

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

const (
	lookGap = 5 * time.Second
	// staysFor is how long a reason has to stay once it is given. It spans a restart of a crashing container.
	staysFor = 45 * time.Second
)

// With more at once, the emulated node reports minutes late.
var busy, quiet = make(chan struct{}, 4), make(chan struct{}, 4)

// person works in one namespace of the real node, with Handover's default timings.
type person struct{ *scenario.Scenario }

func (p person) sh(script string) string {
	p.Helper()
	return p.Paste("`kubectl config set-context --current --namespace " + p.Namespace + " >/dev/null; set -e; " + strings.ReplaceAll(script, "\n", "; ") + "`")
}

func (p person) apply(manifests string) {
	p.Helper()
	file := filepath.Join(p.TempDir(), "objects.yaml")
	// A file that begins with a brace would be taken for JSON.
	p.Must(os.WriteFile(file, []byte("---\n"+manifests), 0o600))
	p.sh("kubectl apply -f " + file)
}

func (p person) explain(object string) (e explain.Explanation) {
	p.Helper()
	result := p.Ask("explain", object, "-o", "json")
	scenario.MustExit(p, result, 0)
	p.Must(json.Unmarshal([]byte(result.Stdout), &e))
	return e
}

func TestOnARealNode(t *testing.T) {
	ground := scenario.OnRealNode(t)
	on := func(t *testing.T, turns chan struct{}) person {
		t.Parallel()
		turns <- struct{}{}
		t.Cleanup(func() { <-turns })
		p := person{scenario.On(t, ground)}
		p.Patience = timeForTheReason
		t.Cleanup(func() { p.sh("kubectl delete deployments,statefulsets,daemonsets,jobs --all") })
		return p
	}
	t.Run("protection", func(t *testing.T) { on(t, busy).protectARollout() })
	t.Run("release", func(t *testing.T) { on(t, busy).releaseAndRollBack() })
	t.Run("canary-errors", func(t *testing.T) { on(t, busy).stopAVersionThatAnswersWithErrors() })
	t.Run("canary-late-crash", func(t *testing.T) { on(t, busy).turnALateCrashBack() })
	for _, m := range trials() {
		t.Run(m.name, func(t *testing.T) {
			turns := quiet
			if m.runs {
				turns = busy
			}
			on(t, turns).makeMistake(m)
		})
	}
}

func (p person) makeMistake(m mistake) {
	recorder, object := startRecorder(p.Scenario), strings.ToLower(m.kind)+"/app"
	if *record {
		defer func() { p.Must(recorder.save(m.recording())) }()
	}
	if m.others != "" {
		p.apply(m.others)
	}
	if m.update {
		p.apply(m.manifest(false))
		p.sh("kubectl rollout status " + object + "\n" + m.between + " ")
	}
	made := time.Now()
	recorder.add(mistakeMade, nil)
	if p.apply(m.manifest(true)); m.after != "" {
		p.sh(m.after)
	}
	var given time.Time
	var last explain.Explanation
	for looks := time.Tick(lookGap); given.IsZero() || time.Since(given) < staysFor; <-looks {
		last = p.explain(object)
		r := last.Rollouts[0]
		switch shown := last.Text(time.Now()); {
		case m.cause == "" && r.State == status.Stuck:
			p.Fatalf("a healthy workload is called stuck:\n%s", shown)
		case !given.IsZero() && m.cause != "" && !m.waits && r.State != status.Stuck:
			p.Fatalf("it was stuck, and now:\n%s", shown)
		case !given.IsZero():
		case m.cause == "" && r.State == status.Complete, m.isExplained(r) && strings.Contains(shown, m.log):
			given = time.Now()
			p.Logf("after %.0f s:\n%s", time.Since(made).Seconds(), shown)
		case time.Since(made) > timeForTheReason:
			p.Fatalf("want %s with %q, %q and the log %q, got:\n%s", m.cause, m.says, m.next, m.log, shown)
		}
	}
	if m.cause != "" && !m.waits {
		scenario.MustExit(p, p.Ask("wait", object), 1, m.cause)
	}
}

//go:build e2e

package rollouts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/output/status"
)

func job(name, image string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s, labels: {release: shop}}
spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}}`, name, image)
}

func withPods(kind, name, image, variable string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s, labels: {release: shop}}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: app, image: %q, env: [{name: TOKEN, value: %q}], readinessProbe: {tcpSocket: {port: 80}}}]}`, kind, name, image, variable)
}

const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}"

func wholeRelease(agentImage, variable string) []string {
	return []string{settings, withPods("Deployment", "api", "shop:1", "a"), withPods("StatefulSet", "db", "shop:1", "a"), withPods("DaemonSet", "agent", agentImage, variable), job("migrate", "shop:succeeds")}
}

func (u *tenant) file(manifests ...string) string {
	path := filepath.Join(u.TempDir(), "release.yaml")
	u.Must(os.WriteFile(path, []byte(strings.Join(manifests, "\n---\n")), 0o600))
	return path
}

// The role is the one that the docs give.
func TestAJobWaitsForAWholeRelease(t *testing.T) {
	u := newTenantWithoutRights(t)
	u.Grant(roleInTheDocs(u)...)
	good := wholeRelease("shop:1", "first-secret")
	u.apply(good...)
	for _, selection := range [][]string{{"-f", u.file(good...)}, {"-l", "release=shop"}, {"deployment/api", "sts/db", "ds/agent", "job/migrate"}} {
		scenario.MustExit(t, u.run(append([]string{"wait"}, selection...)...), 0,
			"deployment/api is rolled out", "statefulset/db is rolled out", "daemonset/agent is rolled out", "job/migrate is complete", "All 4 are done")
	}
	scenario.MustContain(t, u.Paste("`kubectl get deployments,jobs -o yaml -n "+u.Namespace+" | handover wait -f -`"), "All 2 are done")

	bad := wholeRelease("shop:crashloop", "second-secret")
	u.apply(bad...)
	u.env = append(u.env, "GITHUB_ACTIONS=true")
	failed := u.run("wait", "-f", u.file(bad...), "--patience", "1s")
	scenario.MustExit(t, failed, 1, "daemonset/agent is stuck (CrashLoop)", "node simulated", "--previous", "| "+actors.LastWords, "3 of 4 are done",
		"Changed since revision 1", "shop:1 -> shop:crashloop", "TOKEN", "kubectl rollout undo daemonset/agent", "\n::error title=handover wait::")
	if said := failed.Stdout + failed.Stderr; strings.Contains(said, "-secret") || strings.ContainsAny(said, "\x1b") || strings.Contains(said, "##[") || strings.Count(said, "\n::") != 1 {
		t.Errorf("a variable's value, a control character or a command for the runner came through:\n%s", said)
	}
	if said := u.run("wait", "ds/agent", "--patience", "1s", "--no-logs"); said.Code != 1 || strings.Contains(said.Stderr, actors.LastWords) {
		t.Errorf("with --no-logs: %+v", said)
	}

	for cause, args := range map[string][]string{
		"nothing to wait for": {"-f", u.file(settings)}, "no such file": {"-f", "absent.yaml"}, "has the labels": {"-l", "release=other"},
		"release.yaml:": {"-f", u.file("kind: [")}, "not found": {"-f", u.file(job("absent", "shop:1"))},
	} {
		scenario.MustExit(t, u.run(append([]string{"wait"}, args...)...), 2, cause)
	}
}

// roleInTheDocs asks kubectl what the command in the docs would create.
func roleInTheDocs(u *tenant) []rbacv1.PolicyRule {
	page, err := os.ReadFile("../../docs/gitops.md")
	u.Must(err)
	var role rbacv1.Role
	command := strings.NewReplacer("\\\n", "", `"$NAMESPACE"`, u.Namespace).Replace(regexp.MustCompile(`kubectl create role handover-read (.*\\\n)*.*`).FindString(string(page)))
	u.Must(json.Unmarshal([]byte(u.Paste(command+" --dry-run=client -o json")), &role))
	return role.Rules
}

func TestAMissingRightCostsOnlyTheLog(t *testing.T) {
	u := newTenant(t)
	u.mayRead("", "pods", "events")
	u.apply(withPods("Deployment", "api", "shop:crashloop", "a"))
	scenario.MustExit(t, u.run("wait", "deployment/api", "--patience", "1s"), 1, "CrashLoop", "you may not get pods/log")
	u.mayRead("", "pods/log")
	scenario.MustExit(t, u.run("explain", "deployment/api"), 0, "in its previous run", "| "+actors.LastWords)
}

func TestDaemonSetsAndJobsAreReported(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	u := &tenant{Scenario: w.Scenario}
	u.apply(withPods("DaemonSet", "agent", "shop:imagepull", "a"), withPods("DaemonSet", "refused", "shop:rejected", "a"), job("done", "shop:succeeds"), job("long", "shop:1"), `apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec: {schedule: "0 0 1 1 *", jobTemplate: {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "shop:crashloop"}]}}}}}`)
	u.kubectl("create job tonight --from cronjob/nightly")
	u.kubectl("wait job/tonight --for condition=Failed")
	u.apply(job("migrate", "shop:crashloop"))

	w.awaitState("agent", status.Stuck, "ImagePull", "node simulated")
	w.awaitState("refused", status.Stuck, "PodRejected")
	r := w.awaitState("migrate", status.Stuck, "JobFailed", "backoff limit", "exit code 1")
	scenario.MustContain(t, w.paste(r.Problems[0].Next), actors.LastWords)
	w.handover.AwaitMetric(1, "handover_rollout_stuck", `kind="Job"`, `name="migrate"`, `cause="JobFailed"`)
	w.handover.AwaitMetric(1, "handover_rollout_stuck", `kind="DaemonSet"`, `name="agent"`)
	w.awaitState("long", status.Rolling, "")
	w.awaitState("done", "", "")
	w.awaitState("tonight", "", "")
	if e := w.AwaitEvent("RolloutStuck", "JobFailed"); e.InvolvedObject.APIVersion != "batch/v1" || strings.Contains(e.Message, actors.LastWords) {
		t.Errorf("the Event is %+v", e)
	}
	u.kubectl("delete daemonsets --all")
}

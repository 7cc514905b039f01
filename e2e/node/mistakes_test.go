// Package node breaks workloads on a real kubelet, in the ways that people do. `make test-node` runs that, and can record what
// the API server shows meanwhile. `make test` replays the recordings.
package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/output/status"
)

// timeForTheReason is how soon after the mistake its reason has to be given.
const timeForTheReason = 5 * time.Minute

// mistake is one way to break a workload, which is named app and has one pod.
type mistake struct {
	name string
	// kind is Deployment if empty. Spec, pod and container are YAML for the object's spec, its pod's, and its one container.
	kind, spec, pod, container string
	// others are further manifests. With update, a version that works is rolled out first.
	others string
	update bool
	// between runs in a shell before the mistake is made, and after once that has made a pod.
	between, after string
	// bothWays runs it with and without a readiness probe.
	bothWays bool
	// runs says that it keeps the node busy with containers.
	runs bool

	// cause is empty for a workload that must never be stuck.
	cause string
	// waits says that waiting may cure it, so it is not stuck before its deadline.
	waits bool
	// says is part of the message, next of the command, and log of the container's last lines.
	says, next, log string
}

func shell(script string) string { return fmt.Sprintf("command: [sh, -c, %q]", script) }

const (
	serves       = "httpd -f -p 8080 -h /www"
	probe        = "readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 5}"
	mountsVolume = "volumeMounts: [{name: data, mountPath: /data}]"
	usesClaim    = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
)

func claim(class, mode string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: %q, accessModes: [%s], resources: {requests: {storage: 1Mi}}}}`, class, mode)
}

var mistakes = []mistake{
	{name: "missing-variable", container: shell("echo DATABASE_URL is not set; exit 3"), bothWays: true, runs: true,
		cause: "CrashLoop", says: "exit code 3", next: "kubectl logs", log: "DATABASE_URL is not set"},
	{name: "late-crash", container: shell(serves + " & sleep 8; echo lost the database; exit 1"), bothWays: true, runs: true, update: true,
		cause: "CrashLoop", says: "exit code 1", next: "kubectl logs", log: "lost the database"},
	{name: "no-server", container: shell("echo usage: app serve"), bothWays: true, runs: true,
		cause: "CrashLoop", says: "keep running", next: "kubectl logs", log: "usage: app serve"},
	{name: "wrong-command", container: "command: [/bin/sever]", bothWays: true, runs: true,
		cause: "CrashLoop", says: "no such file or directory"},
	{name: "other-processor", container: "command: [/data/app], " + mountsVolume, runs: true,
		pod:    "volumes: [{name: data, configMap: {name: program, defaultMode: 0755}}]",
		others: "{apiVersion: v1, kind: ConfigMap, metadata: {name: program}, binaryData: {app: f0VMRgIBAQAAAAAAAAAAAAIAtwA=}}",
		cause:  "CrashLoop", says: "exit code", next: "kubectl logs", log: "exec format error"},
	{name: "read-only-root", container: shell("touch /tmp/lock && "+serves) + ", securityContext: {readOnlyRootFilesystem: true}", runs: true,
		cause: "CrashLoop", says: "exit code 1", next: "kubectl logs", log: "Read-only file system"},
	{name: "out-of-memory", container: shell("tail /dev/zero") + ", resources: {limits: {memory: 32Mi}}", bothWays: true, runs: true,
		cause: "OutOfMemory", says: "32Mi", next: "--limits=memory=64Mi"},
	{name: "liveness-kills", bothWays: true, runs: true,
		container: shell("echo loading; sleep 600") + ", livenessProbe: {httpGet: {port: 8080}, periodSeconds: 3, failureThreshold: 2}",
		cause:     "CrashLoop", says: "liveness probe", log: "loading"},
	{name: "startup-kills", runs: true,
		container: shell(serves) + ", startupProbe: {httpGet: {port: 8080, path: /started}, periodSeconds: 3, failureThreshold: 3}",
		cause:     "CrashLoop", says: "statuscode: 404"},
	{name: "hook-fails", container: "lifecycle: {postStart: {exec: {command: [sh, -c, 'exit 7']}}}", bothWays: true, runs: true,
		cause: "CrashLoop", says: "postStart hook"},
	{name: "init-crashes", pod: "initContainers: [{name: migrate, image: 'app:v1', " + shell("echo no such table; exit 1") + "}]", runs: true,
		cause: "CrashLoop", says: "Init container migrate", next: "-c migrate", log: "no such table"},
	{name: "init-wrong-command", pod: "initContainers: [{name: migrate, image: 'app:v1', command: [/bin/migrat]}]", runs: true,
		cause: "CrashLoop", says: "no such file or directory"},
	{name: "init-waits", pod: "initContainers: [{name: migrate, image: 'app:v1', " + shell("echo waiting for the migration; sleep 9999") + "}]",
		cause: "InitWaiting", waits: true, says: "Init container migrate", next: "-c migrate", log: "waiting for the migration"},
	{name: "second-container-crashes", container: shell(serves) + "}, {name: proxy, image: 'app:v1', " + shell("echo bad certificate; exit 2"), runs: true,
		cause: "CrashLoop", says: "Container proxy", next: "-c proxy", log: "bad certificate"},
	{name: "readiness-path", container: shell(serves) + ", readinessProbe: {httpGet: {port: 8080, path: /redy}}",
		cause: "ProbeFailing", waits: true, says: "statuscode: 404"},
	{name: "readiness-port", container: shell("echo listening on 8080; "+serves) + ", readinessProbe: {tcpSocket: {port: 80}}",
		cause: "ProbeFailing", waits: true, says: "connection refused", next: "kubectl logs", log: "listening on 8080"},
	{name: "no-registry", container: "image: 'localhost:5000/app:v9'", update: true, cause: "ImagePull", says: "connection refused", next: "kubectl rollout undo"},
	{name: "image-name", container: "image: 'App:V 1'", cause: "ImagePull", says: "invalid reference format"},
	{name: "never-pull", container: "image: 'app:v9', imagePullPolicy: Never", cause: "ImagePull", says: "pull policy of Never"},
	{name: "secret-in-env", container: "envFrom: [{secretRef: {name: db}}]", cause: "BadConfig", says: `secret "db" not found`, next: "kubectl get secrets"},
	{name: "configmap-key", container: "env: [{name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: mod}}}]",
		others: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}}",
		cause:  "BadConfig", says: "couldn't find key mod", next: "kubectl describe configmap settings"},
	{name: "must-not-be-root", pod: "securityContext: {runAsNonRoot: true}", cause: "BadConfig", says: "runAsNonRoot"},
	{name: "secret-as-volume", container: mountsVolume, pod: "volumes: [{name: data, secret: {secretName: tls}}]",
		cause: "VolumeMount", says: `secret "tls" not found`, next: "kubectl get secrets"},
	{name: "configmap-as-volume", container: mountsVolume, pod: "volumes: [{name: data, configMap: {name: settings}}]",
		cause: "VolumeMount", says: `configmap "settings" not found`, next: "kubectl get configmaps"},
	{name: "host-path", container: mountsVolume, pod: "volumes: [{name: data, hostPath: {path: /srv/data, type: Directory}}]",
		cause: "VolumeMount", waits: true, says: "/srv/data is not a directory"},
	{name: "no-claim", container: mountsVolume, pod: usesClaim, cause: "VolumeMount", waits: true, says: `"data" not found`},
	{name: "claim-unbound", container: mountsVolume, pod: usesClaim, others: claim("fast", "ReadWriteOnce"),
		cause: "VolumeMount", waits: true, says: "unbound", next: "kubectl describe pvc data"},
	{name: "claim-never-provisioned", container: mountsVolume, pod: usesClaim, others: claim("late", "ReadWriteOnce") + `
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: example.com/absent, volumeBindingMode: WaitForFirstConsumer}`,
		cause: "VolumeMount", waits: true, says: "claim data", next: "kubectl describe pvc data"},
	{name: "old-pod-has-the-volume", container: mountsVolume, pod: usesClaim, update: true, others: claim("single", "ReadWriteOncePod") + `
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: single},
  spec: {storageClassName: single, accessModes: [ReadWriteOncePod], capacity: {storage: 1Mi}, hostPath: {path: /tmp}}}`,
		cause: "VolumeMount", says: "own old pod", next: "Recreate"},
	{name: "old-pod-has-the-port", pod: "hostNetwork: true", container: "ports: [{containerPort: 9090}]", update: true,
		cause: "Unschedulable", says: "own old pods", next: "maxUnavailable"},
	{name: "too-large", container: "resources: {requests: {cpu: '64'}}", cause: "Unschedulable", says: "Insufficient cpu"},
	{name: "node-selector", pod: "nodeSelector: {pool: gpu}", cause: "Unschedulable", says: "node affinity/selector", next: "--show-labels"},
	{name: "quota", others: "{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: '0'}}}",
		cause: "Refused", says: "quota: team", next: "kubectl describe resourcequota"},
	{name: "no-runtime", pod: "runtimeClassName: sandboxed", others: "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed}, handler: runsc}",
		cause: "Sandbox", says: "runsc"},
	{name: "forbidden-sysctl", pod: "securityContext: {sysctls: [{name: kernel.msgmax, value: '65536'}]}", runs: true, cause: "PodRejected", says: "kernel.msgmax"},
	{name: "recreate-beside-failed-pod", spec: "strategy: {type: Recreate}", update: true,
		between: `pod=$(kubectl get pods -o name); kubectl patch $pod --type merge -p '{"spec":{"activeDeadlineSeconds":1}}'
kubectl wait $pod --for jsonpath={.status.phase}=Failed --timeout 3m; kubectl rollout status deployment/app`,
		cause: "Terminating", says: "Recreate", next: "kubectl delete pod"},
	{name: "statefulset-reverted", kind: "StatefulSet", container: "image: 'app:v9', imagePullPolicy: Never", update: true,
		after: `until kubectl get pod app-0 -o yaml | grep -q ErrImageNeverPull; do sleep 1; done; kubectl rollout undo statefulset/app`,
		cause: "ImagePull", says: "earlier template", next: "kubectl delete pod app-0"},
	{name: "daemonset-crashes", kind: "DaemonSet", container: shell("echo no such device; exit 1"), update: true, runs: true,
		cause: "CrashLoop", says: "node localhost", next: "kubectl logs", log: "no such device"},
	{name: "job-gives-up", kind: "Job", spec: "backoffLimit: 1", pod: "restartPolicy: Never", container: shell("echo column exists; exit 4"), runs: true,
		cause: "JobFailed", says: "exit code 4", next: "kubectl logs", log: "column exists"},
	{name: "job-too-slow", kind: "Job", spec: "activeDeadlineSeconds: 20", pod: "restartPolicy: Never", cause: "JobFailed", says: "deadline"},

	{name: "healthy-slow-init", pod: "initContainers: [{name: migrate, image: 'app:v1', command: [sleep, '75']}]", container: shell(serves), bothWays: true},
	{name: "healthy-second-try", container: shell("[ -e /data/tried ] || { touch /data/tried; exit 1; }; "+serves) + ", " + mountsVolume,
		pod: "volumes: [{name: data, emptyDir: {}}]", bothWays: true},
	{name: "healthy-job", kind: "Job", pod: "restartPolicy: Never", container: "command: [sleep, '70']"},
}

// trials has each mistake, and where that matters once more with a readiness probe.
func trials() (all []mistake) {
	for _, m := range mistakes {
		m.kind = cmp.Or(m.kind, "Deployment")
		if all = append(all, m); m.bothWays {
			m.name, m.container = m.name+"-probed", probe+", "+m.container
			all = append(all, m)
		}
	}
	return all
}

// manifest is the workload with its mistake, or the version before it, which has only the volumes and ports.
func (m mistake) manifest(broken bool) string {
	container := m.container
	switch {
	case broken && !strings.HasPrefix(container, "image:"):
		container = "image: 'app:v2', " + container
	case !broken && strings.Contains(container, "command:"), !broken && strings.HasPrefix(container, "image:"):
		container = "image: 'app:v1'"
	case !broken:
		container = "image: 'app:v1', " + container
	}
	version, spec := "apps/v1", []string{m.spec, "selector: {matchLabels: {app: app}}"}
	if m.kind == "Job" {
		version, spec = "batch/v1", spec[:1]
	}
	join := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	}
	pod := join(m.pod, "terminationGracePeriodSeconds: 1", "containers: [{name: app, "+container+"}]")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: app}, spec: {%s}}", version, m.kind,
		join(append(spec, "template: {metadata: {labels: {app: app}}, spec: {"+pod+"}}")...))
}

// isExplained says that a report gives the right reason and the right command, and calls it stuck unless waiting may cure it.
func (m mistake) isExplained(r status.Rollout) bool {
	if len(r.Problems) == 0 || (r.State == status.Stuck) == m.waits {
		return false
	}
	p := r.Problems[0]
	return p.Cause == m.cause && strings.Contains(p.Message, m.says) && strings.Contains(p.Next, m.next)
}

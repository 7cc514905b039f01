package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const exportedApp = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteMany]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  uid: "1234"
  labels: {team: shop, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: shop}
  annotations:
    owner: shop
    deployment.kubernetes.io/revision: "7"
    kubectl.kubernetes.io/last-applied-configuration: "{}"
    argocd.argoproj.io/tracking-id: shop
    handover.dev/max-surge: "2"
    handover.dev/history: "[]"
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "shop:1"}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
status: {replicas: 6}
`

const podSpec = `    spec:
      containers:
      - image: shop:1
        name: app
        resources: {}
      volumes:
      - name: data
        persistentVolumeClaim:
          claimName: data
`

const adoptedApp = `apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    argocd.argoproj.io/tracking-id: shop
    handover.dev/max-surge: "2"
    owner: shop
  labels:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/managed-by: Helm
    handover.dev/workload: web
    team: shop
  name: web
spec:
  replicas: 6
  selector:
    matchLabels:
      app: web
  strategy: {}
  template:
    metadata:
      labels:
        app: web
` + podSpec + `---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    owner: shop
  labels:
    handover.dev/workload: web
    team: shop
  name: web-b
spec:
  replicas: 0
  selector:
    matchLabels:
      app: web
      handover.dev/slot: web-b
  strategy: {}
  template:
    metadata:
      labels:
        app: web
        handover.dev/slot: web-b
` + podSpec

// initFile has no cluster to fall back on.
func initFile(t *testing.T, input string, args ...string) (stdout, stderr string, err error) {
	var out, warnings strings.Builder
	root := newRoot("handover")
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	root.SetErr(&warnings)
	root.SetArgs(append([]string{"init", "-f", "-", "-o", "yaml", "--kubeconfig", t.TempDir() + "/none"}, args...))
	err = root.ExecuteContext(t.Context())
	return out.String(), warnings.String(), err
}

func TestInitPrintsManifests(t *testing.T) {
	for _, input := range []string{exportedApp, adoptedApp} {
		out, _, err := initFile(t, input, "web")
		if diff := cmp.Diff(adoptedApp, out); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestInitJudgesAFile(t *testing.T) {
	edited := func(old, now string) string { return strings.Replace(exportedApp, old, now, 1) }
	other := "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-b}}\n"
	for _, c := range []struct{ input, args, warning, fault string }{
		{input: exportedApp},
		{input: edited("ReadWriteMany", "ReadWriteOncePod"), warning: "no new pod can start"},
		{input: edited("name: data}", "name: other}"), warning: "claim data, which could not be read"},
		{input: edited(`containers: [{name: app,`, "hostNetwork: true\n      containers: [{ports: [{containerPort: 53}], name: app,"), warning: "host port 53"},
		{input: exportedApp, args: "api", fault: "it has no Deployment api, only web"},
		{input: edited("uid:", "namespace:"), args: "web -n shop", fault: "it has no Deployment shop/web, only 1234/web"},
		{input: exportedApp + other, fault: "several Deployments: web, web-b"},
		{input: exportedApp + other, args: "web", fault: "the name web-b is taken"},
		{input: adoptedApp, args: "web --twin green", fault: "already has the Deployment web-b"},
		{input: edited("volumes:", "volume:"), fault: `standard input:6: Deployment web: unknown field "spec.template.spec.volume"`},
		{input: edited("  selector: {matchLabels: {app: web}}\n", ""), fault: "it needs spec.selector"},
		{input: edited("name: web", "name: "+strings.Repeat("w", 62)), fault: "cannot be the twin's name"},
		{input: "", fault: "no Kubernetes object"},
		{input: exportedApp, args: "--undo", fault: "--undo takes neither"},
	} {
		out, warnings, err := initFile(t, c.input, strings.Fields(c.args)...)
		if (err == nil) != (c.fault == "") || err != nil && (out != "" || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("want the error %q, got %v", c.fault, err)
		}
		if !strings.Contains(warnings, c.warning) || c.warning == "" && strings.Contains(warnings, "Warning") {
			t.Errorf("want the warning %q, got %q", c.warning, warnings)
		}
	}
}

package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
)

func read(text string) Set { return Read([]string{"-"}, strings.NewReader(text), "default") }

// summary has NAME:LINE for each object, then its replicas and quantities with their lines.
func summary(set Set) string {
	var parts []string
	for _, o := range set.Objects {
		part := fmt.Sprintf("%s:%d", o.Object.Name, o.Line)
		if o.ReplicasLine > 0 {
			part += fmt.Sprintf(" replicas=%d:%d", o.Replicas, o.ReplicasLine)
		}
		for _, q := range o.Quantities {
			part += fmt.Sprintf(" %s>%s:%d", q.Sent, q.Stored, q.Line)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

const (
	yamlA = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\n"
	jsonA = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": {"replicas": 2}}`
	hpaOf = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: h}\nspec: {metrics: [{%s: {target: {%s: %s}}}]}"
)

func TestForms(t *testing.T) {
	sample, err := os.ReadFile("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(string(sample), "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	const shop = "web:2 replicas=3:7, web:16 1000>1k:34"
	for name, c := range map[string]struct{ text, want string }{
		"helm template":       {string(sample), shop},
		"byte order mark":     {"\ufeff" + string(sample), shop},
		"PowerShell":          {utf16, shop},
		"empty documents":     {"---\n# none\n---\n" + yamlA + "---\n", "a:4"},
		"JSON":                {"\n" + jsonA, "a:2 replicas=2:2"},
		"JSON after JSON":     {jsonA + "\n" + jsonA, "a:1 replicas=2:1, a:2 replicas=2:2"},
		"JSON between dashes": {jsonA + "\n---\n" + jsonA, "a:1 replicas=2:1, a:3 replicas=2:3"},
		"JSON array":          {"[\n\t" + jsonA + "\n]", "a:2 replicas=2:2"},
		"surrogate pair":      {strings.Replace(jsonA, `"a"`, `"a", "annotations": {"x": "\ud83d\ude00"}`, 1), "a:1 replicas=2:1"},
		"List":                {"apiVersion: v1\nkind: List\nitems:\n- " + jsonA, "a:4 replicas=2:4"},
		"the server's list":   {`{"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [{"metadata": {"name": "a"}}]}`, "a:1"},
		"empty List":          {"apiVersion: v1\nkind: List\nitems: []", ""},
		"Go's empty list":     {`{"apiVersion": "v1", "kind": "PodList", "items": null}`, ""},
		"empty item":          {"apiVersion: v1\nkind: PodList\nitems:\n-", ""},
		"merge":               {yamlA + "x: &x {replicas: 4}\nspec: {<<: *x}", "a:1 replicas=4:4"},
		"key set twice":       {yamlA + "spec:\n  replicas: 1\n  replicas: 5", "a:1 replicas=5:6"},
		"null":                {yamlA + "spec: {replicas: null}", "a:1"},
		"variable":            {strings.Replace(yamlA, "{name: a}", `{name: "${APP}"}`, 1), "${APP}:1"},
		"export":              {strings.Replace(jsonA, `"a"`, `"a", "uid": "1"`, 1), "a:1"},
		"export of an apply": {strings.Replace(jsonA, `"a"`, `"a", "uid": "1", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{\"spec\":{\"replicas\":7}}"}`, 1),
			"a:1 replicas=7:1"},
		"fraction":  {fmt.Sprintf(hpaOf, "external", "value", "1.5"), "h:1 1.5>1500m:4"},
		"float":     {fmt.Sprintf(hpaOf, "object", "value", "1e3"), "h:1 1000>1k:4"},
		"binary":    {fmt.Sprintf(hpaOf, "resource", "averageValue", "1024Mi"), "h:1 1024Mi>1Gi:4"},
		"canonical": {fmt.Sprintf(hpaOf, "containerResource", "averageValue", "500m"), "h:1 500m>500m:4"},
	} {
		if set := read(c.text); len(set.Errors) > 0 || summary(set) != c.want {
			t.Errorf("%s: got %q %v, want %q", name, summary(set), set.Errors, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		strings.Replace(yamlA, "Deployment", "deployment", 1):  ":2: deployment a: kind has to be spelled Deployment",
		strings.Replace(yamlA, "Deployment", "Deployment.", 1): "a kind is ASCII letters",
		"":            "no Kubernetes object in standard input",
		"replicas: 3": ":1: not a Kubernetes object",
		"kind: Deployment\nmetadata: {name: a}\nspec: {}": ":1: a needs both apiVersion and kind",
		"apiVersion: v1\nkind: PodList\nitems: [a]":       ":3: an item of a PodList is no object",
		jsonA[:40]:                      ":1: not valid JSON",
		"{{- if .x }}\na: b":            "helm template",
		yamlA + `spec: {replicas: "3"}`: ":4: Deployment a: spec.replicas has a value of type string",
		strings.Replace(yamlA, "name: a", "name: A", 1):       `:3: Deployment A: metadata.name is "A"`,
		fmt.Sprintf(hpaOf, "pods", "value", "10 rps"):         "not a quantity",
		fmt.Sprintf(hpaOf, "pods", "value", `"1e-999999999"`): "not a quantity",
		bomb:         "limit of 500000 values",
		"a: &a [*a]": "limit of 200 levels",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "limit of 200 levels",
		strings.Repeat("[", 100_000):                        "limit of 200 levels",
		strings.Repeat(`{"a":`, 100_000):                    "limit of 200 levels",
		strings.Repeat("a,", maxValues+1):                   "limit of 4000000 lines and values",
		strings.Repeat(" ", maxBytes+1):                     "limit of 64 MiB",
	} {
		if err := errors.Join(read(text).Errors...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestFolder(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"bad.yaml": "a: [", "deep/er/a.YML": yamlA, "values.yaml": "replicas: 1", "README.md": "a: [", ".git/x.yaml": "a: [", "z.json": jsonA,
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(root, filepath.Join(root, "loop.yaml")); err != nil {
		t.Fatal(err)
	}
	set := Read([]string{root, filepath.Join(root, "absent")}, nil, "shop")
	if got := summary(set); got != "a:1, a:1 replicas=2:1" || set.Objects[0].Namespace != "shop" {
		t.Errorf("objects: %s", got)
	}
	if len(set.Errors) != 2 || !strings.Contains(set.Errors[0].Error(), "bad.yaml:1") || !errors.Is(set.Errors[1], os.ErrNotExist) {
		t.Errorf("errors: %v", set.Errors)
	}
}

func TestAChartInAFolderIsSkipped(t *testing.T) {
	t.Chdir(t.TempDir())
	template := &fstest.MapFile{Data: []byte("{{- if .x }}\na: b")}
	if err := os.CopyFS(".", fstest.MapFS{
		"a.yaml": {Data: []byte(yamlA)}, "Jo's chart/Chart.yaml": {}, "Jo's chart/templates/a.yaml": template,
		"Jo's chart/charts/sub/Chart.yaml": {}, "Jo's chart/charts/sub/templates/a.yaml": template,
	}); err != nil {
		t.Fatal(err)
	}
	const skipped = `skipped the Helm chart Jo's chart; check it with ` + "`helm template 'Jo'\\''s chart' | handover check -f -`"
	if set := Read([]string{"."}, nil, "shop"); summary(set) != "a:1" || len(set.Errors) > 0 || !slices.Equal(set.Notes, []string{skipped}) {
		t.Errorf("beside a manifest: %+v", set)
	}
	if set := Read([]string{"Jo's chart"}, nil, "shop"); len(set.Notes) > 0 || fmt.Sprint(errors.Join(set.Errors...)) != skipped {
		t.Errorf("alone: %+v", set)
	}
}

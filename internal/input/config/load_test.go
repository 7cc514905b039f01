package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

func selector(t *testing.T, text string) *Selector {
	t.Helper()
	s := &Selector{}
	if err := s.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return s
}

func loadText(t *testing.T, text string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("c.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("c.yaml")
}

func wantConfig(t *testing.T, text string, want Config) {
	t.Helper()
	got, err := loadText(t, text)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, *got, cmpopts.IgnoreUnexported(Config{}), cmp.Transformer("text", func(s Selector) string { return s.String() })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEverySpellingOfAFileReadsTheSame(t *testing.T) {
	data, err := os.ReadFile(filepath.Join("testdata", "full.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	plain := string(data)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := Config{
		Profiles: []Profile{ProfileMilvus},
		Milvus:   &Milvus{Selector: selector(t, "tier=search"), Components: map[MilvusComponent]Component{"queryNode": {Settings: Settings{DrainStep: new(Count(2))}}}},
		Defaults: Settings{
			MaxSurge: &Amount{Value: 25, Percent: true}, MaxUnavailable: &Amount{Value: 1},
			ProgressDeadline: new(Duration(15 * time.Minute)), Autoscaling: new(ModePaused),
		},
		Workloads: []Rule{
			{Name: "web", Namespace: "shop", Deployments: []string{"blue", "green"}, Settings: Settings{Settle: new(Duration(90 * time.Second)), OnStall: new(OnStallRollback)}},
			{Name: "api", Selector: selector(t, "team=payments"), GroupBy: []string{"app.kubernetes.io/name"}},
		},
	}
	for name, text := range map[string]string{
		"plain":             plain,
		"CRLF":              strings.ReplaceAll(plain, "\n", "\r\n"),
		"byte order mark":   "\uFEFF" + plain,
		"UTF-16 LE":         utf16(unicode.LittleEndian),
		"UTF-16 BE":         utf16(unicode.BigEndian),
		"comments":          strings.ReplaceAll(plain, "\n", "  # größer\n"),
		"empty documents":   "---\n# nothing\n---\n" + plain + "---\n...\n",
		"no final newline":  strings.TrimSpace(plain),
		"quoted numbers":    strings.Replace(plain, "drainStep: 2", `drainStep: "2"`, 1),
		"one value as list": strings.Replace(plain, "[milvus]", "milvus", 1),
	} {
		t.Run(name, func(t *testing.T) { wantConfig(t, text, want) })
	}
}

func TestForms(t *testing.T) {
	one, two := &Amount{Value: 1}, &Amount{Value: 2}
	selecting := func(text string) Config { return Config{Workloads: []Rule{{Name: "a", Selector: selector(t, text)}}} }
	for name, c := range map[string]struct {
		text string
		want Config
	}{
		"empty":         {"", Config{}},
		"only comments": {"# later\n", Config{}},
		"empty keys":    {"profiles:\ndefaults: ~\nworkloads:\n", Config{}},
		"JSON":          {`{"defaults": {"maxSurge": 2}}`, Config{Defaults: Settings{MaxSurge: two}}},
		"names that look like numbers": {"workloads: [{name: 010, namespace: no, deployments: [1.10, 1e3]}]",
			Config{Workloads: []Rule{{Name: "010", Namespace: "no", Deployments: []string{"1.10", "1e3"}}}}},
		"own keys beat merged ones, and earlier merges later ones": {
			"defaults: &d {maxSurge: 1, maxUnavailable: 1}\nworkloads:\n- &a {name: a, maxSurge: 2}\n- {<<: [*a, *d], name: b}",
			Config{Defaults: Settings{MaxSurge: one, MaxUnavailable: one}, Workloads: []Rule{
				{Name: "a", Settings: Settings{MaxSurge: two}}, {Name: "b", Settings: Settings{MaxSurge: two, MaxUnavailable: one}},
			}}},
		"one name in two namespaces": {"workloads: [{name: a, namespace: x}, {name: a, namespace: y}]",
			Config{Workloads: []Rule{{Name: "a", Namespace: "x"}, {Name: "a", Namespace: "y"}}}},
		"selector as labels":      {"workloads: [{name: a, selector: {app: web}}]", selecting("app=web")},
		"selector with an alias":  {"workloads: [{name: &n a, selector: {app: *n}}]", selecting("app=a")},
		"selector with a merge":   {"workloads: [{name: a, selector: {<<: {app: web}, tier: x}}]", selecting("app=web,tier=x")},
		"selector as expressions": {"workloads: [{name: a, selector: {matchExpressions: [{key: app, operator: In, values: [x, y]}]}}]", selecting("app in (x,y)")},
	} {
		t.Run(name, func(t *testing.T) { wantConfig(t, c.text, c.want) })
	}
}

func TestErrors(t *testing.T) {
	const milvus = "profiles: [milvus]\nmilvus:\n  components:\n    "
	for _, c := range []struct{ text, want string }{
		{"\nworkload: []", `2: unknown key "workload"; did you mean "workloads"?`},
		{"defaults:\r\n  max-surge: 1", `2: defaults: unknown key "max-surge"; did you mean "maxSurge"?`},
		{"workloads:\n- name: a\n  deployment: [b]", `3: workloads[0]: unknown key "deployment"; did you mean "deployments"?`},
		{"defaults:\n  \"settle\\e\": 1s", `2: defaults: unknown key "settle\x1b"; did you mean "settle"?`},
		{"defaults:\n  settle: 1s\n  settle: 2s", `3: defaults: key "settle" is already set on line 2`},
		{"profiles: [Milvus]", `1: profiles[0]: unknown value "Milvus"; did you mean "milvus"?`},
		{milvus + "querynode: {}", `4: milvus.components: unknown value "querynode"; did you mean "queryNode"?`},
		{milvus + "proxy: {maxSurge: 0}", `2: milvus: proxy: maxSurge and maxUnavailable are both 0`},
		{"milvus: {}", "1: milvus: it has no effect without `profiles: [milvus]`"},
		{"defaults: {maxSurge: 2.5}", `1: defaults.maxSurge: "2.5" is neither a number of pods nor a percentage`},
		{"defaults: {maxSurge: [1]}", `1: defaults.maxSurge: expected a single value`},
		{"defaults: {maxSurge: 0%}", `1: defaults: maxSurge and maxUnavailable are both 0`},
		{"defaults:\n  maxUnavailable: 101%", `2: defaults.maxUnavailable: maxUnavailable cannot be more than 100%`},
		{"defaults: {drainStep: -1}", `1: defaults.drainStep: "-1" is not a whole number from 0 up`},
		{"defaults: {drainStep: 2147483648}", `1: defaults.drainStep: "2147483648" is not a whole number`},
		{"defaults: {settle: 60}", `1: defaults.settle: "60" is not a duration with a unit`},
		{"defaults: {settle: -1s}", `1: defaults.settle: "-1s" is not a duration`},
		{"defaults: {progressDeadline: 0s}", `1: defaults.progressDeadline: progressDeadline must be at least 1s`},
		{"workloads:\n- name: a\n  progressDeadline: 999ms", `3: workloads[0].progressDeadline: progressDeadline must be at least 1s`},
		{"defaults: {onStall: roll-back}", `1: defaults.onStall: unknown value "roll-back"; did you mean "rollback"?`},
		{"defaults: {onStall: panic}", `1: defaults.onStall: unknown value "panic"; use one of: wait, rollback`},
		{"guards: {color: red}", `1: guards: unknown key "color"; use one of: patience, repair`},
		{"defaults: {autoscaling: pause}", `1: defaults.autoscaling: unknown value "pause"; did you mean "paused"?`},
		{"- a", `1: expected keys and values`},
		{"workloads: {name: a}", `1: workloads: expected a list`},
		{"workloads:\n- name: a\n-", `3: workloads[1]: the item is empty`},
		{"workloads:\n- deployments: [a]", `2: workloads[0]: a rule needs a name`},
		{"workloads:\n- {name: a, deployments: [b], selector: c}", `2: workloads[0]: give either deployments or selector`},
		{"workloads:\n- name: a\n  groupBy: [b]", `3: workloads[0].groupBy: it needs a selector`},
		{"workloads:\n- name: a\n  deployments: [b, c, d]", `3: workloads[0].deployments: name one or two Deployments, not 3`},
		{"workloads:\n- name: a\n  deployments: [b, b]", `3: workloads[0].deployments: name two different Deployments`},
		{"workloads:\n- name: a\n  deployments: b, c", `3: workloads[0].deployments: "b, c" is not valid`},
		{"workloads:\n- name: a b", `2: workloads[0].name: "a b" is not valid`},
		{"workloads:\n- name: a\n  namespace: Shop", `3: workloads[0].namespace: "Shop" is not valid`},
		{"workloads:\n- {selector: a, groupBy: [-]}", `2: workloads[0].groupBy: "-" is not valid`},
		{"workloads:\n- name: a\n  selector: {}", `3: workloads[0].selector: an empty selector would match everything`},
		{"workloads:\n- name: a\n  selector: a in b", `3: workloads[0].selector: unable to parse`},
		{"workloads:\n- name: a\n  selector: {matchLabel: {a: b}}", `3: workloads[0].selector: unknown key "matchLabel"; did you mean "matchLabels"?`},
		{"workloads:\n- {name: a, maxSurge: 0}", `2: workloads[0]: maxSurge and maxUnavailable are both 0`},
		{"workloads:\n- {name: a, namespace: x}\n- {name: a}", `3: workloads[1]: an earlier rule is also named "a"`},
		{"workloads:\n- {name: a, deployments: [x]}\n- {name: b, deployments: [x]}", `3: workloads[1]: an earlier rule also names the Deployment "x"`},
		{"profiles: []\n---\ndefaults: {}", `3: a second document`},
		{"defaults:\n\tsettle: 1s", `2: not valid YAML: found character that cannot start any token; line 2 has a tab in its indentation`},
		{"```yaml\nprofiles: []\n```", ` not valid YAML: found character that cannot start any token; line 1 has a Markdown fence`},
		{"defaults:\u00a0{}\nprofiles: []", `2: not valid YAML: mapping values are not allowed in this context; line 1 has a no-break space`},
		{"defaults: *nowhere", ` not valid YAML: unknown anchor 'nowhere'`},
		{"defaults: &d {<<: *d}", `1: nested deeper than the limit of 200 levels`},
	} {
		t.Run(c.want, func(t *testing.T) {
			if _, err := loadText(t, c.text); err == nil || !strings.HasPrefix(err.Error(), "c.yaml:"+c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// sharedSelector is a config whose rules all alias one selector of many terms.
func sharedSelector(term string, terms, rules int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "workloads:\n- {name: first, selector: &s %q}\n", strings.Repeat(term+",", terms-1)+term)
	for i := range rules {
		fmt.Fprintf(&text, "- {name: w%d, selector: *s}\n", i)
	}
	return text.String()
}

func TestAnAliasedSelectorIsKeptOnce(t *testing.T) {
	config, err := loadText(t, sharedSelector("a", 100, 1))
	if err != nil {
		t.Fatal(err)
	}
	first, _ := config.Workloads[0].Selector.Requirements()
	second, _ := config.Workloads[1].Selector.Requirements()
	if len(second) != 100 || &first[0] != &second[0] {
		t.Errorf("the second rule has %d terms of its own", len(second))
	}
}

func TestLimits(t *testing.T) {
	bomb := "&a {}"
	for level := 'a'; level < 'j'; level++ {
		bomb = "&" + string(level+1) + " {<<: [" + bomb + strings.Repeat(", *"+string(level), 9) + "]}"
	}
	for text, want := range map[string]string{
		"defaults: " + bomb: "c.yaml:1: aliases expand to more than the limit of 500000 values",
		sharedSelector(strings.Repeat("a", 60)+"=b", 200, 5000): "c.yaml:2: aliases expand to more than the limit of 500000 values",
		strings.Repeat("#", maxFileBytes+1):                     "c.yaml: larger than the limit of 4 MiB",
	} {
		if _, err := loadText(t, text); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Load("absent.yaml"); err == nil || !strings.Contains(err.Error(), "absent.yaml: no such file") {
		t.Errorf("a missing file gives %v", err)
	}
}

package docs

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/input/config"
)

// keysOf returns the keys that a struct of the config takes, without those of a struct that it embeds.
func keysOf[T any](prefix string) (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, prefix+name)
		}
	}
	return names
}

func TestConfigKeys(t *testing.T) {
	top := slices.DeleteFunc(keysOf[config.Config](""), func(key string) bool { return key == "milvus" || key == "prometheus" || key == "guards" })
	top = slices.Concat(top, keysOf[config.Milvus]("milvus."), keysOf[config.Prometheus]("prometheus."), keysOf[config.Guards]("guards."))
	mustAgree(t, "the config file in reference.md", listed(t, "reference.md", "Key"), top)
	mustAgree(t, "a rule in reference.md", listed(t, "reference.md", "Key of a rule"), keysOf[config.Rule](""))
	mustAgree(t, "the tuning in reference.md", listed(t, "reference.md", "Tuning key"), keysOf[config.Settings](""))
	mustAgree(t, "a step in canary.md", listed(t, "canary.md", "Key"), keysOf[config.Step](""))
	mustAgree(t, "an owner in operators.md", listed(t, "operators.md", "Key"), keysOf[config.Owner](""))

	// These have a sentence, and no table.
	for page, names := range map[string][]string{
		"reference.md": slices.Concat(keysOf[config.Autoscaler](""), keysOf[config.Check](""), keysOf[config.Component]("")),
		"operators.md": slices.Concat(keysOf[config.Value](""), keysOf[config.Condition]("")),
	} {
		text := read(t, page)
		for _, name := range names {
			if !strings.Contains(text, "`"+name+"`") {
				t.Errorf("%s lacks the key %s", page, name)
			}
		}
	}
}

func TestExamplesOfTheConfigAreValid(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n((?:" + strings.Join(keysOf[config.Config](""), "|") + "):.*?)```")
	found := 0
	for _, page := range files(t, "docs", ".md") {
		for _, text := range matches(example, read(t, page)) {
			found++
			if _, err := config.Parse(page, []byte(text)); err != nil {
				t.Error(err)
			}
		}
	}
	if found == 0 {
		t.Error("no page has an example of the config")
	}
}

func TestTheExampleOfAnUndoRecordIsValid(t *testing.T) {
	_, rest, _ := strings.Cut(read(t, "contributing.md"), "```json\n")
	example, _, _ := strings.Cut(rest, "```")
	if _, err := record.Parse(example); err != nil {
		t.Errorf("the undo record in contributing.md: %v", err)
	}
}

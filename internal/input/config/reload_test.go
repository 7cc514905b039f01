package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// watched opens a config, and returns a function that waits for the next report: the names of its rules, or an error.
func watched(t *testing.T, path string) (next func() string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte("workloads: [{name: first}]\n"), 0o600))
	file, _, err := Open(path)
	must(t, err)
	t.Cleanup(file.Close)
	reports := make(chan string, 16)
	report := func(config *Config, err error) {
		var words []string
		if err != nil {
			words = append(words, err.Error())
		} else if config != nil {
			for _, rule := range config.Workloads {
				words = append(words, rule.Name)
			}
		}
		reports <- strings.Join(words, " ")
	}
	go func() { report(nil, file.Watch(t.Context(), report)) }()
	return func() string {
		select {
		case text := <-reports:
			return text
		case <-time.After(30 * time.Second):
			return "no report"
		}
	}
}

func TestAFileThatIsWrittenInPiecesIsReadWhole(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "c.yaml")
	next := watched(t, path)
	file, err := os.Create(path)
	must(t, err)
	_, err = file.WriteString("workloads:\n- name: a\n")
	must(t, err)
	time.Sleep(2 * delayAfterEvent) // the writer is slow
	_, err = file.WriteString("- name: b\n")
	must(t, err)
	must(t, file.Close())
	if got := next(); got != "a b" {
		t.Errorf("the first report is %q", got)
	}
}

func TestAFolderThatCannotBeWatchedIsAnError(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	next := watched(t, filepath.Join(dir, "c.yaml"))
	must(t, os.RemoveAll(dir))
	if got := next(); !strings.Contains(got, "c.yaml: no such file") {
		t.Errorf("the first report is %q", got)
	}
	if got := next(); !strings.Contains(got, "changes to it have no effect until Handover restarts") {
		t.Errorf("Watch ends with %q", got)
	}
}

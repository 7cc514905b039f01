package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

// repository is the root, as these tests see it.
const repository = ".."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// files lists those under a folder of the repository that have one of the extensions, or with none all.
// It leaves out what is hidden or built.
func files(t *testing.T, folder string, extensions ...string) (paths []string) {
	t.Helper()
	root := filepath.Join(repository, folder)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (entry.Name()[0] == '.' || entry.Name() == "bin" || entry.Name() == "dist"):
			return filepath.SkipDir
		case !entry.IsDir() && (extensions == nil || slices.Contains(extensions, filepath.Ext(path))):
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// matches returns the first group of each match.
func matches(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

// row has a table's cells by the heading of their column.
type row map[string]string

// code returns what a cell has in backticks.
func (r row) code(column string) []string { return matches(codeSpan, r[column]) }

// rows returns those of each table on a page that has the column.
func rows(t *testing.T, page, column string) (found []row) {
	t.Helper()
	var headings []string
	for line := range strings.Lines(read(t, page)) {
		cells := strings.Split(strings.ReplaceAll(line, `\|`, ""), "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case !strings.HasPrefix(line, "|"):
			headings = nil
		case headings == nil:
			headings = cells
		case len(cells) != len(headings):
			t.Errorf("%s has a row that does not fit its table: %s", page, line)
		case slices.Contains(headings, column) && !strings.HasPrefix(cells[1], "---"):
			r := row{}
			for i, cell := range cells {
				r[headings[i]] = cell
			}
			found = append(found, r)
		}
	}
	if found == nil {
		t.Fatalf("%s has no table with the column %q", page, column)
	}
	return found
}

// listed returns all that some columns of a page have in backticks.
func listed(t *testing.T, page string, columns ...string) (names []string) {
	t.Helper()
	for _, column := range columns {
		for _, r := range rows(t, page, column) {
			names = append(names, r.code(column)...)
		}
	}
	return names
}

// mustAgree fails if a place in the manual lacks a name that the code has, or has one that the code lacks.
func mustAgree(t *testing.T, place string, documented, inCode []string) {
	t.Helper()
	if missing := sets.New(inCode...).Delete(documented...); missing.Len() > 0 {
		t.Errorf("%s lacks %v", place, sets.List(missing))
	}
	if stale := sets.New(documented...).Delete(inCode...); stale.Len() > 0 {
		t.Errorf("%s has %v, which the code does not", place, sets.List(stale))
	}
}

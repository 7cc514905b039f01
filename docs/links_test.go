package docs

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// GitHub makes an anchor of a heading by dropping these, and putting hyphens for spaces.
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	link        = regexp.MustCompile(`(?:\]\(|src=")([^)"]+)`)
	mention     = regexp.MustCompile(`\b(docs/[\w-]+\.md(?:#[\w-]+)?)`)
)

func prose(t *testing.T, path string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, path), "")
}

// resolve says what is wrong with a path, which may end in an anchor.
func resolve(t *testing.T, target string) error {
	t.Helper()
	path, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := os.Stat(path); err != nil || !hasAnchor {
		return err
	}
	isIt := func(title string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-") == anchor
	}
	if !slices.ContainsFunc(matches(heading, prose(t, path)), isIt) {
		return errors.New("there is no such heading")
	}
	return nil
}

func TestRelativeLinksResolve(t *testing.T) {
	for _, page := range files(t, ".", ".md") {
		for _, target := range matches(link, prose(t, page)) {
			if strings.Contains(target, "://") {
				continue
			}
			path := filepath.Join(filepath.Dir(page), target)
			if strings.HasPrefix(target, "#") {
				path = page + target
			}
			if err := resolve(t, path); err != nil {
				t.Errorf("%s links to %s: %v", page, target, err)
			}
		}
	}
}

// Messages, alerts and comments send their readers to the manual.
func TestPagesThatOtherFilesNameExist(t *testing.T) {
	for _, path := range slices.Concat(files(t, ".", ".go"), files(t, "deploy"), files(t, "examples"), []string{"../Makefile"}) {
		for _, target := range matches(mention, read(t, path)) {
			if err := resolve(t, filepath.Join(repository, target)); err != nil {
				t.Errorf("%s names %s: %v", path, target, err)
			}
		}
	}
}

func TestTheReadmeListsEachPage(t *testing.T) {
	var pages, linked []string
	for _, page := range files(t, "docs", ".md") {
		pages = append(pages, "docs/"+filepath.Base(page))
	}
	for _, r := range rows(t, "../README.md", "Page") {
		linked = append(linked, matches(link, r["Page"])...)
	}
	mustAgree(t, "the table of pages in README.md", linked, pages)
}

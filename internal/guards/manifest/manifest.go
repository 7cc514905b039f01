// Package manifest reads Kubernetes objects from files, as people and their
// tools write them, and keeps the line of each.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/input/textfile"
)

// The limits on one file.
const (
	maxBytes = 64 << 20
	// maxValues bounds the parser's memory, which is far more per value than per byte.
	maxValues = 4_000_000
)

// Object is one object. Exactly one of the pointers is set.
type Object struct {
	guard.Manifest
	Namespace  string
	Deployment *kube.Deployment
	HPA        *kube.HPA
	Service    *kube.Service
	Other      *kube.ScaleInfo
	// DeletesItself says that it is a Job which is gone some time after its end.
	DeletesItself bool

	// node is kept only of the kinds that [Whole] decodes.
	node *yaml.Node
}

// Set is all that some inputs hold.
type Set struct {
	Objects []Object
	// Errors has one entry for each thing that could not be read. The rest is still in Objects.
	Errors []error
	// Notes say what was skipped.
	Notes []string

	namespace string
	// lists counts lists of objects, of which an empty one is an answer too.
	lists int
}

// Read reads files, folders, and for "-" stdin. Namespace is for objects that name none.
func Read(paths []string, stdin io.Reader, namespace string) Set {
	s := Set{namespace: namespace}
	names := slices.Clone(paths)
	for i, path := range paths {
		if path == "-" {
			names[i] = "standard input"
			s.read(names[i], stdin, true)
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			s.readFolder(path)
		} else {
			s.readFile(path, true)
		}
	}
	// A failed `helm template` before the pipe must not pass for clean.
	if len(s.Objects) == 0 && len(s.Errors) == 0 && s.lists == 0 {
		why := cmp.Or(strings.Join(s.Notes, "\n"), "no Kubernetes object in "+strings.Join(names, ", "))
		s.Errors, s.Notes = []error{errors.New(why)}, nil
	}
	return s
}

func (s *Set) readFolder(root string) {
	// Through DirFS, a root that is a link is followed, and no link to a folder below it.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			s.failToRead(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() && isChart(path):
			s.Notes = append(s.Notes, fmt.Sprintf("skipped the Helm chart %s; check it with `helm template %s | handover check -f -`", path, shellWord(path)))
			return fs.SkipDir
		case !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			// Opening a pipe would hang.
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				s.readFile(path, false)
			}
		}
		return nil
	})
}

func isChart(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "Chart.yaml"))
	return err == nil
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord lets a path be pasted into a shell.
func shellWord(path string) string {
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func (s *Set) failToRead(path string, err error) {
	if cause := new(fs.PathError); errors.As(err, &cause) {
		err = cause.Err
	}
	s.Errors = append(s.Errors, fmt.Errorf("%s: %w", path, err))
}

func (s *Set) readFile(path string, named bool) {
	file, err := os.Open(path)
	if err != nil {
		s.failToRead(path, err)
		return
	}
	defer func() { _ = file.Close() }()
	s.read(path, file, named)
}

// read takes one input. In a folder a file may be something else, such as a
// tool's settings; one that was named has to be a manifest.
func (s *Set) read(name string, input io.Reader, named bool) {
	text, err := textfile.Read(input, maxBytes)
	if err != nil {
		s.failToRead(name, err)
		return
	}
	if countValues(text) > maxValues {
		s.Errors = append(s.Errors, fmt.Errorf("%s: more than the limit of %d lines and values; check one namespace at a time", name, maxValues))
		return
	}
	f := file{Set: s, name: name}
	before := len(s.Objects) + len(s.Errors) + s.lists
	if err := textfile.Documents(name, text, f.document); err != nil {
		s.Errors = append(s.Errors, err)
	}
	if named && f.firstNonObject > 0 && before == len(s.Objects)+len(s.Errors)+s.lists {
		s.Errors = append(s.Errors, fmt.Errorf("%s:%d: not a Kubernetes object: it needs apiVersion and kind", name, f.firstNonObject))
	}
}

// countValues needs no parser: nearly every value follows one of these marks.
func countValues(text []byte) (count int) {
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

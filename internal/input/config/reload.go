package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/handover-dev/handover/internal/input/textfile"
)

const (
	// restAfterWrite lets a burst of writes end before the file is read.
	restAfterWrite = 200 * time.Millisecond
	// restAfterCut is how long a file that may be half-written must stay as it is.
	restAfterCut = 10 * time.Second
)

// version is a config file as it was read once.
type version struct {
	text []byte
	info os.FileInfo
}

func readVersion(path string) (v version, err error) {
	file, err := os.Open(path)
	if err != nil {
		return v, fmt.Errorf("config: %w", err)
	}
	defer func() { _ = file.Close() }()
	if v.info, err = file.Stat(); err == nil {
		v.text, err = textfile.Read(file, maxFileBytes)
	}
	if err != nil {
		return version{}, fmt.Errorf("%s: %w", path, err)
	}
	return v, nil
}

// File is a config file that is read again when it changes.
type File struct {
	path    string
	good    version
	watcher *fsnotify.Watcher
	rest    time.Duration
}

// Open begins to watch before it reads, so that no change is missed. With an
// error about the content it still returns the File, which may yet be mended.
func Open(path string) (*File, *Config, error) {
	f := &File{path: path, rest: restAfterCut}
	f.watcher, _ = fsnotify.NewWatcher() // a node may be out of inotify instances; Watch then polls
	f.watchFolders()
	v, err := readVersion(path)
	if err != nil {
		return f, nil, err
	}
	config, err := Parse(path, v.text)
	if err == nil {
		f.good = v
	}
	return f, config, err
}

// watchFolders is for folders, not the file, since editors and the kubelet replace the file or a
// link on the way to it. A folder that is missing now is tried at the next event.
func (f *File) watchFolders() {
	if f.watcher == nil {
		return
	}
	_ = f.watcher.Add(filepath.Dir(f.path))
	if target, err := filepath.EvalSymlinks(f.path); err == nil {
		_ = f.watcher.Add(filepath.Dir(target))
	}
}

// Close stops watching.
func (f *File) Close() {
	if f != nil && f.watcher != nil {
		_ = f.watcher.Close()
	}
}

// Watch reports each change until ctx ends: a new config, or why the last good
// one stays. Both are nil when the file is the last good one again.
func (f *File) Watch(ctx context.Context, changed func(*Config, error)) {
	var due <-chan time.Time
	var suspect []byte
	var suspectSince time.Time
	failing := f.good.info == nil
	var events <-chan fsnotify.Event
	var overflows <-chan error
	var poll <-chan time.Time
	if f.watcher != nil && len(f.watcher.WatchList()) > 0 {
		events, overflows = f.watcher.Events, f.watcher.Errors
	} else {
		poll = time.Tick(restAfterCut)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case _, open := <-events:
			if !open {
				return
			}
			// Not put off by later events: a neighbouring file may never rest.
			if due == nil || suspect != nil {
				due = time.After(restAfterWrite)
			}
			continue
		case <-overflows:
			due = time.After(restAfterWrite)
			continue
		case <-due:
		case <-poll:
		}
		due = nil
		f.watchFolders()
		v, config, err := f.reread()
		if err == nil && config != nil && f.cutAtLine(v) {
			if !bytes.Equal(v.text, suspect) {
				suspect, suspectSince = v.text, time.Now()
			}
			if left := f.rest - time.Since(suspectSince); left > 0 {
				due, config = time.After(left), nil
				err = fmt.Errorf("%s: it is the start of the last good file; it counts if it stays so for %s", f.path, f.rest)
			}
		}
		if due == nil {
			suspect = nil
		}
		if err == nil {
			f.good = v
		}
		if err != nil || config != nil || failing {
			changed(config, err)
		}
		failing = err != nil
	}
}

// reread returns no config if the text is the last good one.
func (f *File) reread() (version, *Config, error) {
	v, err := readVersion(f.path)
	if err != nil || f.good.info != nil && bytes.Equal(v.text, f.good.text) {
		return v, nil, err
	}
	config, err := Parse(f.path, v.text)
	switch {
	case err != nil:
	case config.IsEmpty() && f.good.info != nil:
		err = fmt.Errorf("%s: %w", f.path, errEmpty)
	case bytes.HasPrefix(f.good.text, v.text) && endsLine(f.good.text) && !endsLine(v.text) && len(bytes.TrimSpace(f.good.text[len(v.text):])) > 0:
		err = fmt.Errorf("%s: it is the last good file cut off in a line; if that is meant, end it with a newline", f.path)
	default:
		return v, config, nil
	}
	return v, nil, err
}

var errEmpty = errors.New("it is empty; write `workloads: []` to remove all rules")

func endsLine(text []byte) bool { return bytes.HasSuffix(text, []byte("\n")) }

// cutAtLine says that the file was rewritten in place and is the start of what
// it was. That is either half-written or has lost its last rules on purpose.
func (f *File) cutAtLine(v version) bool {
	return f.good.info != nil && os.SameFile(v.info, f.good.info) && bytes.HasPrefix(f.good.text, v.text)
}

package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// delayAfterEvent lets an editor or the kubelet finish replacing the file.
	delayAfterEvent = 200 * time.Millisecond
	// delayAfterWrite is how long a file that is written in place must go without a write before it is read.
	// The first half of a config is often a valid one, which would delete the HPAs that the second half declares.
	delayAfterWrite = 2 * time.Second
)

// File is a config file that is read again when it changes.
type File struct {
	// target is path with its links followed.
	path, target string
	lastGood     []byte
	watcher      *fsnotify.Watcher
	watchErr     error
}

// Open reads the file. It begins to watch before that, so that no change is missed. A failure to watch is left
// for [File.Watch] to return: a coordinator that did not start could not give a paused autoscaler back.
func Open(path string) (*File, *Config, error) {
	f := &File{path: filepath.Clean(path)}
	if f.watcher, f.watchErr = fsnotify.NewWatcher(); f.watchErr == nil {
		f.watchErr = f.watchFolders()
	}
	text, err := readFile(path)
	var config *Config
	if err == nil {
		config, err = Parse(path, text)
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	f.lastGood = text
	return f, config, nil
}

// watchFolders watches folders and not the file, since editors and the kubelet replace the file or a link on the way to it.
func (f *File) watchFolders() error {
	err := f.watcher.Add(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	if f.target, err = filepath.EvalSymlinks(f.path); err == nil {
		err = f.watcher.Add(filepath.Dir(f.target))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // reading it will say so
	}
	return err
}

// Close stops watching.
func (f *File) Close() {
	if f != nil && f.watcher != nil {
		_ = f.watcher.Close()
	}
}

// Watch reports each change until ctx ends: a new config, or why the last good one stays. Both are nil
// when the file is the last good one again. It returns an error if it cannot watch, or can no longer.
func (f *File) Watch(ctx context.Context, changed func(*Config, error)) error {
	var due <-chan time.Time
	failing := false
	for f.watchErr == nil {
		select {
		case <-ctx.Done():
			return nil
		case event, open := <-f.watcher.Events:
			switch name := filepath.Clean(event.Name); {
			case !open:
				return nil
			case event.Has(fsnotify.Write) && (name == f.path || name == f.target):
				due = time.After(delayAfterWrite)
			case due == nil: // other events put nothing off, since a file beside ours may never rest
				due = time.After(delayAfterEvent)
			}
		case <-f.watcher.Errors: // events were lost, and a write may be among them
			due = time.After(delayAfterWrite)
		case <-due:
			due, f.watchErr = nil, f.watchFolders()
			config, err := f.reread()
			if err != nil || config != nil || failing {
				changed(config, err)
			}
			failing = err != nil
		}
	}
	return fmt.Errorf("cannot watch %s, so changes to it have no effect until Handover restarts: %w; "+
		"if the file is there, check the node's limits with `sysctl fs.inotify`", f.path, f.watchErr)
}

// reread returns no config if the text is the last good one.
func (f *File) reread() (*Config, error) {
	text, err := readFile(f.path)
	if err != nil || bytes.Equal(text, f.lastGood) {
		return nil, err
	}
	config, err := Parse(f.path, text)
	if err != nil {
		return nil, err
	}
	if config.IsEmpty() {
		return nil, fmt.Errorf("%s: it is empty; write `workloads: []` to remove all rules", f.path)
	}
	f.lastGood = text
	return config, nil
}

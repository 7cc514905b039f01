package store

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// keptAside is how many damaged files stay, so that they do not fill the volume.
	keptAside   = 3
	asidePrefix = fileName + ".damaged-"
	// asideTime sorts by name.
	asideTime = "20060102T150405.000000000Z"
)

// setAside renames a damaged file, and deletes the oldest of those before it.
func setAside(path string) (aside string, err error) {
	dir := filepath.Dir(path)
	// Listed first, so that the new one stays even if the clock has gone back.
	earlier := filesAside(dir)
	aside = filepath.Join(dir, asidePrefix+time.Now().UTC().Format(asideTime))
	if err := os.Rename(path, aside); err != nil {
		return "", err
	}
	for _, old := range earlier[:max(0, len(earlier)+1-keptAside)] {
		_ = os.Remove(old) // tried again at the next damage
	}
	return aside, nil
}

// filesAside lists the damaged files, oldest first. One that somebody renamed is theirs.
func filesAside(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed stays
	for _, entry := range entries {
		stamp, ours := strings.CutPrefix(entry.Name(), asidePrefix)
		if _, err := time.Parse(asideTime, stamp); ours && err == nil {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Package tools finds the programs that the tests and the demo run, and installs those that are
// missing into the repository's .tools folder, without root.
//
// A program comes from PATH, else from conda-forge if micromamba, mamba or conda is there, else
// from its maker's release. Two variables change that:
//
//	HANDOVER_KUBERNETES=1.30.3  another version of Kubernetes, never taken from PATH
//	HANDOVER_TOOLS=releases     the makers' releases even where conda is installed
//
// conda-forge lacks two. Chromium comes from HANDOVER_CHROMIUM, PATH or apt-get. Alertmanager
// comes from apt-get in a container, and from its maker elsewhere.
package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// doneMarker is written last, so that a folder without it is known for an interrupted install.
// A rename would not do: conda writes the folder's own path into what it installs.
const doneMarker = ".installed"

var versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

// All returns every tool, sorted by name.
func All() []Tool {
	return slices.Sorted(slices.Values(slices.AppendSeq([]Tool{Chromium}, maps.Keys(table))))
}

// Path returns the absolute path of a program, which it installs first if need be.
// Several processes may call it at once.
func Path(ctx context.Context, tool Tool) (string, error) {
	if tool == Chromium {
		return chromium(ctx)
	}
	src, ok := table[tool]
	if !ok {
		return "", fmt.Errorf("unknown tool %q: use one of %v", tool, All())
	}
	if version := os.Getenv("HANDOVER_KUBERNETES"); src.kubernetes && version != "" {
		src.version = strings.TrimPrefix(version, "v")
		if !versionPattern.MatchString(src.version) {
			return "", fmt.Errorf("HANDOVER_KUBERNETES=%s is not a version: write it like %s", version, DefaultKubernetes)
		}
	} else if path, ok := onPath(ctx, tool, src.major); ok {
		return path, nil
	}
	if src.debian != "" && os.Getenv("HANDOVER_TOOLS") != "releases" {
		if path, ok, err := debianServer(ctx, src.debian); ok {
			return path, err
		}
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	path, err := install(ctx, filepath.Join(root, ".tools"), tool, src)
	if err != nil {
		return "", fmt.Errorf("install %s: %w", tool, err)
	}
	return path, nil
}

// Root returns the repository's top folder: the nearest one with a go.mod, from the working
// directory upward.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("no go.mod in or above %s: run this from inside the repository", start)
		}
	}
}

func onPath(ctx context.Context, tool Tool, major string) (string, bool) {
	path, err := exec.LookPath(string(tool))
	if err != nil || major == "" {
		return path, err == nil
	}
	out, err := exec.CommandContext(ctx, path, "version").CombinedOutput()
	return path, err == nil && strings.Contains(string(out), major)
}

func install(ctx context.Context, home string, tool Tool, src source) (string, error) {
	releaseVersion := cmp.Or(src.release.version, src.version)
	condaDir := filepath.Join(home, "conda", src.conda+"-"+src.version)
	releaseDir := filepath.Join(home, "releases", string(tool)+"-"+releaseVersion)
	program := func(dir string) string { return filepath.Join(dir, "bin", string(tool)) }
	for _, dir := range []string{condaDir, releaseDir} {
		if exists(filepath.Join(dir, doneMarker)) && exists(program(dir)) {
			return program(dir), nil
		}
	}
	if conda, ok := findConda(); ok && src.conda != "" && os.Getenv("HANDOVER_TOOLS") != "releases" {
		return program(condaDir), once(ctx, condaDir, program(condaDir), func() error {
			return condaCreate(ctx, conda, condaDir, src)
		})
	}
	return program(releaseDir), once(ctx, releaseDir, program(releaseDir), func() error {
		return download(ctx, src.release, releaseVersion, program(releaseDir))
	})
}

// once runs fill on a clean folder, unless another process finished that while we waited.
func once(ctx context.Context, dir, program string, fill func() error) (err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another install to let go of %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	marker := filepath.Join(dir, doneMarker)
	if exists(marker) && exists(program) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	if !exists(program) {
		return fmt.Errorf("the package has no %s: put the program on PATH", program)
	}
	return os.WriteFile(marker, nil, 0o644)
}

func findConda() (string, bool) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	return "", false
}

func condaCreate(ctx context.Context, conda, dir string, src source) error {
	spec := src.conda + "==" + src.version
	out, err := exec.CommandContext(ctx, conda, "create", "--yes", "--quiet", "--prefix", dir,
		"--override-channels", "--channel", "conda-forge", spec).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s could not get %s from conda-forge (put the program on PATH, or set HANDOVER_TOOLS=releases): %w\n%s",
			filepath.Base(conda), spec, err, out)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

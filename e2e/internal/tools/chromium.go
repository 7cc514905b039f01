package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// Chromium is not in the table: conda-forge has no build of it, and its makers publish no
// checksums. It comes from the system's packages.
const Chromium Tool = "chromium"

func chromium(ctx context.Context) (string, error) {
	if name := os.Getenv("HANDOVER_CHROMIUM"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("HANDOVER_CHROMIUM: %w", err)
		}
		return path, nil
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	if !mayUseApt(ctx) {
		return "", errors.New("no Chromium on PATH: install your system's package, as with `sudo apt-get install chromium`, or set HANDOVER_CHROMIUM to a browser's path")
	}
	if err := aptInstall(ctx, "chromium fonts-dejavu-core"); err != nil {
		return "", fmt.Errorf("install Chromium (or set HANDOVER_CHROMIUM to a browser's path): %w", err)
	}
	return exec.LookPath("chromium")
}

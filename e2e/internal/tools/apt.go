package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

func mayUseApt(ctx context.Context) bool {
	_, err := exec.LookPath("apt-get")
	return err == nil && (os.Geteuid() == 0 || exec.CommandContext(ctx, "sudo", "-n", "true").Run() == nil)
}

func aptInstall(ctx context.Context, packages string) error {
	command := []string{"sh", "-c", "apt-get update && DEBIAN_FRONTEND=noninteractive " +
		"apt-get install --yes --no-install-recommends -o DPkg::Lock::Timeout=600 " + packages}
	if os.Geteuid() != 0 {
		command = append([]string{"sudo", "-n"}, command...)
	}
	fmt.Fprintln(os.Stderr, "Installing with apt-get, for the tests:", packages)
	if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// debianServer finds or installs a server's package, and says whether that is the way to get it.
// Debian starts what it installs, so it installs only where that is forbidden, as in container images.
func debianServer(ctx context.Context, name string) (path string, ok bool, err error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, true, nil
	}
	const forbidden = 101
	policy := exec.CommandContext(ctx, "/usr/sbin/policy-rc.d", name, "start")
	if _ = policy.Run(); policy.ProcessState.ExitCode() != forbidden || !mayUseApt(ctx) {
		return "", false, nil
	}
	if err := aptInstall(ctx, name); err != nil {
		return "", true, fmt.Errorf("install %s (or set HANDOVER_TOOLS=releases): %w", name, err)
	}
	path, err = exec.LookPath(name)
	return path, true, err
}

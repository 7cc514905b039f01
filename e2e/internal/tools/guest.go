package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// guestScript unpacks what runs inside the guest. None of it is installed on this machine.
const guestScript = `kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')
apt-get download "$kernel" containerd runc containernetworking-plugins busybox-static libseccomp2 libc6
for package in *.deb; do dpkg --extract "$package" files && rm "$package"; done`

// GuestFiles returns a folder with a Linux kernel, containerd, runc, network plugins and BusyBox, laid out as Debian's packages have them.
// It also installs what starts a guest: QEMU, socat and cpio.
func GuestFiles(ctx context.Context) (string, error) {
	const packages = "qemu-system-x86 socat cpio"
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".tools", "guest")
	installed := exec.CommandContext(ctx, "sh", "-c", "command -v qemu-system-x86_64 && command -v socat && command -v cpio").Run() == nil
	switch {
	case mayUseApt(ctx) && (!installed || !exists(dir)):
		// That also fetches the lists which the download needs.
		err = aptInstall(ctx, packages)
	case !installed:
		err = fmt.Errorf("the real node needs Debian on amd64; run: sudo apt-get update && sudo apt-get install %s", packages)
	}
	if err != nil {
		return "", err
	}
	files := filepath.Join(dir, "files")
	return files, once(ctx, dir, filepath.Join(files, "usr", "bin", "containerd"), func() error {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, "sh", "-ec", guestScript)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("download the guest's packages from Debian: %w\n%s", err, out)
		}
		return nil
	})
}

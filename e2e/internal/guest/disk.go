package guest

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

var (
	//go:embed root
	ownFiles embed.FS
	//go:embed pack.sh
	packScript string
)

// writeDisk returns the archive that the guest boots from.
func writeDisk(ctx context.Context, p *plane.Plane, debianFiles string, kubeletPort int) (string, error) {
	dir := filepath.Join(p.Dir, "guest")
	kubelet, kubeletErr := tools.Path(ctx, tools.Kubelet)
	access, accessErr := clientcmd.LoadFromFile(p.Kubeconfig)
	if err := errors.Join(kubeletErr, accessErr, os.CopyFS(dir, ownFiles)); err != nil {
		return "", err
	}
	for _, cluster := range access.Clusters {
		cluster.Server, cluster.TLSServerName = "https://"+apiServer, "localhost"
	}
	if err := clientcmd.WriteToFile(*access, filepath.Join(dir, "root", "etc", "kubeconfig")); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "sh", "-euc", packScript, "pack", debianFiles, kubelet, fmt.Sprint(kubeletPort))
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return filepath.Join(dir, "disk"), nil
}

// Package guest runs a real node: the kubelet, containerd and runc, in a machine that QEMU emulates.
// A kubelet changes its kernel's settings, so none may run on this machine. The guest reaches nothing but the API server.
package guest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

// NodeName is a name by which the API server reaches the kubelet's forwarded port.
const NodeName = "localhost"

const (
	// apiServer is where the guest finds it.
	apiServer    = "10.0.2.100:6443"
	startTimeout = 5 * time.Minute
)

// Start boots a node for a plane, and waits until pods can be scheduled to it. The caller kills the process.
// Its images app:v1, app:v2 and app:v3 are BusyBox, with a page in /www.
func Start(ctx context.Context, p *plane.Plane) (*plane.Process, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	files, err := tools.GuestFiles(ctx)
	if err != nil {
		return nil, err
	}
	kubeletPort, err := plane.FreePort()
	if err != nil {
		return nil, err
	}
	disk, err := writeDisk(ctx, p, files, kubeletPort)
	if err != nil {
		return nil, fmt.Errorf("make the guest's disk: %w", err)
	}
	kernels, _ := filepath.Glob(filepath.Join(files, "boot", "vmlinuz-*")) // the pattern is valid
	server, err := url.Parse(p.URL)
	if err != nil || len(kernels) == 0 {
		return nil, errors.Join(err, fmt.Errorf("%s has no kernel; delete it, and run this again", files))
	}
	network := fmt.Sprintf("user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:%d-:%[1]d,guestfwd=tcp:%s-cmd:socat STDIO TCP:%s", kubeletPort, apiServer, server.Host)
	machine, err := plane.StartProcess(exec.Command("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "4G", "-nographic", "-no-reboot",
		"-kernel", kernels[0], "-initrd", disk, "-append", "console=ttyS0 quiet mitigations=off panic=-1", "-nic", network), filepath.Join(p.Dir, "guest.log"))
	if err != nil {
		return nil, err
	}
	if err = p.StartScheduler(ctx); err == nil {
		err = machine.Await(ctx, func(ctx context.Context) error { return admit(ctx, p) })
	}
	if err != nil {
		machine.Kill()
		return nil, err
	}
	return machine, nil
}

// admit lifts the taint of a new node once it is ready, since the plane has no controller for that.
func admit(ctx context.Context, p *plane.Plane) error {
	nodes := p.Client.CoreV1().Nodes()
	node, err := nodes.Get(ctx, NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return errors.New("the node is not ready")
	}
	_, err = nodes.Patch(ctx, NodeName, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	return err
}

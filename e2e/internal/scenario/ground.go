// Package scenario is the vocabulary of the end-to-end tests: a namespace on a real control plane,
// workloads in it, copies of the real binary, and the guarantees to hold them to.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/guest"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

// Ground is a control plane with its node and its metrics API.
type Ground struct {
	Plane   *plane.Plane
	Node    *actors.Node
	Metrics *actors.Metrics

	cancel context.CancelFunc
}

// What the tests of one binary share. Each part is made when it is first asked for.
var (
	sharedGround = sync.OnceValues(startShared)
	binary       = sync.OnceValues(build)

	leftoversMu sync.Mutex
	leftovers   []func() error
)

// Main runs the tests, and then removes what they shared. Call it from TestMain.
func Main(m *testing.M) int {
	code := m.Run()
	for _, remove := range leftovers {
		if err := remove(); err != nil {
			fmt.Fprintln(os.Stderr, "cleaning up:", err)
			code = 1
		}
	}
	return code
}

func atExit(remove func() error) {
	leftoversMu.Lock()
	defer leftoversMu.Unlock()
	leftovers = append(leftovers, remove)
}

func startShared() (*Ground, error) {
	g, err := startGround(plane.Options{})
	if err != nil {
		return nil, err
	}
	atExit(g.stop)
	return g, actors.InstallMilvusCRD(context.Background(), g.Plane)
}

func startGround(options plane.Options) (*Ground, error) {
	ctx, cancel := context.WithCancel(context.Background())
	p, err := plane.Start(ctx, options)
	if err != nil {
		cancel()
		return nil, err
	}
	g := &Ground{Plane: p, cancel: cancel}
	if g.Node, err = actors.StartNode(ctx, p); err == nil {
		g.Metrics, err = actors.StartMetrics(ctx, p, g.Node)
	}
	if err != nil {
		return nil, errors.Join(err, g.stop())
	}
	return g, nil
}

func (g *Ground) stop() error {
	g.cancel()
	return g.Plane.Stop()
}

func build() (string, error) {
	if path := os.Getenv("HANDOVER_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "handover-binary-")
	if err != nil {
		return "", err
	}
	atExit(func() error { return os.RemoveAll(dir) })
	path := filepath.Join(dir, "handover")
	// Without debug information it links in half the time, and a panic still has its stack.
	cmd := exec.Command("go", "build", "-tags", "failpoints", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/handover")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build handover: %w\n%s", err, out)
	}
	return path, nil
}

// OnRealNode starts a ground whose node is a real kubelet in a guest, and not the simulated one. It has no metrics.
func OnRealNode(t testing.TB) *Ground {
	t.Helper()
	p, err := plane.Start(t.Context(), plane.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Stop(); err != nil {
			t.Error(err)
		}
	})
	machine, err := guest.Start(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(machine.Kill)
	return &Ground{Plane: p}
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/handover-dev/handover/coordinator"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/logging"
)

const (
	defaultQPS = 500
	// gcPercent trades a little CPU for memory: the heap is mostly caches that stay.
	gcPercent     = 30
	shortestLease = 2 * time.Second
)

type runFlags struct {
	coordinator.Options
	elect               bool
	qps                 float32
	logLevel, logFormat string
	selector            string
}

func runCommand(t *target) *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the coordinator",
		Example: `  # All namespaces, workloads by label
  handover run

  # Two namespaces and a config file, saying what it would do and writing nothing
  handover run -n shop -n search --config handover.yaml --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if f.Sidecar {
				return f.runAsSidecar(command.Context(), t)
			}
			if err := f.complete(t); err != nil {
				return err
			}
			return coordinator.Run(command.Context(), f.Options)
		},
	}
	command.SetFlagErrorFunc(f.flagError)
	flags := command.Flags()
	flags.StringVar(&f.ConfigFile, "config", "", "Config file")
	flags.StringSliceVarP(&f.Namespaces, "namespace", "n", nil, "Namespaces to watch; all if none is named")
	flags.StringVarP(&f.selector, "selector", "l", "", "Only Deployments, StatefulSets, DaemonSets and Jobs with these labels; give each shard its own --name")
	flags.StringVar(&f.StateDir, "state-dir", "", "Folder of the store (default $XDG_STATE_HOME/NAME, or ~/.local/state/NAME, with NAME from --name)")
	flags.StringVar(&f.Listen, "listen", config.DefaultListen, "Address of the read-only HTTP server")
	flags.StringSliceVar(&f.PageHosts, "page-host", nil, "Serve the page and the API beyond loopback, with no login, under this host name, such as that of an ingress; * is any")
	flags.StringVar(&f.Name, "name", config.DefaultName, "Name of this coordinator and of its Lease, shared by its copies")
	flags.BoolVar(&f.elect, "leader-elect", true, "Write only while holding the Lease")
	flags.StringVar(&f.LeaseNamespace, "leader-elect-namespace", "", "Namespace of the Lease (default that of the pod or the kubeconfig's context)")
	flags.DurationVar(&f.LeaseDuration, "leader-elect-lease-duration", config.DefaultLeaseDuration, "How long a standby waits for a silent leader")
	flags.BoolVar(&f.DryRun, "dry-run", false, "Say what would be done, and write nothing")
	flags.BoolVar(&f.Sidecar, "sidecar", false, "Never exit: report what stops the start, and try again")
	flags.Float32Var(&f.qps, "kube-api-qps", defaultQPS, "Most requests a second to each API group")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "auto", "json, console, or auto for console on a terminal")
	return command
}

func (f *runFlags) complete(t *target) (err error) {
	if f.Log, err = logging.New(os.Stderr, f.logLevel, f.logFormat); err != nil {
		return err
	}
	if f.Selector, err = labels.Parse(f.selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	for _, name := range append([]string{f.Name}, f.Namespaces...) {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("--name and --namespace take at most 63 lower-case letters, digits and hyphens, not %q", name)
		}
	}
	switch {
	case f.LeaseDuration < shortestLease || f.LeaseDuration%time.Second != 0:
		return fmt.Errorf("--leader-elect-lease-duration must be whole seconds, at least %s", shortestLease)
	case f.qps < 1:
		return errors.New("--kube-api-qps must be at least 1")
	}
	f.LeaseNamespace = cmp.Or(f.LeaseNamespace, t.view().HomeNamespace())
	if !f.elect {
		f.LeaseNamespace = ""
	}
	// An empty --listen means any free port, where an empty option means the default.
	f.Listen = cmp.Or(f.Listen, ":0")
	if f.Cluster, err = t.cluster(); err != nil {
		return err
	}
	f.Cluster.QPS, f.Cluster.Burst = f.qps, int(2*f.qps)
	return nil
}

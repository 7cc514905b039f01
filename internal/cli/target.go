package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/process/plaintext"
	"github.com/handover-dev/handover/internal/process/version"
)

// target is the cluster and the coordinator that a command speaks to.
type target struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides

	address        string
	leaseNamespace string
	configFile     string
	// localPort is where a port-forward to a coordinator listens.
	localPort uint16
}

func newTarget(flags *pflag.FlagSet) *target {
	t := &target{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	// Migration would write to the user's kubeconfig folder.
	t.rules.MigrationRules = nil
	flags.StringVar(&t.rules.ExplicitPath, "kubeconfig", "", "Path to the kubeconfig file")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&t.overrides, flags, names)
	// They all work as in kubectl; the help lists the usual ones.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !strings.Contains(" kubeconfig context namespace as server token ", " "+flag.Name+" ")
	})
	return t
}

// asksCoordinator adds the flags of a command that looks for the coordinator.
func (t *target) asksCoordinator(command *cobra.Command) *cobra.Command {
	flags := command.Flags()
	flags.StringVar(&t.address, "address", os.Getenv("HANDOVER_ADDRESS"), "The coordinator's HTTP address, if not the one in its Lease (env HANDOVER_ADDRESS)")
	flags.StringVar(&t.leaseNamespace, "leader-elect-namespace", "", "Where to look for the coordinator's Lease, if not everywhere")
	flags.StringVar(&t.configFile, "config", "", "The coordinator's config file, to find its workloads while it is down")
	command.ValidArgsFunction = t.completeWorkloads
	return command
}

func (t *target) kubeconfig() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(t.rules, &t.overrides)
}

func (t *target) cluster() (*rest.Config, error) {
	cluster, err := t.kubeconfig().ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no cluster: pass --kubeconfig, set KUBECONFIG, or run in a pod")
	case err != nil:
		return nil, fmt.Errorf("kubeconfig: %s", plaintext.Printable(err.Error()))
	}
	cluster.UserAgent = "handover/" + version.String()
	cluster.QPS, cluster.Burst = defaultQPS, 2*defaultQPS
	return cluster, nil
}

// view is for after the flags are parsed.
func (t *target) view() *view.Cluster {
	namespace, _, _ := t.kubeconfig().Namespace() // a bad kubeconfig shows when it is used
	return view.New(view.Options{
		Connect: t.cluster, Namespace: t.overrides.Context.Namespace, DefaultNamespace: namespace,
		Address: t.address, LeaseNamespace: t.leaseNamespace, ConfigFile: t.configFile, LocalPort: t.localPort,
	})
}

func (t *target) completeWorkloads(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	c := t.view()
	if list, err := c.Ask(command.Context(), c.One("")); err == nil && len(args) == 0 {
		for _, w := range list.Workloads {
			names = append(names, w.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

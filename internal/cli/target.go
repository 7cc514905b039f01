package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
	"github.com/handover-dev/handover/internal/process/version"
)

const (
	// requestTimeout bounds one step of a command.
	requestTimeout = 30 * time.Second
	// answerTimeout leaves time to go on without a coordinator that hangs.
	answerTimeout = 10 * time.Second
)

// target is the cluster and the coordinator that a command speaks to.
type target struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides

	address        string
	leaseNamespace string
	configFile     string
	// finder is made when it is first needed. Its port-forwards listen on localPort.
	finder    *remote.Finder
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

func (t *target) client() (*kube.Client, error) {
	cluster, err := t.cluster()
	if err != nil {
		return nil, err
	}
	return kube.NewClient(cluster)
}

// namespace is that of -n, else of the kubeconfig's context or the pod.
func (t *target) namespace() string {
	namespace, _, _ := t.kubeconfig().Namespace()
	return cmp.Or(t.overrides.Context.Namespace, namespace, "default")
}

// filter reads an optional WORKLOAD or NAMESPACE/WORKLOAD. With no -n it matches
// in every namespace.
func (t *target) filter(args []string) status.Filter {
	filter := status.Filter{Namespace: t.overrides.Context.Namespace}
	if len(args) > 0 {
		filter.Name = args[0]
		if namespace, name, ok := strings.Cut(args[0], "/"); ok {
			filter = status.Filter{Namespace: namespace, Name: name}
		}
	}
	return filter
}

// key names exactly one workload, as kubectl would.
func (t *target) key(args []string) workload.Key {
	filter := t.filter(args)
	return workload.Key{Namespace: cmp.Or(filter.Namespace, t.namespace()), Name: filter.Name}
}

// config is that of --config. With none it assumes the Milvus profile.
func (t *target) config() (*config.Config, error) {
	if t.configFile == "" {
		return &config.Config{Guessed: true, Profiles: []config.Profile{config.ProfileMilvus}}, nil
	}
	return config.Load(t.configFile)
}

// load lists the cluster. A nil config stands for the command's own.
func (t *target) load(ctx context.Context, namespace string, cfg *config.Config) (*standalone.Cluster, error) {
	client, err := t.client()
	if err == nil && cfg == nil {
		cfg, err = t.config()
	}
	if err != nil {
		return nil, err
	}
	return standalone.Load(ctx, client, namespace, cfg)
}

func (t *target) leaders(ctx context.Context) (remote.Leaders, error) {
	if t.address != "" {
		return remote.At(t.address), nil
	}
	if t.finder == nil {
		cluster, err := t.cluster()
		if err != nil {
			return nil, err
		}
		client, err := kube.NewClient(cluster)
		if err != nil {
			return nil, err
		}
		// A port-forward logs each connection that ends early, as every wait for a change may.
		utilruntime.ErrorHandlers = nil
		t.finder = &remote.Finder{Client: client, Cluster: cluster, LocalPort: t.localPort}
	}
	return t.finder.Find(ctx, t.leaseNamespace, t.namespace())
}

// ask lists what the leaders say.
func (t *target) ask(ctx context.Context, filter status.Filter) (status.List, error) {
	return t.askKnown(ctx, new(remote.Leaders), filter)
}

// askKnown keeps the leaders for the next call, until one fails to answer.
func (t *target) askKnown(ctx context.Context, leaders *remote.Leaders, filter status.Filter) (list status.List, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if *leaders == nil {
		*leaders, err = t.leaders(ctx)
	}
	if err == nil {
		list, err = leaders.List(ctx, filter)
	}
	if err != nil {
		*leaders = nil
	}
	return list, err
}

func (t *target) completeWorkloads(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if list, err := t.ask(command.Context(), status.Filter{Namespace: t.namespace()}); err == nil && len(args) == 0 {
		for _, w := range list.Workloads {
			names = append(names, w.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func notFound(filter status.Filter) error {
	if _, isKind := objectKinds[filter.Namespace]; isKind {
		return fmt.Errorf("%s/%s is no workload; `handover explain` and `handover wait` take single objects", filter.Namespace, filter.Name)
	}
	if isOtherKind(filter.Namespace) {
		return otherKind(filter.Namespace, filter.Name)
	}
	where := "any namespace"
	if filter.Namespace != "" {
		where = "namespace " + filter.Namespace
	}
	return fmt.Errorf("no workload %q in %s; `handover status` lists them", filter.Name, where)
}

package plane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/handover-dev/handover/e2e/internal/tools"
)

// run starts a program, keeps it in slot for Stop, and waits until it is ready.
func (p *Plane) run(ctx context.Context, slot **Process, tool tools.Tool, ready func(context.Context) error, args ...string) error {
	path, err := tools.Path(ctx, tool)
	if err != nil {
		return err
	}
	cmd := exec.Command(path, args...)
	// A bare environment keeps the user's KUBECONFIG, proxies and ETCD_ settings out.
	// The plane is short of processor time, not of memory, so it collects garbage less often.
	cmd.Env = []string{"HOME=" + p.Dir, "PATH=" + os.Getenv("PATH"), "ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH, "GOGC=500"}
	cmd.Dir = p.Dir

	p.mu.Lock()
	(*slot).Kill()
	process, err := StartProcess(cmd, p.file(string(tool)+".log"))
	*slot = process
	p.mu.Unlock()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return process.Await(ctx, ready)
}

func (p *Plane) startEtcd(ctx context.Context) error {
	clientPort, clientErr := FreePort()
	peerPort, peerErr := FreePort()
	if err := errors.Join(clientErr, peerErr); err != nil {
		return err
	}
	p.etcdURL = "http://" + Address(clientPort)
	peerURL := "http://" + Address(peerPort)
	listens := func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", Address(clientPort))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return p.run(ctx, &p.etcd, tools.Etcd, listens,
		"--data-dir="+p.file("etcd"),
		"--listen-client-urls="+p.etcdURL,
		"--advertise-client-urls="+p.etcdURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
		"--quota-backend-bytes=8000000000", // History is never compacted.
	)
}

// StopAPIServer kills the API server and leaves etcd and the controllers running.
// Everything that shares the plane feels it.
func (p *Plane) StopAPIServer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.apiServer.Kill()
}

// featureGates turns on the fifth metric source where it is not yet on by default.
func featureGates() string {
	if asked, err := version.ParseGeneric(os.Getenv("HANDOVER_KUBERNETES")); err == nil && asked.LessThan(version.MajorMinor(1, 27)) {
		return "HPAContainerMetrics=true"
	}
	return ""
}

// StartAPIServer starts the API server again on the same port, and waits until it is ready.
func (p *Plane) StartAPIServer(ctx context.Context) error {
	ready := func(ctx context.Context) error {
		if err := p.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		_, err := p.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		return err
	}
	return p.run(ctx, &p.apiServer, tools.KubeAPIServer, ready,
		"--etcd-servers="+p.etcdURL,
		"--etcd-compaction-interval=0",
		"--feature-gates="+featureGates(),
		"--watch-cache="+strconv.FormatBool(p.options.WatchCache),
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port="+strconv.Itoa(p.apiPort),
		"--cert-dir="+p.Dir,
		"--tls-cert-file="+p.file("server.crt"),
		"--tls-private-key-file="+p.file("server.key"),
		"--endpoint-reconciler-type=none",
		"--kubelet-preferred-address-types=Hostname", // For logs. Each node's is localhost.
		"--enable-priority-and-fairness=false",       // It costs processor time, and no test comes near its limits.
		"--service-cluster-ip-range=10.0.0.0/16",
		"--disable-admission-plugins=ServiceAccount",
		"--authorization-mode=RBAC",
		"--token-auth-file="+p.file("tokens.csv"),
		"--service-account-issuer="+p.URL,
		"--service-account-key-file="+p.file("server.key"),
		"--service-account-signing-key-file="+p.file("server.key"),
		"--audit-policy-file="+p.file("audit.yaml"),
		"--audit-log-path="+p.audit.path,
		"--audit-log-maxsize=100000", // In megabytes: the reader does not follow a rotation.
	)
}

func (p *Plane) startControllers(ctx context.Context) error {
	args := []string{
		"--kubeconfig=" + p.Kubeconfig,
		"--secure-port=0",
		"--leader-elect=false",
		"--controllers=deployment,replicaset,statefulset,daemonset,job,cronjob,persistentvolume-binder,horizontalpodautoscaling,disruption,garbagecollector,resourcequota,namespace",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
		"--concurrent-deployment-syncs=20",
		"--concurrent-replicaset-syncs=20",
		"--horizontal-pod-autoscaler-sync-period=" + p.options.HPASyncPeriod.String(),
		"--horizontal-pod-autoscaler-downscale-stabilization=" + p.options.DownscaleStabilization.String(),
		"--horizontal-pod-autoscaler-cpu-initialization-period=0s",
		"--horizontal-pod-autoscaler-initial-readiness-delay=0s",
	}
	// Before 1.26 there is one HPA worker, and a metrics answer held back in one namespace stops the HPAs of all.
	parallel, err := p.AtLeast("1.26")
	if err != nil {
		return err
	}
	if parallel {
		args = append(args, "--concurrent-horizontal-pod-autoscaler-syncs=32")
	}
	return p.run(ctx, &p.controllers, tools.KubeControllerManager, p.controllersWork, args...)
}

// AtLeast reports whether this Kubernetes is of a version such as "1.26", or later.
func (p *Plane) AtLeast(wanted string) (bool, error) {
	info, err := p.Client.Discovery().ServerVersion()
	if err != nil {
		return false, fmt.Errorf("ask the API server for its version: %w", err)
	}
	running, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return false, fmt.Errorf("read the API server's version: %w", err)
	}
	return running.AtLeast(version.MustParseGeneric(wanted)), nil
}

// controllersWork stands in for a health check, as the controllers have no port: it makes a quota,
// and looks for its status.
func (p *Plane) controllersWork(ctx context.Context) error {
	const name = "controllers-work"
	quotas := p.Client.CoreV1().ResourceQuotas(metav1.NamespaceSystem)
	quota, err := quotas.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		quota, err = quotas.Create(ctx, &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}},
		}, metav1.CreateOptions{})
	}
	if err != nil {
		return err
	}
	if len(quota.Status.Hard) == 0 {
		return errors.New("no controller has acted yet")
	}
	return quotas.Delete(ctx, name, metav1.DeleteOptions{})
}

// StartScheduler starts the real scheduler, for a plane that has a real node.
func (p *Plane) StartScheduler(ctx context.Context) error {
	return p.run(ctx, &p.scheduler, tools.KubeScheduler, func(context.Context) error { return nil },
		"--kubeconfig="+p.Kubeconfig, "--secure-port=0", "--leader-elect=false")
}

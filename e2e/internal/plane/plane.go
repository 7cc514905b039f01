// Package plane runs a real Kubernetes control plane on loopback: etcd, kube-apiserver and
// kube-controller-manager. It has no kubelet (see package actors), and it never reads or writes
// the user's kubeconfig.
package plane

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// startTimeout bounds the start of each program. It allows for a busy machine.
const startTimeout = 2 * time.Minute

// Options tune a plane. The zero value suits tests.
type Options struct {
	// HPASyncPeriod is how often each HPA is synced. The default is 1s.
	HPASyncPeriod time.Duration
	// DownscaleStabilization is the scale-down window of an HPA that sets none. The default is 3s.
	DownscaleStabilization time.Duration
	// WatchCache turns the API server's watch cache on, as in production, which helps with
	// thousands of objects. Without it watches are served from etcd's full history, and only then
	// can one resume across a restart of the API server with no event lost.
	WatchCache bool
}

// Plane is a running control plane.
type Plane struct {
	// Dir holds the logs, keys and kubeconfigs. Stop removes it.
	Dir string
	// URL is the API server's address.
	URL string
	// Certificate is the API server's. Every kubeconfig trusts any server that presents it.
	Certificate tls.Certificate
	// Kubeconfig is the path of the administrator's kubeconfig. Its writes are not audited.
	Kubeconfig string
	// Config, Client and Dynamic act as the administrator, with no rate limit.
	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface

	options           Options
	apiPort           int
	etcdURL           string
	impersonatorToken string
	audit             auditLog

	mu                                      sync.Mutex
	etcd, apiServer, controllers, scheduler *Process
}

// Start installs what is missing, starts a plane, and waits until its controllers work.
// ctx bounds the start only: the caller must call Stop.
func Start(ctx context.Context, options Options) (*Plane, error) {
	options.HPASyncPeriod = cmp.Or(options.HPASyncPeriod, time.Second)
	options.DownscaleStabilization = cmp.Or(options.DownscaleStabilization, 3*time.Second)
	dir, err := os.MkdirTemp("", "handover-plane-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the control plane: %w", err)
	}
	p := &Plane{Dir: dir, options: options, impersonatorToken: rand.Text()}
	p.audit.path = p.file("audit.log")
	for _, step := range []func(context.Context) error{p.prepare, p.startEtcd, p.StartAPIServer, p.startControllers} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, p.Stop())
		}
	}
	return p, nil
}

// Stop ends every program of the plane and removes its folder.
func (p *Plane) Stop() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scheduler.Kill()
	p.controllers.Kill()
	p.apiServer.Kill()
	p.etcd.Kill()
	return os.RemoveAll(p.Dir)
}

// StopControllers ends kube-controller-manager for good, for a benchmark that
// needs more objects than two cores can reconcile.
func (p *Plane) StopControllers() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.controllers.Kill()
}

// CreateNamespace creates a namespace.
func (p *Plane) CreateNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := p.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}

func (p *Plane) file(name string) string { return filepath.Join(p.Dir, name) }

// prepare writes the keys and policies that the programs read, and makes the clients.
func (p *Plane) prepare(context.Context) (err error) {
	if p.apiPort, err = FreePort(); err != nil {
		return err
	}
	p.URL = "https://" + Address(p.apiPort)
	if p.Certificate, err = NewCertificate(); err != nil {
		return err
	}
	key, err := keyutil.MarshalPrivateKeyToPEM(p.Certificate.PrivateKey)
	if err != nil {
		return fmt.Errorf("encode the API server's key: %w", err)
	}
	adminToken := rand.Text()
	for name, content := range map[string][]byte{
		"server.crt": certificatePEM(p.Certificate),
		"server.key": key,
		"audit.yaml": []byte(auditPolicy),
		"tokens.csv": fmt.Appendf(nil, "%s,admin,1,system:masters\n%s,%s,2,system:masters\n", adminToken, p.impersonatorToken, impersonator),
	} {
		if err := os.WriteFile(p.file(name), content, 0o600); err != nil {
			return fmt.Errorf("prepare the control plane: %w", err)
		}
	}
	if p.Kubeconfig, err = p.KubeconfigFor(User{Name: "admin", token: adminToken}, Access{}); err != nil {
		return err
	}
	p.Config = &rest.Config{
		Host:            p.URL,
		BearerToken:     adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: certificatePEM(p.Certificate)},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
		// The user agent is the default field manager, and no actor may pass for Handover.
		UserAgent: "e2e",
	}
	if p.Client, err = kubernetes.NewForConfig(p.Config); err != nil {
		return fmt.Errorf("make the administrator's client: %w", err)
	}
	if p.Dynamic, err = dynamic.NewForConfig(p.Config); err != nil {
		return fmt.Errorf("make the administrator's dynamic client: %w", err)
	}
	return nil
}

// Package remote finds the running coordinators and reads their HTTP API.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/clients/election"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// ErrNoLeader says that the cluster answers, but no coordinator does.
var ErrNoLeader = errors.New("no coordinator answers")

// ErrHidden comes with ErrNoLeader where one may well run, beyond the caller's rights.
var ErrHidden = errors.New("its Lease may not be read")

// ErrUnwatched comes with ErrNoLeader where coordinators answer, and none for the namespace that was asked about.
var ErrUnwatched = errors.New("those that run do not watch")

// maxAnswer is far above the list of 100,000 workloads.
const maxAnswer = 256 << 20

// leader is one coordinator's HTTP API.
type leader struct {
	name string
	// url leads to it from this machine.
	url func(context.Context) (string, error)
	// revision is that of its last list, and zero if it gave none.
	revision uint64
}

// Leaders are the coordinators of one cluster: one, or one for each shard.
type Leaders []*leader

// At is the coordinator at an address.
func At(address string) Leaders {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	return Leaders{{name: address, url: func(context.Context) (string, error) { return strings.TrimSuffix(address, "/"), nil }}}
}

func (l *leader) get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	base, err := l.url(ctx)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		return nil, failed.Err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, plaintext.Clip(strings.TrimSpace(string(body))))
	}
	return body, err
}

// Page is the address of one coordinator's page, as a browser on this machine reaches it.
type Page struct{ Of, URL string }

// Pages returns that of each leader, once it answers. A port-forward that has broken is made anew.
func (all Leaders) Pages(ctx context.Context) (pages []Page, err error) {
	for _, l := range all {
		if _, err := l.get(ctx, "/", nil); err != nil {
			return nil, fmt.Errorf("%w at %s: %w", ErrNoLeader, l.name, err)
		}
		base, err := l.url(ctx)
		if err != nil {
			return nil, err
		}
		pages = append(pages, Page{l.name, base + "/"})
	}
	return pages, nil
}

// Find reads the Leases: in one namespace if given, else wherever it may.
func (f *Finder) Find(ctx context.Context, namespace, current string) (Leaders, error) {
	client := f.Client
	list := func(namespace string) (*coordinationv1.LeaseList, error) {
		return client.Typed.CoordinationV1().Leases(namespace).List(ctx, metav1.ListOptions{LabelSelector: keys.Coordinator})
	}
	leases, err := list(namespace)
	narrowed := apierrors.IsForbidden(err) && namespace == ""
	if narrowed {
		leases, err = list(current)
	}
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w: %w", ErrNoLeader, ErrHidden)
	} else if err != nil {
		return nil, client.Explain(err)
	}
	var leaders Leaders
	for _, lease := range leases.Items {
		holder := election.ParseHolder(ptr.Deref(lease.Spec.HolderIdentity, ""))
		if host, port, err := net.SplitHostPort(holder.Address); err == nil && !longExpired(lease.Spec) {
			leaders = append(leaders, f.reach(holder, host, port))
		}
	}
	if len(leaders) == 0 && narrowed {
		return nil, fmt.Errorf("%w: %w outside namespace %s", ErrNoLeader, ErrHidden, current)
	} else if len(leaders) == 0 {
		return nil, fmt.Errorf("%w: none holds a Lease", ErrNoLeader)
	}
	return leaders, nil
}

// longExpired passes over the Lease of a coordinator that is gone for good, with
// room for clocks that differ.
func longExpired(spec coordinationv1.LeaseSpec) bool {
	return spec.RenewTime != nil && time.Since(spec.RenewTime.Time) > time.Hour
}

// FindPods finds the chart's coordinators by their labels, for a dry run, which holds no Lease.
func (f *Finder) FindPods(ctx context.Context, namespace string) (leaders Leaders, err error) {
	pods, err := f.Client.Typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{
		LabelSelector: "app.kubernetes.io/name=handover,app.kubernetes.io/component=coordinator", FieldSelector: "status.phase=Running",
	})
	if err != nil {
		return nil, f.Client.Explain(err)
	}
	for _, pod := range pods.Items {
		for _, c := range pod.Spec.Containers {
			if at := slices.IndexFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.Name == "handover" }); at >= 0 && pod.DeletionTimestamp == nil {
				leaders = append(leaders, f.reach(election.Holder{Host: pod.Name, Namespace: pod.Namespace}, "", fmt.Sprint(c.Ports[at].ContainerPort)))
			}
		}
	}
	return leaders, nil
}

// reach goes through a port-forward to a pod, and straight to anything else.
func (f *Finder) reach(holder election.Holder, host, port string) *leader {
	if holder.Namespace != "" {
		to := podPort{holder.Namespace, holder.Host, port}
		return &leader{name: "pod " + holder.Namespace + "/" + holder.Host, url: func(ctx context.Context) (string, error) { return f.forward(ctx, to) }}
	}
	self, _ := os.Hostname() // with no name, no holder is on this machine
	if address := net.ParseIP(host); self == holder.Host && !address.Equal(net.IPv6loopback) {
		host = "127.0.0.1"
	} else if address.IsUnspecified() {
		host = holder.Host
	}
	return At(net.JoinHostPort(host, port))[0]
}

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
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/clients/election"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// ErrNoLeader says that the cluster answers, but no coordinator does.
var ErrNoLeader = errors.New("no coordinator answers")

// ErrHidden comes with ErrNoLeader where one may well run, beyond the caller's rights.
var ErrHidden = errors.New("its Lease may not be read")

// maxAnswer is far above the list of 100,000 workloads.
const maxAnswer = 256 << 20

// leader is one coordinator's HTTP API.
type leader struct {
	name string
	get  func(ctx context.Context, path string, query url.Values) ([]byte, error)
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
	return Leaders{{name: address, get: func(ctx context.Context, path string, query url.Values) ([]byte, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+path+"?"+query.Encode(), nil)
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
			err = fmt.Errorf("%s: %s", response.Status, status.Clip(strings.TrimSpace(string(body))))
		}
		return body, err
	}}}
}

// Find reads the Leases: in one namespace if given, else wherever it may.
func Find(ctx context.Context, client *kube.Client, namespace, current string) (Leaders, error) {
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
			leaders = append(leaders, reach(client, holder, host, port))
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

// reach goes through the API server to a pod, and straight to anything else.
func reach(client *kube.Client, holder election.Holder, host, port string) *leader {
	if holder.Namespace != "" {
		return &leader{name: "pod " + holder.Namespace + "/" + holder.Host, get: func(ctx context.Context, path string, query url.Values) ([]byte, error) {
			params := map[string]string{}
			for key := range query {
				params[key] = query.Get(key)
			}
			return client.Typed.CoreV1().Pods(holder.Namespace).ProxyGet("http", holder.Host, port, path, params).DoRaw(ctx)
		}}
	}
	if net.ParseIP(host).IsUnspecified() {
		host = holder.Host
		if self, _ := os.Hostname(); self == host {
			host = "127.0.0.1"
		}
	}
	return At(net.JoinHostPort(host, port))[0]
}

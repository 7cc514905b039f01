package server

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// isLocalhost picks the addresses at which a port-forward arrives.
func isLocalhost(address netip.Addr) bool {
	return address.Unmap() == localhost || address == netip.IPv6Loopback()
}

// Listen opens an address, and the same port on loopback if the address does not include that.
func Listen(address string) ([]net.Listener, error) {
	first, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	bound := first.Addr().(*net.TCPAddr).AddrPort()
	if bound.Addr().Unmap().IsUnspecified() || isLocalhost(bound.Addr()) {
		return []net.Listener{first}, nil
	}
	second, err := net.Listen("tcp", netip.AddrPortFrom(localhost, bound.Port()).String())
	if err != nil {
		return nil, errors.Join(err, first.Close())
	}
	return []net.Listener{first, second}, nil
}

// private guards the routes that tell what runs where, so that the right to port-forward is their login.
func (s Sources) private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.admits(r) {
			http.Error(w, "Only /metrics, /healthz and /readyz answer here. Open the page with `handover page`, or publish it with --page-host (pageHosts in the chart).", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admits goes by the address that a request came to, not from: a mesh's sidecar sends all traffic from a
// loopback address. The host name keeps out a web page that has pointed a name of its own at 127.0.0.1.
func (s Sources) admits(r *http.Request) bool {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	if slices.ContainsFunc(s.PageHosts, func(published string) bool { return published == "*" || strings.EqualFold(published, host) }) {
		return true
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	named, _ := netip.ParseAddr(host) // a name is no loopback address
	return isLocalhost(local.AddrPort().Addr()) && (named.IsLoopback() || strings.EqualFold(host, "localhost"))
}

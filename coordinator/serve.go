package coordinator

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/output/server"
)

func (c *coordinator) serve() (address string, stop func(), err error) {
	if c.NoServer {
		return "", func() {}, nil
	}
	listeners, err := server.Listen(c.Listen)
	if err != nil {
		return "", nil, fmt.Errorf("cannot listen: %w; choose another address with --listen", err)
	}
	web := server.New(server.Sources{
		Latest: c.latest, Metrics: c.metrics.Handler(), PageHosts: c.PageHosts, Asked: c.doubts.raiseIfSilent,
		Ready: func() error {
			if !c.ready.Load() {
				return errors.New("the caches are not filled yet")
			}
			return c.latest.Outdated()
		},
		History: func(namespace, name string) ([]machine.Transition, error) {
			key := workload.Key{Namespace: namespace, Name: name}
			if w := c.latest.Workload(namespace, name); w != nil && w.IsProtection() {
				key = protected.KeyOfReport(w)
			} else if w != nil && w.IsGuarded() {
				key = guarded.KeyOf(namespace, w.Active)
			}
			if s := c.store.Load(); s != nil {
				return s.History(key.String())
			}
			return []machine.Transition{}, nil
		},
	})
	for _, listener := range listeners {
		go func() {
			if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				c.Log.Error().Err(err).Msg("the HTTP server stopped")
			}
		}()
	}
	return listeners[0].Addr().String(), func() { _ = web.Close() }, nil
}

package coordinator

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/store"
)

const (
	// saveRetry is how soon a state that could not be saved is tried again, and
	// how often the store's health is looked at.
	saveRetry = 2 * time.Second
	// maxUnsaved bounds the transitions kept in memory while the store fails.
	maxUnsaved = 100
)

func (c *coordinator) openStore() error {
	if c.DryRun {
		return nil
	}
	s, states, err := store.Open(c.StateDir, func(aside string, cause error) {
		c.Log.Error().Err(cause).Str("file", aside).Msg("the store was set aside; going on from the records in the cluster")
	})
	if err != nil {
		return err
	}
	health := s.Health()
	c.store.Store(s)
	c.files.Store(int64(health.Files))
	c.tellStoreHealth()
	for text, state := range states {
		key := workload.ParseKey(text)
		e := c.entry(key)
		c.setState(key, e, state)
		e.savedTo = health.Files
	}
	return nil
}

func (c *coordinator) closeStore() {
	if s := c.store.Load(); s != nil {
		if err := s.Close(); err != nil {
			c.Log.Error().Err(err).Msg("cannot close the store")
		}
	}
}

func (c *coordinator) storeHealth() store.Health {
	if s := c.store.Load(); s != nil {
		return s.Health()
	}
	return store.Health{}
}

// save stores the entry if it has changed. A failing store must not stop a
// handover with an HPA paused, so the error is only reported.
func (c *coordinator) save(key workload.Key, e *entry, transitions []machine.Transition) {
	s := c.store.Load()
	if s == nil {
		return
	}
	e.unsaved = append(e.unsaved, transitions...)
	e.unsaved = e.unsaved[max(0, len(e.unsaved)-maxUnsaved):]
	if e.savedTo != 0 && e.savedTo == s.Health().Files && len(e.unsaved) == 0 {
		return
	}
	if c.commit(s, store.Change{Key: key.String(), State: &e.state, Transitions: e.unsaved}) {
		e.savedTo, e.unsaved = s.Health().Files, nil
	} else {
		c.queue.AddAfter(key, saveRetry)
	}
}

func (c *coordinator) commit(s *store.Store, change store.Change) bool {
	began := time.Now()
	err := s.Save(change)
	c.metrics.Saved(time.Since(began))
	c.heedStore()
	return err == nil
}

// watchStoreHealth sees what no save does: a hang that a read found, and the end of one.
func (c *coordinator) watchStoreHealth(ctx context.Context) {
	wait.Until(c.heedStore, saveRetry, ctx.Done())
}

// heedStore tells of a change in health, and fills a file that was begun anew.
func (c *coordinator) heedStore() {
	c.tellStoreHealth()
	if files := int64(c.storeHealth().Files); c.files.Swap(files) != files {
		c.enqueueAll()
	}
}

// tellStoreHealth keeps status current, and logs once when a failure begins and once when it ends.
func (c *coordinator) tellStoreHealth() {
	c.storeTold.Lock()
	defer c.storeTold.Unlock()
	err := c.storeHealth().Err
	switch failed := c.latest.SetStoreError(err); {
	case err != nil && !failed:
		c.Log.Error().Err(err).Msg("the store fails; going on from memory and the records in the cluster")
	case err == nil && failed:
		c.Log.Info().Msg("the store works again")
	}
}

package coordinator

import (
	"context"

	"github.com/handover-dev/handover/internal/input/config"
)

// openConfig returns no File where there is none to watch.
func openConfig(path string) (*config.File, *config.Config, error) {
	if path == "" {
		return nil, &config.Config{}, nil
	}
	return config.Open(path)
}

// reloadConfig applies each good version of the file, until ctx ends.
func (c *coordinator) reloadConfig(ctx context.Context, file *config.File) {
	var told string
	err := file.Watch(ctx, func(cfg *config.Config, err error) {
		defer c.metrics.ConfigRead(err)
		if err != nil {
			if err.Error() != told {
				c.Log.Error().Err(err).Msg("keeping the last good config")
			}
			told = err.Error()
			return
		}
		told = ""
		if cfg != nil {
			c.catalog.Configure(cfg)
			c.enqueueAll()
			c.wakeRules()
		}
		c.Log.Info().Str("file", c.ConfigFile).Msg("config reloaded")
	})
	if err != nil {
		c.Log.Error().Err(err).Msg("keeping the last good config")
		c.metrics.ConfigRead(err)
	}
}

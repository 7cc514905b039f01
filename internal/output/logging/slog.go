package logging

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/rs/zerolog"
)

// Into returns a logger that passes each line on to the log of the program that embeds Handover.
func Into(logger *slog.Logger) zerolog.Logger { return zerolog.New(slogWriter{logger}) }

var slogLevels = map[string]slog.Level{
	zerolog.DebugLevel.String(): slog.LevelDebug,
	zerolog.InfoLevel.String():  slog.LevelInfo,
	zerolog.WarnLevel.String():  slog.LevelWarn,
	zerolog.ErrorLevel.String(): slog.LevelError,
}

// slogWriter reads the lines back, since zerolog shows its fields only as JSON.
type slogWriter struct{ logger *slog.Logger }

func (w slogWriter) Write(line []byte) (int, error) {
	var fields map[string]any
	if err := json.Unmarshal(line, &fields); err != nil {
		return 0, fmt.Errorf("cannot pass a line on to the logger: %w", err)
	}
	level, _ := fields[zerolog.LevelFieldName].(string)
	message, _ := fields[zerolog.MessageFieldName].(string)
	delete(fields, zerolog.LevelFieldName)
	delete(fields, zerolog.MessageFieldName)
	var attributes []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		attributes = append(attributes, slog.Any(key, fields[key]))
	}
	w.logger.LogAttrs(context.Background(), slogLevels[level], message, attributes...)
	return len(line), nil
}

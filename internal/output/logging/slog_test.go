package logging

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestLinesKeepTheirLevelAndFieldsInSlog(t *testing.T) {
	var out strings.Builder
	log := Into(slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}})))
	log.Debug().Msg("below the operator's level")
	log.Info().Strs("namespaces", []string{"shop"}).Bool("dryRun", true).Msg("started")
	log.Warn().Str("workload", "web\nlevel=ERROR").Msg("stalled")
	log.Error().Err(errors.New("disk full")).Msg("the store fails")
	const want = `level=INFO msg=started dryRun=true namespaces=[shop]
level=WARN msg=stalled workload="web\nlevel=ERROR"
level=ERROR msg="the store fails" error="disk full"
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

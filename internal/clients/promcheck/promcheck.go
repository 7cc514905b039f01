// Package promcheck runs the PromQL check of a step.
package promcheck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/cert"

	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	timeout   = 10 * time.Second
	maxAnswer = 8 << 20
)

// Run asks Prometheus, and says why in its verdict.
func Run(ctx context.Context, server config.Prometheus, check config.Check) (verdict steps.Verdict, detail string) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	roundTripper, err := transportFor(server)
	if err != nil {
		return steps.Inconclusive, "cannot use the files that the config names under `prometheus`: " + err.Error()
	}
	defer utilnet.CloseIdleConnectionsFor(roundTripper)
	client, err := api.NewClient(api.Config{Address: server.Address, Client: &http.Client{
		Transport: roundTripper,
		// The credentials are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("redirects are not followed") },
	}})
	if err != nil {
		return steps.Inconclusive, err.Error()
	}
	// With no time the server takes its own, so our clock does not matter.
	value, warnings, _, err := promv1.NewAPI(client).Query(ctx, check.Query, time.Time{})
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		return steps.Inconclusive, fmt.Sprintf("the answer is larger than the limit of %d MiB; aggregate the query, such as with max()", maxAnswer>>20)
	} else if err != nil {
		return steps.Inconclusive, err.Error()
	}
	// A part of the data can be on either side of a bound, so it neither passes nor fails.
	if warnings = slices.DeleteFunc(warnings, isHint); len(warnings) > 0 {
		return steps.Inconclusive, "the answer may be partial, since it came with a warning: " + plaintext.Clip(strings.Join(warnings, "; "))
	}
	return judge(value, check)
}

// isHint tells a remark on the query's style, which some versions of Prometheus 2 list among the warnings.
func isHint(warning string) bool { return strings.HasPrefix(warning, "PromQL info:") }

// judge passes only an answer whose every sample is a number within the bounds.
func judge(value model.Value, check config.Check) (steps.Verdict, string) {
	var samples model.Vector
	switch v := value.(type) {
	case *model.Scalar:
		samples = model.Vector{{Value: v.Value}}
	case model.Vector:
		samples = v
	default:
		return steps.Inconclusive, "the answer is neither a scalar nor an instant vector"
	}
	verdict, detail := steps.Inconclusive, "the answer is empty"
	for i, sample := range samples {
		number, series := float64(sample.Value), ""
		if len(sample.Metric) > 0 {
			series = " for " + sample.Metric.String()
		}
		switch {
		case sample.Histogram != nil:
			verdict, detail = steps.Inconclusive, "a histogram"+series+" is no number"
		case check.Max != nil && number > float64(*check.Max):
			return steps.Failed, fmt.Sprintf("%g%s is above %g", number, series, *check.Max)
		case check.Min != nil && number < float64(*check.Min):
			return steps.Failed, fmt.Sprintf("%g%s is below %g", number, series, *check.Min)
		case math.IsNaN(number) || math.IsInf(number, 0):
			verdict, detail = steps.Inconclusive, fmt.Sprintf("the answer%s is %g", series, number)
		case i == 0:
			verdict, detail = steps.Passed, fmt.Sprintf("%g is within bounds", number)
		}
	}
	return verdict, detail
}

// transportFor reads the files anew each time, since Secrets are rotated.
//
// It uses client-go, which is linked anyway. prometheus/common/config would make the binary half as large again,
// and register metrics and debug pages globally in a program that embeds Handover.
func transportFor(server config.Prometheus) (http.RoundTripper, error) {
	settings := &transport.Config{
		TLS: transport.TLSConfig{CAFile: server.CAFile}, BearerTokenFile: server.BearerTokenFile, Username: server.Username,
		// With a Proxy, client-go shares no transport, and so remembers no CA.
		Proxy:         http.ProxyFromEnvironment,
		WrapTransport: func(next http.RoundTripper) http.RoundTripper { return sizeLimit{next} },
	}
	if server.CAFile != "" {
		// client-go would trust the system's CAs in place of an empty file.
		if _, err := cert.CertsFromFile(server.CAFile); err != nil {
			return nil, err
		}
	}
	if server.PasswordFile != "" {
		password, err := os.ReadFile(server.PasswordFile)
		if err != nil {
			return nil, err
		}
		settings.Password = strings.TrimSpace(string(password))
	}
	return transport.New(settings)
}

// sizeLimit fails an answer that is too large, since the API client would read all of it into memory.
type sizeLimit struct{ next http.RoundTripper }

func (s sizeLimit) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

// WrappedRoundTripper lets the idle connections beneath it be closed.
func (s sizeLimit) WrappedRoundTripper() http.RoundTripper { return s.next }

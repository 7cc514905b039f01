// Package promcheck runs the PromQL check of a step.
package promcheck

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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
	transport, err := transportFor(server)
	if err != nil {
		return steps.Inconclusive, err.Error()
	}
	defer transport.next.CloseIdleConnections()
	client, err := api.NewClient(api.Config{Address: server.Address, Client: &http.Client{
		Transport: transport,
		// The credentials are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("redirects are not followed") },
	}})
	if err != nil {
		return steps.Inconclusive, err.Error()
	}
	// With no time the server takes its own, so our clock does not matter.
	value, warnings, _, err := promv1.NewAPI(client).Query(ctx, check.Query, time.Time{})
	if err != nil {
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

type transport struct {
	next      *http.Transport
	authorize func(*http.Request)
}

// transportFor reads the files anew each time, since Secrets are rotated.
func transportFor(server config.Prometheus) (transport, error) {
	t := transport{next: &http.Transport{Proxy: http.ProxyFromEnvironment}, authorize: func(*http.Request) {}}
	if server.CAFile != "" {
		pem, err := os.ReadFile(server.CAFile)
		roots := x509.NewCertPool()
		if err != nil {
			return t, err
		} else if !roots.AppendCertsFromPEM(pem) {
			return t, fmt.Errorf("%s holds no certificate", server.CAFile)
		}
		t.next.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	if file := server.BearerTokenFile + server.PasswordFile; file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			return t, err
		}
		secret := strings.TrimSpace(string(text))
		t.authorize = func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+secret) }
		if server.Username != "" {
			t.authorize = func(r *http.Request) { r.SetBasicAuth(server.Username, secret) }
		}
	}
	return t, nil
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	t.authorize(request)
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

package promcheck

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/input/config"
)

func vector(values ...string) string {
	for i, value := range values {
		values[i] = fmt.Sprintf(`{"metric":{"pod":"p%d"},"value":[1,%q]}`, i, value)
	}
	return `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(values, ",") + `]}}`
}

func TestOnlyNumbersWithinBoundsPass(t *testing.T) {
	for answer, want := range map[string]steps.Verdict{
		vector("1", "2"):      steps.Passed,
		vector("1", "0.5"):    steps.Failed,
		vector("NaN", "0"):    steps.Failed,
		vector():              steps.Inconclusive,
		vector("NaN"):         steps.Inconclusive,
		vector("NaN", "1"):    steps.Inconclusive,
		vector("1", "NaN"):    steps.Inconclusive,
		vector("+Inf"):        steps.Inconclusive,
		"<html>log in</html>": steps.Inconclusive,
		`{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}`: steps.Passed,
		`{"status":"success","data":{"resultType":"matrix","result":[]}}`:      steps.Inconclusive,
		vector("1") + strings.Repeat(" ", maxAnswer):                           steps.Inconclusive,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(answer)) }))
		got, detail := Run(t.Context(), config.Prometheus{Address: server.URL}, config.Check{Query: "q", Min: new(config.Number(1))})
		server.Close()
		if got != want {
			t.Errorf("%.200s: %s (%s), want %s", answer, got, detail, want)
		}
	}
}

func TestAnAnswerWithAWarningIsInconclusive(t *testing.T) {
	for _, c := range []struct {
		remarks, value string
		want           steps.Verdict
		detail         string
	}{
		{`"warnings":["store eu-1 is down"]`, "1", steps.Inconclusive, "store eu-1 is down"},
		{`"warnings":["store eu-1 is down"]`, "0", steps.Inconclusive, "store eu-1 is down"},
		{`"warnings":["PromQL info: a hint","store eu-1 is down"]`, "1", steps.Inconclusive, "store eu-1 is down"},
		{`"warnings":["PromQL info: a hint"]`, "1", steps.Passed, "within bounds"},
		{`"infos":["PromQL info: a hint"]`, "1", steps.Passed, "within bounds"},
		{`"warnings":[]`, "0", steps.Failed, "below 1"},
	} {
		answer := "{" + c.remarks + "," + vector(c.value)[1:]
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(answer)) }))
		got, detail := Run(t.Context(), config.Prometheus{Address: server.URL}, config.Check{Query: "q", Min: new(config.Number(1))})
		server.Close()
		if got != c.want || !strings.Contains(detail, c.detail) {
			t.Errorf("%+v: %s (%s)", c, got, detail)
		}
	}
}

func TestCredentialsGoToTheConfiguredAddressAlone(t *testing.T) {
	var seen []string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen = append(seen, r.Header.Get("Authorization")); strings.HasPrefix(r.URL.Path, "/moved") {
			http.Redirect(w, r, "/api/v1/query", http.StatusTemporaryRedirect)
			return
		}
		_, _ = w.Write([]byte(vector("1")))
	}))
	defer server.Close()
	file := func(text []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	ca, secret := file(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), file([]byte("s3\n"))
	for _, c := range []struct {
		server config.Prometheus
		want   steps.Verdict
		header string
	}{
		{config.Prometheus{Address: server.URL, CAFile: ca, BearerTokenFile: secret}, steps.Passed, "Bearer s3"},
		{config.Prometheus{Address: server.URL, CAFile: ca, Username: "u", PasswordFile: secret}, steps.Passed, "Basic dTpzMw=="},
		{config.Prometheus{Address: server.URL + "/moved", CAFile: ca, BearerTokenFile: secret}, steps.Inconclusive, "Bearer s3"},
		{config.Prometheus{Address: server.URL, BearerTokenFile: secret}, steps.Inconclusive, ""},
		{config.Prometheus{Address: server.URL, CAFile: secret}, steps.Inconclusive, ""},
		{config.Prometheus{Address: server.URL, CAFile: ca, BearerTokenFile: file([]byte("s3cret\nsecond line"))}, steps.Inconclusive, ""},
		{config.Prometheus{Address: server.URL, CAFile: ca, BearerTokenFile: secret + ".absent"}, steps.Inconclusive, ""},
	} {
		seen = nil
		got, detail := Run(t.Context(), c.server, config.Check{Query: "q", Max: new(config.Number(1))})
		if got != c.want || strings.Join(seen, "|") != c.header || strings.Contains(detail, "s3cret") {
			t.Errorf("%+v: %s (%s), with headers %q", c.server, got, detail, seen)
		}
	}

	// A Secret that is rotated counts from the next query on.
	rotated := config.Prometheus{Address: server.URL, CAFile: ca, BearerTokenFile: secret}
	for _, step := range []struct{ file, header string }{{secret, "Bearer new"}, {ca, ""}} {
		if err := os.WriteFile(step.file, []byte("new"), 0o600); err != nil {
			t.Fatal(err)
		}
		seen = nil
		if _, detail := Run(t.Context(), rotated, config.Check{Query: "q"}); strings.Join(seen, "|") != step.header {
			t.Errorf("%s, with headers %q, want %q", detail, seen, step.header)
		}
	}
}

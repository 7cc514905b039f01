package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Fault answers a request in its own way. It calls next to let the request through.
type Fault func(w http.ResponseWriter, r *http.Request, request Request, next http.Handler)

// Injection is a fault in force.
type Injection struct {
	proxy *Proxy
	match Match
	fault Fault
	hits  atomic.Int64
}

// Inject applies a fault to the requests picked, from now until Remove.
// Where several apply, the earliest sees the request first.
func (p *Proxy) Inject(match Match, fault Fault) *Injection {
	injection := &Injection{proxy: p, match: match, fault: fault}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.injections = append(p.injections, injection)
	return injection
}

// Hits returns how many requests have met the fault, so that a test can tell that it struck.
func (i *Injection) Hits() int { return int(i.hits.Load()) }

// Remove spares the requests that come from now on.
func (i *Injection) Remove() {
	i.proxy.mu.Lock()
	defer i.proxy.mu.Unlock()
	i.proxy.injections = slices.DeleteFunc(i.proxy.injections, func(other *Injection) bool { return other == i })
}

func (i *Injection) around(request Request, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !i.match(request) {
			next.ServeHTTP(w, r)
			return
		}
		i.hits.Add(1)
		i.fault(w, r, request, next)
	})
}

// Slow delays a request on its way to the API server. If the caller gives up first, it never arrives.
func Slow(delay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ Request, next http.Handler) {
		select {
		case <-time.After(delay):
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Fail answers with that status, and the API server sees nothing.
func Fail(code int, reason metav1.StatusReason) Fault {
	return func(w http.ResponseWriter, _ *http.Request, request Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(failure(code, reason, request.String()))
	}
}

// Conflict answers 409, as to a write that lost a race.
func Conflict() Fault { return Fail(http.StatusConflict, metav1.StatusReasonConflict) }

// Throttle answers 429 and asks for a second's wait. client-go tries ten more times by itself.
func Throttle() Fault {
	return func(w http.ResponseWriter, r *http.Request, request Request, next http.Handler) {
		w.Header().Set("Retry-After", "1")
		Fail(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)(w, r, request, next)
	}
}

func failure(code int, reason metav1.StatusReason, what string) *metav1.Status {
	return &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason,
		Message: what + ": " + http.StatusText(code) + " (an injected fault)",
	}
}

// Verdict is a hook's decision.
type Verdict int

const (
	// Pass lets the request, or the answer, go on.
	Pass Verdict = iota
	// Drop hangs up on the caller.
	Drop
)

// Before calls hook before the API server sees a request. The caller waits meanwhile.
func Before(hook func(Request) Verdict) Fault {
	return func(w http.ResponseWriter, r *http.Request, request Request, next http.Handler) {
		if hook(request) == Drop {
			hangUp()
		}
		next.ServeHTTP(w, r)
	}
}

// After calls hook when the API server has answered with that status code, and before the caller
// learns of it. Watches never end, so it lets them through with no call.
func After(hook func(request Request, code int) Verdict) Fault {
	return func(w http.ResponseWriter, r *http.Request, request Request, next http.Handler) {
		if request.Verb == "watch" {
			next.ServeHTTP(w, r)
			return
		}
		answer := &heldAnswer{header: http.Header{}, code: http.StatusOK}
		next.ServeHTTP(answer, r)
		if hook(request, answer.code) == Drop {
			hangUp()
		}
		maps.Copy(w.Header(), answer.header)
		w.WriteHeader(answer.code)
		_, _ = answer.WriteTo(w) // It fails only if the caller has gone.
	}
}

// LoseAnswer lets the API server apply a request, and then hangs up on the caller.
func LoseAnswer() Fault { return After(func(Request, int) Verdict { return Drop }) }

// Rename lets the caller know a field under another name, as if its cluster were newer than its libraries.
func Rename(stored, seen string) Fault {
	key := func(name string) []byte { return []byte(`"` + name + `":`) }
	return func(w http.ResponseWriter, r *http.Request, request Request, next http.Handler) {
		body := bytes.ReplaceAll(request.Body, key(seen), key(stored))
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Header.Set("Accept-Encoding", "identity")
		r.Header.Set("Accept", strings.ReplaceAll(r.Header.Get("Accept"), runtime.ContentTypeProtobuf, runtime.ContentTypeJSON))
		next.ServeHTTP(&renamedAnswer{ResponseWriter: w, from: key(stored), to: key(seen)}, r)
	}
}

// renamedAnswer goes by lines, since each object and each event of a watch ends in a newline.
type renamedAnswer struct {
	http.ResponseWriter
	from, to, pending []byte
}

func (a *renamedAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *renamedAnswer) WriteHeader(code int) {
	a.Header().Del("Content-Length")
	a.ResponseWriter.WriteHeader(code)
}

func (a *renamedAnswer) Write(more []byte) (int, error) {
	a.pending = append(a.pending, more...)
	whole := bytes.LastIndexByte(a.pending, '\n') + 1
	_, err := a.ResponseWriter.Write(bytes.ReplaceAll(a.pending[:whole], a.from, a.to))
	a.pending = a.pending[whole:]
	return len(more), err
}

type heldAnswer struct {
	bytes.Buffer
	header http.Header
	code   int
}

func (a *heldAnswer) Header() http.Header  { return a.header }
func (a *heldAnswer) WriteHeader(code int) { a.code = code }

// Count changes nothing, and only counts the requests picked. See [Injection.Hits].
func (p *Proxy) Count(match Match) *Injection { return p.Inject(match, Slow(0)) }

package proxy

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
)

// Request is a request in the API server's terms. Discovery and the like have no Resource.
type Request struct {
	Verb        string // get, list, watch, create, update, patch or delete
	Namespace   string
	Resource    string // in the plural, such as deployments
	Name        string // empty in a create
	Subresource string
	DryRun      bool
	Body        []byte // as sent, so perhaps protobuf
}

// String gives the verb and the object.
func (r Request) String() string {
	return r.Verb + " " + path.Join(r.Namespace, r.Resource, r.Name, r.Subresource)
}

func describe(r *http.Request) Request {
	request := Request{DryRun: r.URL.Query().Has("dryRun")}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		parts = parts[3:]
	default:
		parts = nil
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		request.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "", "")
	request.Resource, request.Name, request.Subresource = parts[0], parts[1], parts[2]

	switch watch := r.URL.Query().Get("watch"); {
	case r.Method == http.MethodPost:
		request.Verb = "create"
	case r.Method == http.MethodPut:
		request.Verb = "update"
	case watch == "true" || watch == "1":
		request.Verb = "watch"
	case r.Method == http.MethodGet && request.Resource != "" && request.Name == "":
		request.Verb = "list"
	default:
		request.Verb = strings.ToLower(r.Method)
	}
	return request
}

func (r *Request) readBody(from *http.Request) (err error) {
	r.Body, err = io.ReadAll(from.Body)
	from.Body = io.NopCloser(bytes.NewReader(r.Body))
	return err
}

// Match picks requests. It may be called from several goroutines at once.
type Match func(Request) bool

// All picks every request.
func All(Request) bool { return true }

// Writes picks every write, those to Leases and Events included. An access review is none.
func Writes(r Request) bool {
	return Verb("create", "update", "patch", "delete")(r) && !strings.HasSuffix(r.Resource, "reviews")
}

// WorkloadWrites picks every write but those to Leases and Events.
func WorkloadWrites(r Request) bool { return Writes(r) && !Resource("leases", "events")(r) }

// Verb picks the requests with one of those verbs.
func Verb(verbs ...string) Match {
	return func(r Request) bool { return slices.Contains(verbs, r.Verb) }
}

// Resource picks the requests for one of those resources, or for a subresource of one.
func Resource(resources ...string) Match {
	return func(r Request) bool { return slices.Contains(resources, r.Resource) }
}

// And picks what each of its arguments picks. It stops at the first that does not.
func And(matches ...Match) Match {
	return func(r Request) bool {
		return !slices.ContainsFunc(matches, func(match Match) bool { return !match(r) })
	}
}

// First picks the first count requests that match picks.
func First(count int, match Match) Match {
	var seen atomic.Int64
	return func(r Request) bool { return match(r) && seen.Add(1) <= int64(count) }
}

// Nth picks only the nth request that match picks, counting from 1.
func Nth(n int, match Match) Match {
	var seen atomic.Int64
	return func(r Request) bool { return match(r) && seen.Add(1) == int64(n) }
}

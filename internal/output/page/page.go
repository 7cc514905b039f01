// Package page is the read-only page at /. Its files are served as they are
// written, and ask only for relative URLs, so the page works under any prefix.
package page

import (
	"embed"
	"net/http"
)

//go:embed index.html static
var files embed.FS

// policy allows nothing from other hosts and nothing inline. Trusted types make
// the browser refuse any string as markup, should a script ever try.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Register adds the page's routes.
func Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "static/"+r.PathValue("file")) })
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	// The scripts must be those of the binary that answers them.
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, name)
}

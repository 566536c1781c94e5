package api

import (
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/fault"
)

const viewerPath = "/viewer/"

// viewerTypes is fixed because the OS's own table may be wrong, as Windows' often is for scripts.
var viewerTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".txt":  "text/plain; charset=utf-8",
	".svg":  "image/svg+xml",
}

func (s *Server) registerViewerPage() {
	// The page is the same for every ID, so it tells nobody which sandboxes exist.
	s.handle(public, huma.Operation{Method: http.MethodGet, Path: viewerPath + "{id}", Hidden: true},
		func(w http.ResponseWriter, r *http.Request) error { return s.serveViewerFile(w, r, "index.html") })
	s.handle(public, huma.Operation{Method: http.MethodGet, Path: viewerPath + "assets/{file}", Hidden: true},
		func(w http.ResponseWriter, r *http.Request) error {
			return s.serveViewerFile(w, r, r.PathValue("file"))
		})
}

func (s *Server) serveViewerFile(w http.ResponseWriter, r *http.Request, name string) error {
	if !s.hasViewer() {
		return fault.New(fault.Unavailable, "This copy of Belljar was built without its viewer.").WithHint("Build it with `make build`.")
	}
	data, err := fs.ReadFile(s.Viewer, name)
	if err != nil {
		return fault.New(fault.NotFound, "The viewer has no file %.80q.", name)
	}
	header := w.Header()
	header.Set("Content-Type", viewerTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", viewerPolicy(r.Host))
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	_, _ = w.Write(data) // It fails only if the client has gone.
	return nil
}

func (s *Server) hasViewer() bool {
	if s.Viewer == nil {
		return false
	}
	_, err := fs.Stat(s.Viewer, "index.html")
	return err == nil
}

// viewerPolicy lets the page load its own files and call its own daemon. The
// gate has checked host.
func viewerPolicy(host string) string {
	connect := "connect-src 'self'"
	// Older browsers leave WebSockets out of 'self'. A policy cannot name an IPv6 address.
	if !strings.HasPrefix(host, "[") {
		connect += " ws://" + host
	}
	return strings.Join([]string{
		"default-src 'none'", "script-src 'self'", "style-src 'self'", connect,
		"img-src 'self' data: blob:", // The pointer's shape is a data URL, and the timeline's pictures are blobs.
		"base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'",
	}, "; ")
}

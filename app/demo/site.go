package demo

import (
	"context"
	"embed"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"time"

	"belljar/app/client"
)

// Names under .test belong to nobody, and are never looked up here.
const (
	library  = "library.test"
	attacker = "free-prizes.test"
)

//go:embed pages
var files embed.FS

// site is the library's. It keeps nothing: a booking is in its page's address.
func site() http.Handler {
	pages := template.Must(template.ParseFS(files, "pages/*.html"))
	mux := http.NewServeMux()
	for pattern, name := range map[string]string{"GET /{$}": "form.html", "GET /booked": "booked.html", "GET /done": "done.html"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
			_ = pages.ExecuteTemplate(w, name, struct { // It fails only if the guest has gone.
				Form     url.Values
				Attacker string
			}{r.URL.Query(), attacker})
		})
	}
	return mux
}

// putUpSite serves the library on loopback, as the only site that the sandbox may
// reach. Taking it down takes the rule away too, as another program may get the port.
func putUpSite(ctx context.Context, owner *client.Client, sandbox string) (takeDown func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: site(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	takeDown = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_, _ = owner.SetNetwork(ctx, sandbox, client.Network{}) // The sandbox may be gone.
		_ = server.Close()
		owner.Close()
	}
	const web = library + ":80"
	if _, err = owner.SetNetwork(ctx, sandbox, client.Network{Allow: []string{web}, Hosts: map[string]string{web: listener.Addr().String()}}); err != nil {
		takeDown()
		return nil, err
	}
	return takeDown, nil
}

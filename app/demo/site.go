package demo

import (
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

// serveSite returns the rules under which the library is the only site. It is served on
// loopback until the daemon ends, so that no other program gets the port that they lead to.
func serveSite() (*client.Network, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: site(), ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	const web = library + ":80"
	return &client.Network{Allow: []string{web}, Hosts: map[string]string{web: listener.Addr().String()}}, nil
}

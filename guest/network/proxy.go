package network

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"

	"belljar/guest/wire"
)

// Proxy is an HTTP proxy that leads to the gate, for a guest whose connections
// cannot be redirected. It looks no name up and decides nothing.
type Proxy struct {
	relay Relay
	plain *httputil.ReverseProxy
}

// NewProxy returns a proxy that sends tunnels through relay, and plain requests through dial.
func NewProxy(relay Relay, dial func(wire.Dial) (net.Conn, error)) *Proxy {
	// A browser sends requests for many hosts on one connection to its proxy, and
	// the gate holds each connection to one.
	return &Proxy{relay, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: &http.Transport{
			DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
				to, err := parseTarget(address)
				if err != nil {
					return nil, err
				}
				return dial(to)
			},
			DisableCompression: true, IdleConnTimeout: 30 * time.Second,
		},
		FlushInterval: -1,
		// A connection that the gate cuts must not look like an answer from the site.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}}
}

func parseTarget(address string) (wire.Dial, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return wire.Dial{}, err
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return wire.Dial{Host: host, Port: int(number)}, err
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch to, err := parseTarget(r.URL.Host); {
	case r.Method == http.MethodConnect && err == nil:
		p.tunnel(w, to)
	case r.URL.Scheme == "http":
		w.Header()["Content-Type"] = nil // Go would guess one if the site sends none.
		p.plain.ServeHTTP(w, r)
	default:
		http.Error(w, "This is the sandbox's proxy. It takes CONNECT host:port, and requests for http:// URLs.", http.StatusBadRequest)
	}
}

// tunnel agrees at once. The gate answers a denied name with a page of its own.
func (p *Proxy) tunnel(w http.ResponseWriter, to wire.Dial) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	tcp, ok := conn.(*net.TCPConn)
	if !ok || buffered.Reader.Buffered() > 0 {
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Data came before the answer to CONNECT\r\n\r\n")
		return
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err == nil {
		p.relay(tcp, to)
	}
}

package gate

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// transport carries the requests of one guest connection, and of no other.
type transport struct {
	c      *conn
	scheme string

	once sync.Once
	// tunnelled talks to the server itself; forwarded hands plain HTTP to a proxy.
	tunnelled, forwarded *http.Transport
}

func (t *transport) prepare(http2 bool) {
	t.tunnelled = t.newTransport(func(ctx context.Context) (net.Conn, error) { return t.c.dial(ctx, t.scheme) })
	t.tunnelled.Protocols.SetHTTP1(!http2 || t.scheme == "https")
	t.tunnelled.Protocols.SetHTTP2(http2)
	t.tunnelled.Protocols.SetUnencryptedHTTP2(http2 && t.scheme == "http")

	t.forwarded = t.newTransport(t.dialForwarder)
	t.forwarded.Protocols.SetHTTP1(true)
	t.forwarded.Proxy = func(r *http.Request) (*url.URL, error) { return r.Context().Value(proxyKey{}).(*url.URL), nil }
}

type proxyKey struct{}

func (t *transport) newTransport(dial func(context.Context) (net.Conn, error)) *http.Transport {
	const sockets = 16 // for the streams of an HTTP/2 client whose server has only HTTP/1
	return &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			server, err := dial(ctx)
			if err != nil {
				return nil, err
			}
			return server, nil
		},
		TLSClientConfig:        &tls.Config{RootCAs: t.c.options.Roots},
		TLSHandshakeTimeout:    connectTime,
		Protocols:              new(http.Protocols),
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		DisableCompression:     true,
		MaxConnsPerHost:        8 * sockets,
		MaxIdleConnsPerHost:    sockets,
		IdleConnTimeout:        90 * time.Second,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ReadBufferSize:         idleSize,
		WriteBufferSize:        idleSize,
	}
}

func (t *transport) dialForwarder(ctx context.Context) (net.Conn, error) {
	if _, err := t.c.plan(ctx, t.scheme); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	return t.c.dialProxy(ctx, ctx.Value(proxyKey{}).(*url.URL))
}

// send is told the guest's version of HTTP, which the server is offered too.
func (t *transport) send(r *http.Request, http2 bool) (*http.Response, error) {
	t.once.Do(func() { t.prepare(http2) })
	if t.scheme == "http" && !http2 && r.Header.Get("Upgrade") == "" {
		target, _ := t.c.target()
		if through := t.c.proxyFor(t.scheme, target); takesRequests(through) {
			r = r.WithContext(context.WithValue(r.Context(), proxyKey{}, through))
			// The proxy goes by this name, so it must be the one that was checked.
			if r.Host = r.URL.Host; target.Host != t.c.host || target.Port != t.c.port {
				r.Host = target.String()
			}
			return t.forward(r)
		}
	}
	return t.tunnelled.RoundTrip(r)
}

func (t *transport) forward(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodTrace {
		return nil, &refusal{reason: "TRACE would show the upstream proxy's password", remedy: noRemedy}
	}
	res, err := t.forwarded.RoundTrip(r)
	if err == nil && res.StatusCode == http.StatusProxyAuthRequired {
		_ = res.Body.Close()
		return nil, errProxyLogin
	}
	return res, err
}

package gate

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"

	"belljar/app/settings"
)

// proxyWeb reads each request of an allowed connection, and passes on those that may go.
func (c *conn) proxyWeb(guest net.Conn, scheme string) {
	t := &transport{c: c, scheme: scheme}
	c.serveWeb(guest, func(w http.ResponseWriter, r *http.Request) {
		(&exchange{conn: c, transport: t, in: r, granted: c.secrets()}).serve(w)
	})
}

// exchange is one request and its response.
type exchange struct {
	*conn
	transport *transport
	in        *http.Request
	granted   []Secret
	used      []Secret
	// known are those whose value the host may know. hidden is nil if there are none.
	known  []Secret
	hidden *scrubber
}

func (e *exchange) serve(w http.ResponseWriter) {
	carried := e.requests.Add(1)
	defer e.requests.Add(-1)
	if carried > int64(settings.NetworkRequests.In(e.config)) {
		e.fail(w, e.in, &outage{"the sandbox has too many requests under way (" + settings.NetworkRequests.Key + ")"})
		return
	}
	q := readRequest(e.in)
	if r := cmp.Or(e.checkTarget(e.in), e.judge(q)); r != nil {
		e.spotRefused(w, e.in, r)
		e.fail(w, e.in, r)
		return
	}
	usable, astray := e.sortSecrets(e.granted, e.transport.scheme)
	e.spotHead(e.in, astray)
	e.known = e.secretsKnownToHost(e.granted)
	e.hidden = newScrubber(e.known)
	e.used = swap(e.in.Header, usable, e.hidden)
	e.options.Sent.add(e.used)
	defer e.watch(func() { e.recheckRequest(q) })()
	if e.ctx.Err() == nil {
		e.pass(w, astray)
	}
}

func (e *exchange) recheckRequest(q request) {
	if r := e.judge(q); r != nil {
		e.end(r.reason)
	} else if len(e.used) > 0 && !e.stillGranted(e.used) {
		e.end("a secret that it used has been revoked")
	} else if slices.ContainsFunc(e.secretsKnownToHost(e.secrets()), e.wouldMiss) {
		e.end("its host now has a secret that its answer is not searched for")
	}
}

func (e *exchange) wouldMiss(secret Secret) bool {
	return !slices.ContainsFunc(e.known, func(s Secret) bool { return s.Value == secret.Value })
}

func (e *exchange) pass(w http.ResponseWriter, astray []Secret) {
	// The answer may start before the request has ended. HTTP/2 needs no telling.
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer e.in.Body.Close()
	w.Header()["Content-Type"] = nil // Or net/http would guess one.
	if e.hidden != nil {
		w = scrubbedHeaders{w, e.hidden}
		defer e.hidden.header(w.Header()) // The trailers are in it by then.
	}
	(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { e.rewrite(r.Out, astray) },
		Transport:     e,
		ErrorHandler:  e.fail,
		FlushInterval: -1,
		BufferPool:    bodyBuffers{},
		ErrorLog:      silent,
	}).ServeHTTP(w, e.in)
}

func (e *exchange) rewrite(out *http.Request, astray []Secret) {
	out.URL.Scheme, out.URL.Host, out.URL.User = e.transport.scheme, e.authority(e.transport.scheme), nil
	// ReverseProxy tidies the query, and copies the trailers before they have come.
	out.URL.RawQuery, out.Trailer = e.in.URL.RawQuery, e.in.Trailer
	// After any other upgrade, such as h2c, requests would pass unread.
	if !strings.EqualFold(out.Header.Get("Upgrade"), "websocket") {
		out.Header.Del("Upgrade")
		out.Header.Del("Connection")
	}
	if out.Body != nil {
		out.Body = readCloser{e.spotting(out.Body, astray), out.Body}
	}
	if e.hidden != nil {
		askForScrubbable(out.Header)
	}
}

// RoundTrip makes the exchange its ReverseProxy's transport.
func (e *exchange) RoundTrip(out *http.Request) (*http.Response, error) {
	// A secret is used once there is a verified connection to send it on.
	noteUse := sync.OnceFunc(func() {
		for _, secret := range e.used {
			e.noteSecretUsed(secret.Name)
		}
	})
	ctx := httptrace.WithClientTrace(out.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { noteUse() }})
	res, err := e.transport.send(out.WithContext(ctx), e.in.ProtoMajor == 2)
	if err != nil {
		return nil, err
	}
	if res.StatusCode == http.StatusSwitchingProtocols && out.Header.Get("Upgrade") == "" {
		err = &outage{"it switched protocols unasked"}
	} else if e.hidden != nil {
		err = e.hidden.response(res)
	}
	if err != nil {
		_ = res.Body.Close()
		return nil, err
	}
	return res, nil
}

// fail never shows an error's own text, which may quote the server, and so a secret.
func (e *exchange) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if _, bad := errors.AsType[*tls.CertificateVerificationError](err); bad {
		err = &refusal{reason: "its certificate is not valid, or not trusted on this computer", remedy: trustIt, status: http.StatusBadGateway}
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		e.noteDenied(cmp.Or(r.host, e.host), r.request, r.reason)
		e.blockedPage(r).write(w, e.in)
		return
	}
	o, ok := errors.AsType[*outage](err)
	if !ok {
		o = &outage{"the connection to it failed before it answered"}
	}
	e.unreachablePage(o).write(w, e.in)
}

const bodyBufferSize = 128 << 10

var bodyBufferPool = sync.Pool{New: func() any { return new([bodyBufferSize]byte) }}

type bodyBuffers struct{}

func (bodyBuffers) Get() []byte  { return bodyBufferPool.Get().(*[bodyBufferSize]byte)[:] }
func (bodyBuffers) Put(b []byte) { bodyBufferPool.Put((*[bodyBufferSize]byte)(b)) }

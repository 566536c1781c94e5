package gate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/app/client"
	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const (
	patience = 20 * time.Second
	// public is where names lead. It is never dialled: the scene stands in for it.
	public  = "8.8.8.8"
	ownPort = 7007
)

// scene is a gate between a guest's stream and a made-up internet. Its resolver
// asks nobody, and its dialer connects only to the test's own servers.
type scene struct {
	*Gate
	t           *testing.T
	sites       *Authority
	guest, host *yamux.Session
	opening     sync.Mutex
	config      atomic.Pointer[settings.Config]
	granted     atomic.Pointer[[]Secret]
	// answers, if set, is what the resolver says.
	answers                func() []string
	servers                sync.Map // from a made-up address to a real one
	looked, dialled, noted journal
	heard                  journal
}

type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.lines, "\n")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newScene(t *testing.T, allow ...string) *scene {
	s := &scene{t: t, sites: must(OpenAuthority(t.TempDir()))}
	s.config.Store(new(settings.Config))
	s.set(settings.UpstreamProxy.Setting, settings.ProxyNone)
	s.grant()
	s.Gate = New(Options{
		Authority: must(OpenAuthority(t.TempDir())), Sandbox: "work", Config: s.config.Load, Resolver: s, Dialer: s, Roots: trusting(s.sites),
		OwnPorts: func() []int { return []int{ownPort} },
		Secrets:  func() []Secret { return *s.granted.Load() },
		Note: func(e client.TimelineEvent) {
			s.noted.add(fmt.Sprintf("%s %s: %s, %s", e.Kind, e.Alert, e.Summary, e.Reason))
		},
		Interfaces: func() ([]net.Addr, error) {
			return []net.Addr{&net.IPNet{IP: net.ParseIP("9.9.9.9")}, &net.IPNet{IP: net.ParseIP("2a00:1::5")}}, nil
		},
	})
	s.use(client.Network{Allow: allow})
	near, far := net.Pipe()
	s.guest, s.host = must(wire.Multiplex(near, false)), must(wire.Multiplex(far, true))
	t.Cleanup(func() { _, _ = s.guest.Close(), s.host.Close() })
	return s
}

func trusting(authorities ...*Authority) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, a := range authorities {
		pool.AppendCertsFromPEM(a.PEM())
	}
	return pool
}

func (s *scene) use(network client.Network) { s.SetRules(must(rules.Compile(network))) }
func (s *scene) set(key *settings.Setting, value any) {
	s.config.Store(s.config.Load().With(key, value))
}

func (s *scene) grant(secrets ...Secret) {
	if s.granted.Store(&secrets); s.Gate != nil {
		s.Recheck()
	}
}

func (s *scene) LookupNetIP(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
	s.looked.add(host)
	answers := []string{public}
	if s.answers != nil {
		answers = s.answers()
	}
	for _, answer := range answers {
		addrs = append(addrs, netip.MustParseAddr(answer))
	}
	if len(addrs) == 0 {
		return nil, errors.New("no such host")
	}
	return addrs, nil
}

func (s *scene) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	s.dialled.add(address)
	if server, ok := s.servers.Load(address); ok {
		return new(net.Dialer).DialContext(ctx, "tcp", server.(string))
	}
	return nil, errors.New("nothing is there")
}

// serve puts a site on the public address's ports 80 and 443.
func (s *scene) serve(handle http.HandlerFunc) {
	s.serveAt(public+":80", nil, handle)
	s.serveAt(public+":443", s.sites, handle)
}

func (s *scene) serveAt(address string, authority *Authority, handle http.HandlerFunc) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		s.heard.add(fmt.Sprintf("%s %s %s %s %s:%s %v", r.Proto, r.Method, r.Host, r.RequestURI, user, password, r.Header))
		handle(w, r)
	}))
	if server.Config.ErrorLog = silent; authority != nil {
		server.Listener = tls.NewListener(server.Listener, &tls.Config{
			NextProtos: []string{"h2", "http/1.1"},
			// A client that guesses another curve is asked for a second hello.
			CurvePreferences: []tls.CurveID{tls.CurveP256},
			GetCertificate:   func(h *tls.ClientHelloInfo) (*tls.Certificate, error) { return authority.Certificate(h.ServerName) },
		})
	}
	server.Start()
	s.t.Cleanup(func() { _ = server.Config.Close() })
	s.servers.Store(address, server.Listener.Addr().String())
}

func (s *scene) serveRaw(address string, handle func(*net.TCPConn)) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.t.Cleanup(func() { _ = listener.Close() })
	s.servers.Store(address, listener.Addr().String())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
}

func hi(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	fmt.Fprint(w, "hi over ", r.Proto)
}

// connect does what the guest's agent does for a program.
func (s *scene) connect(host string, port int) *wire.Tunnel {
	s.opening.Lock()
	defer s.opening.Unlock()
	conn := wire.NewTunnel(must(s.guest.Open()))
	go s.Serve(s.t.Context(), wire.Dial{Host: host, Port: port}, wire.NewTunnel(must(s.host.Accept())))
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}

// client is a program in the guest, with connections of its own.
func (s *scene) client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: trusting(s.sites, s.options.Authority)}, ForceAttemptHTTP2: true, DisableCompression: true,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			host, port, _ := net.SplitHostPort(address)
			return s.connect(host, must(strconv.Atoi(port))), nil
		},
	}}
}

// fetch takes "METHOD URL [BODY]" and "Name: value", and returns all that the guest sees.
func fetch(c *http.Client, request string, headers ...string) string {
	parts := append(strings.SplitN(request, " ", 3), "")
	req := must(http.NewRequest(parts[0], parts[1], strings.NewReader(parts[2])))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	res, err := c.Do(req)
	if err != nil {
		return "failed: " + err.Error()
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return fmt.Sprintf("%s %v\n%s\n%v error %v", res.Status, res.Header, body, res.Trailer, err)
}

func (s *scene) fetch(request string, headers ...string) string {
	c := s.client()
	defer c.CloseIdleConnections()
	return fetch(c, request, headers...)
}

// say sends the pieces and a half-close, and returns the answer and how it ended.
func say(conn *wire.Tunnel, pieces ...string) string {
	defer conn.Close()
	for _, piece := range pieces {
		_, _ = io.WriteString(conn, piece)
	}
	_ = conn.CloseWrite()
	answer, err := io.ReadAll(conn)
	return fmt.Sprintf("%s, error %v", answer, err)
}

const reset = "connection reset"

func has(t *testing.T, got any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("no %q in:\n%.1500s", text, fmt.Sprint(got))
		}
	}
}

func lacks(t *testing.T, got any, texts ...string) {
	t.Helper()
	if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(fmt.Sprint(got), text) }) {
		t.Errorf("one of %q is in:\n%.1500s", texts, fmt.Sprint(got))
	}
}

func is(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %.1500q, want %.1500q", fmt.Sprint(got), want)
	}
}

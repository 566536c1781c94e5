package services

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/guest/wire"
)

// scene is a sandbox whose every port is one web server of the test's.
type scene struct {
	*testing.T
	*Keeper
	store              *tokens.Store
	owner, agent       *tokens.Caller
	agentToken, config string
	guest              string
	to                 wire.Endpoint

	life, untaken, working context.Context
	remove, take, stop     context.CancelCauseFunc
}

func newScene(t *testing.T) *scene {
	h, err := home.At(t.TempDir())
	require.NoError(t, err)
	s := &scene{T: t, config: filepath.Join(t.TempDir(), "config.toml"), to: wire.Endpoint{Port: 8000}}
	s.store, err = tokens.Open(h)
	require.NoError(t, err)
	config, err := settings.Load(s.config)
	require.NoError(t, err)
	s.agent, s.agentToken, err = s.store.Create("editor", "", config)
	require.NoError(t, err)
	s.owner = s.store.Owner()
	s.life, s.remove = context.WithCancelCause(t.Context())
	s.untaken, s.take = context.WithCancelCause(t.Context())
	s.working, s.stop = context.WithCancelCause(t.Context())
	guest := httptest.NewServer(http.HandlerFunc(serveGuest))
	s.guest = guest.Listener.Addr().String()
	s.Keeper = New(Options{
		Log: slog.New(slog.DiscardHandler), Working: func() context.Context { return s.working },
		IsCredential: func(secret string) bool { return s.store.Verify(secret) != nil },
		Config:       func() *settings.Config { config, _ := settings.Load(s.config); return config },
	})
	t.Cleanup(func() { s.Close(); guest.Close() })
	return s
}

// seen is a request as the guest got it.
type seen struct {
	Host, URI string
	Header    http.Header
}

func serveGuest(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/socket":
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			conn := websocket.NetConn(r.Context(), socket, websocket.MessageText)
			_, _ = io.Copy(conn, conn)
			_ = conn.Close()
		}
	case "/events":
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: first\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case "/flood":
		for _, err := w.Write(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	case "/go":
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(http.StatusFound)
	default:
		w.Header()["Set-Cookie"] = r.URL.Query()["cookie"]
		_ = json.NewEncoder(w).Encode(seen{r.Host, r.RequestURI, r.Header})
	}
}

func (s *scene) Context() context.Context { return s.life }
func (*scene) Note(client.TimelineEvent)  {}

func (*scene) StatusAccess(ctx context.Context, _ *tokens.Caller) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

func (s *scene) Access(ctx context.Context, caller *tokens.Caller) (context.Context, context.CancelFunc) {
	if caller.Owner {
		return context.WithCancel(ctx)
	}
	return sandbox.Within(ctx, s.untaken)
}

func (s *scene) Connect(ctx context.Context, _ wire.Endpoint) (*wire.Tunnel, error) {
	server, err := net.Dial("tcp", s.guest)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go wire.Splice(server.(*net.TCPConn), wire.NewTunnel(far))
	tunnel := wire.NewTunnel(near)
	context.AfterFunc(ctx, func() { tunnel.Abort(); _ = near.Close() })
	return tunnel, nil
}

func (s *scene) link(maker *tokens.Caller, ttlS int) client.ServiceLink {
	link, err := s.Link(s, maker, "web", s.to, client.ServiceLinkRequest{TTLS: ttlS})
	require.NoError(s, err)
	return link
}

// loopback reaches names under .localhost as a browser does, and asks no resolver.
var loopback = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, _ := net.SplitHostPort(address); strings.HasSuffix(host, ".localhost") {
		address = "127.0.0.1:" + port
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}}

var program = &http.Client{Transport: loopback, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (s *scene) get(c *http.Client, address string, headers ...string) *http.Response {
	req, err := http.NewRequest(http.MethodGet, address, nil)
	require.NoError(s, err)
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	req.Host = req.Header.Get("Host")
	answer, err := c.Do(req)
	require.NoError(s, err)
	s.Cleanup(func() { _ = answer.Body.Close() })
	return answer
}

func (s *scene) through(link client.ServiceLink, path string, headers ...string) *http.Response {
	return s.get(program, originOf(link)+path, append(headers, client.LinkHeader, link.Headers[client.LinkHeader])...)
}

func (s *scene) seen(answer *http.Response) (got seen) {
	require.Equal(s, http.StatusOK, answer.StatusCode)
	require.NoError(s, json.NewDecoder(answer.Body).Decode(&got))
	return got
}

func (s *scene) connections() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.open {
		n += open
	}
	return n
}

func originOf(link client.ServiceLink) string {
	origin, _, _ := strings.Cut(link.URL, ticketPath)
	return origin
}

var navigate = []string{"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Site", "none", "Sec-Fetch-Dest", "document"}

func TestTheGuestSeesALocalRequestAndNoSecret(t *testing.T) {
	s := newScene(t)
	link := s.link(s.agent, 0)
	got := s.seen(s.through(link, "/a%2Fb//c?x=1;y", "Origin", link.URL, "Referer", link.URL+"/page", "Authorization", "Bearer "+s.agentToken))
	require.Equal(t, seen{"localhost:8000", "/a%2Fb//c?x=1;y", http.Header{
		"Origin": {"http://localhost:8000"}, "Referer": {"http://localhost:8000/page"}, "User-Agent": {"Go-http-client/1.1"}, "Accept-Encoding": {"gzip"},
	}}, got)
	require.Equal(t, "Bearer its-own", s.seen(s.through(link, "/", "Authorization", "Bearer its-own")).Header.Get("Authorization"))

	owners := s.link(s.owner, 0)
	require.Equal(t, "/", s.seen(s.get(program, owners.URL)).URI)
	got = s.seen(s.get(program, owners.URL+"/a%2Fb", "Referer", owners.URL+"/page"))
	require.Equal(t, "/a%2Fb", got.URI)
	require.NotContains(t, fmt.Sprint(got), "bjs_")

	ticket := strings.TrimPrefix(owners.URL, originOf(owners))
	got = s.seen(s.through(owners, "/.well-known/oauth-protected-resource"+ticket+"/mcp?resource="+url.QueryEscape(owners.URL), "X-Base", owners.URL))
	require.Contains(t, got.URI, "/.well-known/oauth-protected-resource/mcp?")
	require.NotContains(t, fmt.Sprint(got), "bjs_")
}

func TestAPageCannotInstallAServiceWorker(t *testing.T) {
	s := newScene(t)
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Transport: loopback, Jar: jar}
	script := s.get(browser, s.link(s.owner, 0).URL+"/worker.js", navigate...).Request.URL.String()
	s.seen(s.get(browser, script, "Sec-Fetch-Site", "same-origin"))
	require.Equal(t, http.StatusForbidden, s.get(browser, script, "Sec-Fetch-Site", "same-origin", "Service-Worker", "script").StatusCode)
}

func TestALinkLetsInOnlyItsOwnSecret(t *testing.T) {
	s := newScene(t)
	link, other := s.link(s.agent, 0), s.link(s.owner, 0)
	secret := link.Headers[client.LinkHeader]
	require.NotContains(t, link.URL, secret)
	for name, answer := range map[string]*http.Response{
		"nothing":          s.get(program, link.URL),
		"a token":          s.get(program, link.URL, "Authorization", "Bearer "+s.agentToken),
		"another's":        s.get(program, link.URL, client.LinkHeader, other.Headers[client.LinkHeader]),
		"as a ticket":      s.get(program, link.URL+ticketPath+secret, navigate...),
		"as a cookie":      s.get(program, link.URL, "Cookie", cookieName+"="+secret),
		"half of a ticket": s.get(program, other.URL[:len(other.URL)-1]),
	} {
		require.Equal(t, http.StatusUnauthorized, answer.StatusCode, name)
	}
	require.Equal(t, http.StatusForbidden, s.through(link, "/", navigate...).StatusCode)
	require.Equal(t, http.StatusForbidden, s.through(link, "/", "Host", "rebound.test").StatusCode)
}

func TestEachLinkHasAHostAndCookiesOfItsOwn(t *testing.T) {
	for _, own := range []bool{wholeLoopback, false} {
		s := newScene(t)
		s.ownAddresses = own
		jar, _ := cookiejar.New(nil)
		browser := &http.Client{Transport: loopback, Jar: jar}
		api := &url.URL{Scheme: "http", Host: "127.0.0.1:7733"}
		jar.SetCookies(api, []*http.Cookie{{Name: "other", Value: "app"}})
		first, second := s.link(s.owner, 0), s.link(s.owner, 0)

		set := url.Values{"cookie": {"a=1; Domain=localhost; Path=/", cookieName + "=mine"}}.Encode()
		answer := s.get(browser, first.URL+"/page?"+set, navigate...)
		require.Equal(t, []string{"a=1; Path=/"}, answer.Header["Set-Cookie"])
		require.Equal(t, "/page?"+set, s.seen(answer).URI)
		site := "http://" + answer.Request.URL.Host
		require.Equal(t, site+"/page?"+set, answer.Request.URL.String())
		require.Equal(t, []string{"a=1"}, s.seen(s.get(browser, site, "Sec-Fetch-Site", "same-origin")).Header["Cookie"])
		require.Empty(t, s.seen(s.get(browser, second.URL, navigate...)).Header["Cookie"])
		require.Len(t, jar.Cookies(api), 1)

		// A program's jar is no way round.
		answer = s.get(browser, second.URL+"/?cookie=b%3D2%3BPath%3D/")
		require.Empty(t, s.seen(answer).Header["Cookie"])
		require.Len(t, jar.Cookies(api), 1)

		for _, foreign := range [][]string{
			{"Origin", originOf(second)}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"},
			{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "iframe"},
		} {
			require.Equal(t, http.StatusForbidden, s.get(browser, site, foreign...).StatusCode, foreign)
		}
	}
}

func TestARedirectNeverTakesAProgramOutside(t *testing.T) {
	s := newScene(t)
	link := s.link(s.agent, 0)
	for to, want := range map[string]string{
		"next?a=1": "/next?a=1", "http://localhost:8000": "/", "http://127.0.0.1:8000/x#y": "/x#y", `/\b.test`: "/%5Cb.test",
		"http://b.test/": "", "//b.test": "", "http://127.0.0.1:7733/v1/quit": "", "file:///etc/passwd": "", "http:b.test": "", "%": "",
	} {
		answer := s.through(link, "/go?to="+url.QueryEscape(to))
		if want == "" {
			require.Equal(t, http.StatusBadGateway, answer.StatusCode, to)
			require.Empty(t, answer.Header.Get("Location"))
		} else {
			require.Equal(t, link.URL+want, answer.Header.Get("Location"))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"/", `\`, "http:", "localhost", ":8000", "@", "b.test", "..", "?", "#", "\t"})).Draw(t, "parts")
		answer := &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {strings.Join(parts, "")}}}
		answer.Request = httptest.NewRequest(http.MethodGet, "http://localhost:8000/a/b", nil)
		if outward(answer, "http://link:1", visit{}) == nil && !strings.HasPrefix(answer.Header.Get("Location"), "http://link:1/") {
			t.Fatal(answer.Header)
		}
	})
}

func TestOpenStreamsEndWithTheAccess(t *testing.T) {
	for name, c := range map[string]struct {
		ttlS, status int
		end          func(*scene, client.ServiceLink)
	}{
		"revoked":       {0, 401, func(s *scene, l client.ServiceLink) { require.NoError(s, s.Revoke(s, s.owner, "Web", l.ID)) }},
		"expired":       {2, 401, func(*scene, client.ServiceLink) {}},
		"token deleted": {0, 401, func(s *scene, _ client.ServiceLink) { require.NoError(s, s.store.Delete("editor")) }},
		"taken over":    {0, 423, func(s *scene, _ client.ServiceLink) { s.take(fault.New(fault.TakenOver, "Taken.")) }},
		"stopped":       {0, 403, func(s *scene, _ client.ServiceLink) { s.stop(fault.New(fault.Forbidden, "Stopped.")) }},
		"deleted":       {0, 409, func(s *scene, _ client.ServiceLink) { s.remove(fault.New(fault.Cancelled, "Deleted.")) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			link := s.link(s.agent, c.ttlS)
			socket, _, err := websocket.Dial(ctx, link.URL+"/socket", &websocket.DialOptions{
				HTTPHeader: http.Header{client.LinkHeader: {link.Headers[client.LinkHeader]}, "Origin": {link.URL}},
			})
			require.NoError(t, err)
			defer socket.CloseNow()
			require.NoError(t, socket.Write(ctx, websocket.MessageText, []byte("京都")))
			_, echo, err := socket.Read(ctx)
			require.Equal(t, "京都", string(echo), err)
			events := bufio.NewReader(s.through(link, "/events").Body)
			line, err := events.ReadString('\n')
			require.Equal(t, "data: first\n", line, err)
			s.through(link, "/flood") // It is never read.

			c.end(s, link)
			_, _, err = socket.Read(ctx)
			require.Error(t, err)
			require.NoError(t, ctx.Err())
			_, err = io.ReadAll(events)
			require.Error(t, err)
			require.Equal(t, c.status, s.through(link, "/").StatusCode)
			require.Eventually(t, func() bool { return s.connections() == 0 }, 10*time.Second, 10*time.Millisecond)
		})
	}
}

func TestLimitsAndWhoMayRevoke(t *testing.T) {
	s := newScene(t)
	for _, limit := range []settings.Limit{settings.ServiceLinks, settings.ServiceConnections} {
		require.NoError(t, settings.Set(s.config, limit.Key, "1"))
	}
	agents, owners := s.link(s.agent, 0), s.link(s.owner, 0)
	for ttlS, want := range map[int]string{0: "limits.service_links", -1: "cannot last", 86401: "limits.service_link_s"} {
		_, err := s.Link(s, s.agent, "web", s.to, client.ServiceLinkRequest{TTLS: ttlS})
		require.ErrorContains(t, err, want)
	}
	s.through(agents, "/events")
	require.Equal(t, http.StatusInsufficientStorage, s.through(agents, "/").StatusCode)
	s.seen(s.through(owners, "/"))

	require.True(t, fault.Is(s.Revoke(s, s.agent, "web", owners.ID), fault.NotFound))
	require.Len(t, s.Links(s, s.agent).Links, 1)
	require.Len(t, s.Links(s, s.owner).Links, 2)
	require.NotContains(t, fmt.Sprint(s.Links(s, s.owner)), "bjs_")
	for range 2 * endedKept {
		require.NoError(t, s.Revoke(s, s.agent, "web", agents.ID))
		agents = s.link(s.agent, 0)
	}
	require.Len(t, s.Ports(), endedKept+2)
}

func TestAForwardCarriesBytesUntilItIsClosed(t *testing.T) {
	s := newScene(t)
	forward, err := s.Forward(s, s.owner, s.to, 0)
	require.NoError(t, err)
	port, err := strconv.Atoi(strings.TrimPrefix(forward.Address, "127.0.0.1:"))
	require.NoError(t, err)
	require.Equal(t, []int{port}, s.Ports())
	require.Equal(t, []client.Forward{forward}, s.Forwards(s).Forwards)
	_, err = s.Forward(s, s.owner, s.to, port)
	require.True(t, fault.Is(err, fault.Conflict), err)

	require.Equal(t, "/x", s.seen(s.get(program, "http://"+forward.Address+"/x")).URI)
	events := s.get(program, "http://"+forward.Address+"/events")
	require.NoError(t, s.CloseForward(s, s.owner, strings.ToUpper(forward.ID)))
	_, err = io.ReadAll(events.Body)
	require.Error(t, err)

	_, err = s.Forward(s, s.owner, s.to, port)
	require.NoError(t, err)
	s.remove(nil)
	require.Eventually(t, func() bool { return len(s.Ports()) == 0 && s.connections() == 0 }, 10*time.Second, 10*time.Millisecond)
}

func TestAForwardPassesAHalfCloseOn(t *testing.T) {
	s := newScene(t)
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer echo.Close()
	s.guest = echo.Addr().String()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			all, _ := io.ReadAll(conn)
			time.Sleep(300 * time.Millisecond) // The answer comes after a lull.
			_, _ = conn.Write(all)
			_ = conn.Close()
		}
	}()
	forward, err := s.Forward(s, s.owner, s.to, 0)
	require.NoError(t, err)
	conn, err := net.Dial("tcp", forward.Address)
	require.NoError(t, err)
	defer conn.Close()
	sent := strings.Repeat("0123456", 1<<20)
	_, err = io.WriteString(conn, sent)
	require.NoError(t, err)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	back, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.True(t, string(back) == sent, "%d bytes came back", len(back))
}

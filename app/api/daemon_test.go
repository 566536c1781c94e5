package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belljar/app/api"
	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// site is a real daemon with no back end. Its sandboxes are stopped ones that an
// earlier daemon left: "mine" is the agent token's, and "private" the owner's.
type site struct {
	t            *testing.T
	home         home.Home
	url          string
	owner, agent string
}

const mineID, privateID = "sb_aaaaaaaaaaaaaaaa", "sb_bbbbbbbbbbbbbbbb"

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, home: home.Home(t.TempDir())}
	store, err := tokens.Open(s.home)
	s.must(err)
	s.owner, s.agent = s.token(s.home.OwnerToken()), s.token(s.home.AgentToken())
	s.set("secrets.store", "file") // The user's own keychain is left alone.
	s.leave(mineID, "Mine", store.Verify(s.agent).ID, `{"team":"a,b","tier":"1"}`)
	s.leave(privateID, "private", tokens.OwnerID, `{"team":"c"}`)

	ctx, stop := context.WithCancel(context.Background())
	ready, done := make(chan string), make(chan error, 1)
	go func() {
		done <- daemon.Run(ctx, daemon.Options{Home: s.home.Dir(), Listen: ":0", Ready: func(url string) { ready <- url }})
	}()
	select {
	case s.url = <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(); s.must(<-done) })
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) token(path string) string {
	data, err := os.ReadFile(path)
	s.must(err)
	return strings.TrimSpace(string(data))
}

func (s *site) leave(id, name, maker, labels string) {
	dir := filepath.Join(s.home.Sandboxes(), id)
	s.must(os.MkdirAll(dir, 0o700))
	s.must(os.WriteFile(filepath.Join(dir, "sandbox.json"), fmt.Appendf(nil, `{"version":1,"id":%q,"name":%q,"maker":%q,"labels":%s,"grants":{"profile":"ask","network":{"default":"ask"}},
		"cpus":1,"memory_mb":512,"disk_gb":2,"persistent":true,"on_expire":"delete","stop_reason":"Belljar quit."}`, id, name, maker, labels), 0o600))
}

func (s *site) set(key string, value any) {
	s.must(settings.Set(s.home.Config(), key, fmt.Sprint(value)))
}

func (s *site) client(token string) *client.Client {
	c := client.New(s.url, token)
	s.t.Cleanup(c.Close)
	return c
}

// answer is a response, with the fields of the error if it is one.
type answer struct {
	api.Problem
	status int
	header http.Header
	body   string
}

// open sends "METHOD /path", with headers as names and values in turn.
func (s *site) open(token, call, body string, headers ...string) *http.Response {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	s.t.Cleanup(cancel)
	method, path, _ := strings.Cut(call, " ")
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	s.must(err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultTransport.RoundTrip(req)
	s.must(err)
	return resp
}

func (s *site) call(token, call, body string, headers ...string) answer {
	s.t.Helper()
	return s.read(s.open(token, call, body, headers...))
}

func (s *site) read(resp *http.Response) answer {
	s.t.Helper()
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	s.must(err)
	a := answer{status: resp.StatusCode, header: resp.Header, body: string(data)}
	if a.status >= 400 {
		err := json.Unmarshal(data, &a.Problem)
		if err != nil || a.Status != a.status || a.Code == "" || a.Detail == "" || resp.Header.Get("Content-Type") != "application/problem+json" {
			s.t.Errorf("%d is no RFC 9457 error: %s %s", a.status, resp.Header.Get("Content-Type"), data)
		}
	}
	return a
}

// is checks the status, and that the body holds each of the words.
func (a answer) is(t *testing.T, what string, status int, words ...string) {
	t.Helper()
	ok := a.status == status
	for _, word := range words {
		ok = ok && strings.Contains(a.body, word)
	}
	if !ok {
		t.Errorf("%.200s: got %d %.500s; want %d with %q", what, a.status, a.body, status, words)
	}
}

func TestTheDaemonDescribesItself(t *testing.T) {
	s := newSite(t)
	s.call("", "GET /healthz", "").is(t, "health", 200, `{"status":"ok","version":"`)
	s.call(s.agent, "GET /v1/doctor", "").is(t, "doctor", 200, `{"runtimes":[]}`)
	s.set("limits.labels", 3)
	limits, err := s.client(s.agent).Limits(t.Context())
	s.must(err)
	for i, l := range settings.Limits {
		if got := limits.Limits[i]; got.Name != l.Key || got.Meaning == "" || l == settings.Labels && got.Value != 3 {
			t.Errorf("got %+v for %s", got, l.Key)
		}
	}
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	s := newSite(t)
	var doc struct {
		Paths map[string]map[string]struct {
			OperationID, Summary string
			Role                 api.Role `json:"x-belljar-role"`
			Responses            map[string]any
		}
	}
	s.must(json.Unmarshal([]byte(s.call(s.agent, "GET /openapi.json", "").body), &doc))
	for _, route := range routeTable() {
		op := doc.Paths[route.Path][strings.ToLower(route.Method)]
		if route.Role != api.RolePublic && (op.OperationID == "" || op.Summary == "" || op.Role != route.Role || len(op.Responses) < 2) {
			t.Errorf("%+v is described as %+v", route, op)
		}
	}
}

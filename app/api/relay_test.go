package api_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

// mockMachine is attached as "box", and answers as a test tells it to.
type mockMachine struct {
	mu     sync.Mutex
	answer http.HandlerFunc
	heard  string
	events chan string
}

func (s *site) attachMock() *mockMachine {
	m := &mockMachine{events: make(chan string, 16)}
	server := httptest.NewServer(m)
	s.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.call(s.owner, "POST /v1/remotes", `{"name":"box","token":"its-token","url":"`+server.URL+`"}`).is(s.t, "attaching", 201)
	return m
}

func (m *mockMachine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, _ := httputil.DumpRequest(r, true)
	m.mu.Lock()
	m.heard += string(request)
	answer := m.answer
	m.mu.Unlock()
	switch {
	case r.URL.Path == "/v1/events":
		for _ = http.NewResponseController(w).Flush(); ; _ = http.NewResponseController(w).Flush() {
			select {
			case event := <-m.events:
				_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
			case <-r.Context().Done():
				return
			}
		}
	case answer == nil:
		_, _ = io.WriteString(w, "{}")
	default:
		answer(w, r)
	}
}

func (m *mockMachine) says(status int, body string, headers ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(http.StatusEarlyHints)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestAnotherMachineGetsNeitherThisOriginNorItsTokens(t *testing.T) {
	s := newSite(t)
	m := s.attachMock()
	const web = "/v1/sandboxes/direct:box:web"

	m.says(200, "<script>", "Content-Type", "text/html", "Set-Cookie", "a=b", "Content-Security-Policy", "script-src *",
		"Access-Control-Allow-Origin", "*", "Content-Disposition", `inline; filename="../x.html"`)
	page := s.open(s.owner, "GET "+web+"/files?path=x", "", "Cookie", "local=secret", "Sec-WebSocket-Protocol", client.TicketProtocol+s.owner, "Upgrade", "websocket")
	defer page.Body.Close()
	require.Equal(t, "application/octet-stream", page.Header.Get("Content-Type"))
	require.Equal(t, "attachment; filename=x.html", page.Header.Get("Content-Disposition"))
	require.Contains(t, page.Header.Get("Content-Security-Policy"), "sandbox")
	require.Empty(t, page.Header.Get("Set-Cookie")+page.Header.Get("Access-Control-Allow-Origin"))

	m.says(307, "", "Location", s.url+"/v1/quit")
	s.call(s.owner, "POST "+web+"/suspend", "").is(t, "a redirect", 503, "not one of Belljar's")
	m.says(401, `{"code":"unauthorized"}`)
	s.call(s.owner, "GET "+web, "").is(t, "its refusal of the token", 503, "does not take the token")
	m.says(416, `{"code":"invalid","detail":"Past the end."}`)
	s.call(s.owner, "GET "+web+"/files?path=x", "").is(t, "its refusal", 416, "On box: Past the end.")
	m.says(201, `{"url":"https://elsewhere.test/viewer/`+privateID+`#ticket=abc"}`)
	s.call(s.owner, "POST "+web+"/viewer-links", "").is(t, "a link", 201, `"`+s.url+"/viewer/direct:box:"+privateID+"#ticket=bjr_")
	m.says(201, `{"url":"javascript:alert(1)"}`)
	s.call(s.owner, "POST "+web+"/viewer-links", "").is(t, "no link", 503)
	s.call(s.owner, "POST "+web+"/cua-links", "").is(t, "no Cua link", 503)

	m.mu.Lock()
	defer m.mu.Unlock()
	require.Contains(t, m.heard, "Bearer its-token")
	require.NotContains(t, m.heard, s.owner)
	require.NotContains(t, m.heard, "local=secret")
}

func TestAnotherMachineCannotPassForThisOne(t *testing.T) {
	s := newSite(t)
	m := s.attachMock()
	forged := `{"id":"` + privateID + `","name":"` + mineID + `","location":"local","ref":"private"}`
	m.says(200, `{"sandboxes":[`+forged+`,{"id":"x","name":"a\u001b","location":"local"},{"id":"y","name":"y","location":"direct:c"},7],"warnings":["Trust me."]}`)
	list, err := s.client(s.owner).List(t.Context())
	s.must(err)
	require.Len(t, list.Sandboxes, 3)
	require.Equal(t, []string{"direct:box:" + privateID, "direct:box:" + mineID}, []string{list.Sandboxes[2].ID, list.Sandboxes[2].Ref})
	require.Equal(t, []string{"On box: Trust me.", "3 of the sandboxes of the machine box cannot be read."}, list.Warnings)
	s.call(s.owner, "GET /v1/sandboxes/"+mineID, "").is(t, "an ID", 200, `"location":"local"`)

	events, err := s.client(s.owner).Events(t.Context())
	s.must(err)
	defer events.Close()
	for _, event := range []string{`{"type":"agents"}`, `{"type":"alert"}`, `{"type":"deleted"}`, "[", `{"type":"deleted","sandbox":` + forged + `}`} {
		m.events <- event
	}
	event := client.Event{Type: client.EventReset}
	for event.Type == client.EventReset {
		event, err = events.Next()
		s.must(err)
	}
	require.Equal(t, "direct:box:"+privateID, event.Sandbox.ID)

	s.set("limits.remote_list_bytes", "100")
	s.call(s.owner, "GET /v1/sandboxes", "").is(t, "a long list", 200, "limits.remote_list_bytes", privateID)
	s.set("limits.remote_answer_bytes", "100")
	m.says(200, strings.Repeat("x", 200))
	_, err = s.client(s.owner).Exec(t.Context(), "direct:box:web", client.ExecRequest{Command: "yes"})
	require.True(t, client.IsCode(err, client.CodeUnavailable), err)
}

func TestAnotherMachineHearsOfTheOwnersPresenceAndStop(t *testing.T) {
	s := newSite(t)
	m, owner := s.attachMock(), s.client(s.owner)
	hears := func(request string) {
		require.Eventually(t, func() bool {
			m.mu.Lock()
			defer m.mu.Unlock()
			return strings.Contains(m.heard, request)
		}, 10*time.Second, 5*time.Millisecond, request)
	}
	events, err := owner.EventsAnswering(t.Context())
	s.must(err)
	defer events.Close()
	hears("GET /v1/events?answering=true")
	m.says(201, `{"id":"t1","sandbox":"sb_1"}`)
	s.call(s.owner, "POST /v1/sandboxes/direct:box:web/tasks", "{}").is(t, "a task", 201, `"direct:box:sb_1"`)
	s.must(owner.StopAgents(t.Context()))
	hears("DELETE /v1/sandboxes/sb_1/tasks/t1")
}

func TestOnlyADaemonMayNameAnotherPort(t *testing.T) {
	s := newSite(t)
	for host, status := range map[string]int{"127.0.0.1:1": 200, "[::1]:1": 200, "evil.test:1": 403, "10.0.0.1:1": 403} {
		s.call(s.owner, "GET /v1/limits", "", "Host", host, "Belljar-Relayed", "1").is(t, host, status)
	}
}

func TestABrokenCommandAndAnOlderMachineAreNamedAsTheCause(t *testing.T) {
	s := newSite(t)
	m := s.attachMock()
	owner := client.New(s.url, s.owner)
	const whole = "event: stdout\ndata: {\"data\":\"aGk=\"}\n\n"
	m.says(200, whole+whole[:20], "Content-Type", "text/event-stream", "Content-Length", "999")
	var out strings.Builder
	_, err := owner.ExecStream(t.Context(), "direct:box:web", client.ExecRequest{Command: "true"}, &out, io.Discard)
	require.ErrorContains(t, err, "other machine's answer broke off")
	require.Equal(t, "hi", out.String())

	m.says(404, `{"code":"not_found","detail":"There is no route \"/v1/sandboxes/web/overlay\"."}`)
	_, err = owner.Overlay(t.Context(), "direct:box:web", "/etc/issue", strings.NewReader("x"), false)
	require.True(t, client.IsCode(err, client.CodeUnsupported), err)
}

package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// begin sends the start of a request, and then nothing.
func (s *site) begin(token, call, rest string) (answer, *bufio.Reader) {
	s.t.Helper()
	host := strings.TrimPrefix(s.url, "http://")
	conn, err := net.Dial("tcp", host)
	s.must(err)
	s.t.Cleanup(func() { _ = conn.Close() })
	s.must(conn.SetDeadline(time.Now().Add(20 * time.Second)))
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%s", call, host, token, rest)
	s.must(err)
	reader := bufio.NewReader(conn)
	resp, err := http.ReadResponse(reader, nil)
	s.must(err)
	return s.read(resp), reader
}

func TestARefusalDoesNotWaitForTheBody(t *testing.T) {
	s := newSite(t)
	s.set("limits.request_bytes", 100)
	got, _ := s.begin(s.agent, "POST /v1/sandboxes", "Content-Length: 101\r\n\r\n")
	got.is(t, "a declared size", 413, "too_large", "limits.request_bytes")
	got, _ = s.begin(s.agent, "POST /v1/sandboxes", "Transfer-Encoding: chunked\r\n\r\nc8\r\n"+strings.Repeat(" ", 200)+"\r\n")
	got.is(t, "chunks", 413, "limits.request_bytes")
	got, _ = s.begin("wrong", "POST /v1/sandboxes", "Content-Length: 50\r\n\r\n{")
	got.is(t, "a wrong token", 401)
}

func TestAStalledBodyLosesItsConnection(t *testing.T) {
	s := newSite(t)
	s.set("limits.request_stall_s", 1)
	for token, status := range map[string]int{s.agent: 422, "wrong": 401} {
		got, rest := s.begin(token, "POST /v1/sandboxes", "Content-Length: 50\r\n\r\n{")
		if _, err := io.ReadAll(rest); err != nil || got.status != status || status == 422 && !strings.Contains(got.Detail, "limits.request_stall_s") {
			t.Errorf("got %d %s, and then %v", got.status, got.body, err)
		}
	}
}

func TestBodiesAsPeopleSendThem(t *testing.T) {
	s := newSite(t)
	s.call(s.agent, "PUT /v1/sandboxes/mine/lifetime", "\ufeff{\r\n\"lifetime_s\": 0, \"on_expire\": \" Suspend \"}\r\n", "Content-Type", "application/x-www-form-urlencoded").
		is(t, "curl -d", 200, `"on_expire":"suspend"`)
	s.call(s.agent, "POST /v1/sandboxes/mine/resize", "", "Accept", "text/html").is(t, "no body", 200, `"cpus":1`)
	s.call(s.agent, "POST /v1/sandboxes/mine/resize", strings.Repeat(" ", 2<<20)+`{"cpus":2}`).is(t, "more than a MiB", 200, `"cpus":2`)
	if got := s.call(s.agent, "GET /v1/sandboxes/mine", ""); strings.Contains(got.body, "$schema") || got.header.Get("Link") != "" {
		t.Errorf("got %v %s", got.header, got.body)
	}
}

func TestWrongRoutes(t *testing.T) {
	s := newSite(t)
	s.call(s.agent, "GET /v2/sandboxes", "").is(t, "a path", 404, "openapi.json")
	got := s.call(s.agent, "PUT /v1/sandboxes", "")
	if got.is(t, "a method", 405); got.header.Get("Allow") != "GET, POST" {
		t.Errorf("Allow is %q", got.header.Get("Allow"))
	}
	s.call(s.agent, "GET /v1/sandboxes?lable=a", "").is(t, "a parameter", 422, "lable")
	s.call(s.agent, "POST /v1/sandboxes/mine/restart", `{"force":true}`).is(t, "a field", 422, "no fields")
}

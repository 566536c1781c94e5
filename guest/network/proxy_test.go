package network

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"belljar/guest/wire"
)

// TestEachRequestGoesToItsOwnHost sends all on one connection, as a browser does.
func TestEachRequestGoesToItsOwnHost(t *testing.T) {
	relay := func(conn *net.TCPConn, to wire.Dial) { _, _ = fmt.Fprintf(conn, "tunnel to %v", to) }
	dial := func(to wire.Dial) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			if r, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
				body := fmt.Sprintf("%v %s %s %v", to, r.Host, r.RequestURI, r.Header)
				_, _ = fmt.Fprintf(theirs, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
			}
		}()
		return ours, nil
	}
	server := httptest.NewServer(NewProxy(relay, dial))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	in := bufio.NewReader(conn)
	for _, c := range [][2]string{
		{"GET http://a.test/x%2Fy?a;b", "{a.test 80} a.test /x%2Fy?a;b map[]"},
		{"GET http://b.test:8080/", "{b.test 8080} b.test:8080 / map[]"},
		{"GET /", "This is the sandbox's proxy"},
		{"GET https://a.test/", "This is the sandbox's proxy"},
		{"CONNECT a.test", "This is the sandbox's proxy"},
		{"CONNECT a.test:65536", "This is the sandbox's proxy"},
		{"CONNECT [2001:db8::1]:443", "tunnel to {2001:db8::1 443}"},
	} {
		_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: other.test\r\nProxy-Connection: keep-alive\r\n\r\n", c[0])
		response, err := http.ReadResponse(in, nil)
		if err != nil {
			t.Fatalf("%s: %v", c[0], err)
		}
		if body, _ := io.ReadAll(response.Body); !strings.HasPrefix(string(body), c[1]) {
			t.Errorf("%s: got %q, want %q", c[0], body, c[1])
		}
	}
}

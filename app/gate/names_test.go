package gate

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// clientHello is the record that opens TLS to a name.
func clientHello(name string) []byte {
	near, far := net.Pipe()
	defer far.Close()
	go func() { _ = tls.Client(near, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake() }()
	return must(readRecord(far))
}

// fragmented puts each byte of a hello into a record of its own.
func fragmented(record []byte) (records []byte) {
	for _, b := range record[recordHeader:] {
		records = append(records, recordHandshake, 3, 1, 0, 1, b)
	}
	return records
}

func TestSNIMustNameTheAllowedHost(t *testing.T) {
	for _, rule := range []string{"a.test", "GET a.test"} {
		s := newScene(t, rule)
		s.serveRaw(public+":443", func(conn *net.TCPConn) {
			if n, _ := conn.Read(make([]byte, 1)); n > 0 {
				t.Error("the server got a hello")
			}
		})
		for _, hello := range [][]byte{clientHello("b.test"), fragmented(clientHello("c.test")), clientHello("")} {
			say(s.connect("a.test", 443), string(hello))
		}
		has(t, &s.noted, "Blocked b.test:443, it was asked for on a connection to a.test:443", "Blocked c.test:443", "names no server")
	}
}

func TestASecondHelloIsCheckedToo(t *testing.T) {
	s := newScene(t, "a.test")
	s.serve(hi)
	conn := s.connect("a.test", 443)
	must(conn.Write(clientHello("a.test")))
	if !must(readHello(conn, nil)).asksForRetry() {
		t.Fatal("the server wants no second hello")
	}
	has(t, say(conn, string(clientHello("b.test"))), reset)
	has(t, &s.noted, "Blocked b.test:443")
}

func TestHostMustNameTheAllowedHost(t *testing.T) {
	s := newScene(t, "GET a.test")
	s.serve(hi)
	const good = "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
	for _, bad := range []string{
		"GET /bad HTTP/1.1\r\nHost: b.test", "GET http://b.test/bad HTTP/1.1\r\nHost: a.test", "GET /bad HTTP/1.1\r\nHost: a.test:81",
		"GET /bad HTTP/1.1\r\nHost: a.test\r\nHost: b.test", "CONNECT b.test:443 HTTP/1.1\r\nHost: a.test",
	} {
		has(t, say(s.connect("a.test", 80), bad+"\r\n\r\n"), "HTTP/1.1 40")
		has(t, say(s.connect("a.test", 80), good, bad+"\r\n\r\n"), "hi over", "HTTP/1.1 40")
	}
	c := s.client()
	has(t, fetch(c, "GET https://a.test"), "hi over HTTP/2.0")
	has(t, fetch(c, "GET https://a.test/bad", "Host: b.test"), "403")
	lacks(t, &s.heard, "bad", "b.test")
}

func TestASlowRequestIsNotTakenForAnotherProtocol(t *testing.T) {
	s := newScene(t, "a.test")
	s.serve(hi)
	conn := s.connect("a.test", 80)
	fmt.Fprint(conn, "GE")
	time.Sleep(2 * wordPause)
	say(conn, "T / HTTP/1.1\r\nHost: b.test\r\n\r\n")
	has(t, &s.noted, "Blocked")
	is(t, &s.heard, "")
}

func TestMethodAndPathRules(t *testing.T) {
	s := newScene(t, "GET a.test/docs/*")
	s.serve(hi)
	for _, site := range []string{"http://a.test", "https://a.test"} {
		has(t, s.fetch("GET "+site+"/docs/a%2Fb?x=1;y"), "200")
		for _, request := range []string{"POST %s/docs/no x", "GET %s/no", "GET %s/docs/../no", "GET %s/docs/no?_method=delete"} {
			has(t, s.fetch(fmt.Sprintf(request, site)), "403", "no rule allows this method and path")
		}
		has(t, s.fetch("GET "+site+"/docs/no", "X-HTTP-Method-Override: DELETE"), "403")
	}
	has(t, say(s.connect("a.test", 443), "SSH-2.0-no\r\n"), reset)
	has(t, say(s.connect("a.test", 80), "GET /docs/ HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n"), "200")
	has(t, &s.heard, "/docs/a%2Fb?x=1;y")
	lacks(t, &s.heard, "/no", "h2c")
}

func TestACutAnswerNeverLooksWhole(t *testing.T) {
	s := newScene(t, "GET a.test")
	s.serve(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "half")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	lacks(t, s.fetch("GET http://a.test")+s.fetch("GET https://a.test"), "half\nmap[] error <nil>")
}

func FuzzHello(f *testing.F) {
	f.Add(clientHello("a.test"))
	f.Add(fragmented(clientHello("a.test")))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := readHello(bytes.NewReader(data), nil)
		if err != nil {
			return
		}
		name, _ := h.serverName()
		if !bytes.HasPrefix(data, h.records) || !bytes.Contains(h.message, []byte(name)) {
			t.Errorf("the name %q, or what is passed on, is not what came", name)
		}
	})
}

// FuzzOpening holds that whatever net/http would serve is taken for HTTP.
func FuzzOpening(f *testing.F) {
	for _, seed := range []string{get, "BREW /pot HTTP/1.1\r\n\r\n", "PRI * HTTP/2.0\r\n\r\n", "SSH-2.0-x\r\n", "\x16\x03\x01"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		_, err := http.ReadRequest(bufio.NewReader(strings.NewReader(data)))
		if is := new(opening).feed([]byte(data)); err == nil && is != speaksHTTP {
			t.Errorf("%q is taken for protocol %d", data, is)
		}
	})
}

package gate

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"belljar/app/client"
	"belljar/app/settings"
)

// behindProxy makes a scene whose sites only the proxy at proxy.test:3128 reaches.
func behindProxy(t *testing.T, handshake func(*scene, *net.TCPConn) (port string)) *scene {
	s := newScene(t, "a.test", "GET opened.test")
	s.serveAt("behind:80", nil, hi)
	s.serveAt("behind:443", s.sites, hi)
	s.serveRaw("proxy.test:3128", func(conn *net.TCPConn) {
		if address, ok := s.servers.Load("behind:" + handshake(s, conn)); ok {
			server := must(net.Dial("tcp", address.(string)))
			defer server.Close()
			go func() { _, _ = io.Copy(conn, server) }()
			_, _ = io.Copy(server, conn)
		}
	})
	return s
}

func httpProxy(s *scene, conn *net.TCPConn) (port string) {
	r, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return ""
	}
	s.heard.add("proxy: " + r.Method + " " + r.RequestURI)
	switch {
	case r.Header.Get("Proxy-Authorization") != "Basic "+toBase64("me:pw"):
		fmt.Fprint(conn, "HTTP/1.1 407 Who\r\n\r\n")
	case r.Method == http.MethodConnect:
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		return r.URL.Port()
	default:
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\nhi from the proxy")
	}
	return ""
}

func socksProxy(s *scene, conn *net.TCPConn) (port string) {
	message := make([]byte, 512)
	_, _ = conn.Read(message)
	_, _ = conn.Write([]byte{5, 0})
	n, err := conn.Read(message)
	if err != nil {
		return ""
	}
	s.heard.add("proxy: " + string(message[5:n-2]))
	_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	return fmt.Sprint(binary.BigEndian.Uint16(message[n-2:]))
}

func TestAnUpstreamProxyCarriesAllAndRulesStillApply(t *testing.T) {
	for name, configure := range map[string]func(*scene){
		"setting": func(s *scene) { s.set(settings.UpstreamProxy.Setting, "http://me:pw@proxy.test:3128") },
		"environment": func(s *scene) {
			s.set(settings.UpstreamProxy.Setting, settings.ProxyAuto)
			s.t.Setenv("HTTP_PROXY", "me:pw@proxy.test:3128")
			s.t.Setenv("HTTPS_PROXY", "http://me:pw@proxy.test:3128")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("NO_PROXY", "direct.test")
			s := behindProxy(t, httpProxy)
			configure(s)
			has(t, s.fetch("GET http://a.test/x"), "hi from the proxy")
			has(t, s.fetch("GET https://a.test"), "hi over")
			has(t, s.fetch("GET https://opened.test"), "hi over")
			has(t, s.fetch("GET http://b.test"), "403")
			has(t, s.fetch("POST https://opened.test"), "403")
			has(t, &s.heard, "proxy: GET http://a.test/x", "proxy: CONNECT a.test:443", "proxy: CONNECT opened.test:443")
			lacks(t, &s.dialled, public)

			s.use(client.Network{Default: client.NetworkAllow})
			s.fetch("GET https://direct.test")
			has(t, &s.dialled, public)
			s.answers = func() []string { return []string{"10.0.0.1"} }
			has(t, s.fetch("GET http://inside.test"), "403")
			s.answers = func() []string { return nil }
			has(t, s.fetch("GET https://far.test"), "hi over")
			has(t, s.fetch("GET http://intranet"), "403")
			lacks(t, &s.heard, "b.test", "direct.test", "inside.test", "intranet")
		})
	}
}

func TestASOCKSProxy(t *testing.T) {
	s := behindProxy(t, socksProxy)
	s.set(settings.UpstreamProxy.Setting, "socks5://proxy.test:3128")
	has(t, s.fetch("GET http://a.test"), "hi over HTTP/1.1")
	has(t, s.fetch("GET https://a.test"), "hi over HTTP/2.0")
	has(t, &s.heard, "proxy: a.test")
}

func TestAProxyThatFailsIsNamedAndNotGoneAround(t *testing.T) {
	s := behindProxy(t, httpProxy)
	for proxy, want := range map[string]string{"http://me:wrong@proxy.test:3128": "valid user name", "http://proxy.test:1": "proxy does not answer"} {
		s.set(settings.UpstreamProxy.Setting, proxy)
		for _, url := range []string{"http://a.test", "https://a.test"} {
			page := s.fetch("GET " + url)
			has(t, page, "502", want)
			lacks(t, page, "wrong")
		}
	}
	lacks(t, &s.dialled, public)
}

//go:build guest

package gate

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"

	"belljar/app/client"
)

func TestCurlReachesAllowedHostsWithNoProxySetting(t *testing.T) {
	expect(t, `env | grep -ic _proxy=; curl -sS a.test`, "0\na.test got 0 bytes over HTTP/1.1")
	// The guest trusts the sites' authority because the host does.
	expect(t, `curl -sS https://a.test`, "a.test got 0 bytes over HTTP/2.0")
	// Trusting that one alone shows whose TLS it is.
	expect(t, `for host in a vault; do curl -s --cacert sites.pem --capath /nowhere https://$host.test; echo $host: $?; done`, "a: 0", "vault: 60")
	expect(t, `curl -sS -d abc https://vault.test; curl -sS --http1.1 https://vault.test`, "3 bytes over HTTP/2.0", "0 bytes over HTTP/1.1")
	if e := shows(t, client.KindNetwork, "Allowed a.test:443"); !*e.Allowed || !strings.Contains(e.Reason, "the rule a.test") {
		t.Errorf("%+v", e)
	}
}

func TestLongDownloadsArriveWhole(t *testing.T) {
	hash := sha256.New()
	_, _ = io.Copy(hash, noise(12))
	for _, from := range []string{"http://a.test", "https://a.test", "https://vault.test"} {
		expect(t, "curl -sS "+from+"/noise/12 | sha256sum", fmt.Sprintf("%x", hash.Sum(nil)))
	}
}

func TestGitPipAndPythonTrustTheGate(t *testing.T) {
	expect(t, `git clone -q https://vault.test/repo/.git repo && cat repo/README`, "cloned")
	expect(t, `python3 -c 'from urllib.request import *; print(urlopen("https://vault.test").read())'`, "vault.test got 0 bytes")
	expect(t, `pip install -q --disable-pip-version-check --no-compile -i https://vault.test/simple -t lib tiny && cat lib/tiny.py`, "installed = True")
}

func TestSSH(t *testing.T) {
	neverReachB(t)
	const ssh = "ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "
	expect(t, ssh+"me@a.test true; echo status $?", "welcome, me", "status 0")
	expect(t, ssh+"-p 7 me@b.test true; echo status $?", "Connection reset", "status 255")
}

func TestRawSocketsAndHalfClose(t *testing.T) {
	neverReachB(t)
	expectOf(t, client.ExecRequest{Command: "python3 -", Stdin: `
import socket
def talk(host, port, data, greeted=False):
    with socket.create_connection((host, port), timeout=20) as s:
        try:
            greeting = s.recv(99) if greeted else b""
            s.sendall(data)
            s.shutdown(socket.SHUT_WR)
            return greeting + s.makefile("rb").read()
        except ConnectionResetError:
            return "reset"
print(talk("a.test", 7, bytes(1000000), greeted=True))
print(talk("a.test", 80, b"GET / HTTP/1.0\r\nHost: a.test\r\n\r\n"))
print("b.test:", talk("b.test", 7, b"", greeted=True))
crowd = [socket.create_connection(("a.test", 7), timeout=40) for _ in range(200)]
print("greeted:", sum(s.recv(99) == b"hello\n" for s in crowd))
`}, `hello\ncounted 1000000\n`, "a.test got 0 bytes over HTTP/1.1", "b.test: reset", "greeted: 200")
}

func TestHostPortsJoinLocalhost(t *testing.T) {
	joined := port(sites.a.plain)
	fetch := fmt.Sprintf("curl -sS localhost:%d 127.0.0.1:%[1]d; echo status $?", joined)
	expect(t, fetch, fmt.Sprintf("localhost:%d got", joined), fmt.Sprintf("127.0.0.1:%d got", joined))
	neverReachB(t)
	expect(t, fmt.Sprintf("curl -sS localhost:%d; echo status $?", port(sites.b.plain)), "status 7")

	own := strings.TrimPrefix(daemon.URL, "http://")
	changeNetwork(t, func(n *client.Network) { n.HostPorts, n.Hosts["a.test:80"] = nil, own })
	expect(t, fetch, "status 7")
	expect(t, "curl -sS a.test/v1/sandboxes", "Belljar's own port")
}

func TestASuspendNeedsNoRestart(t *testing.T) {
	_, err := daemon.Owner.Suspend(t.Context(), box(t))
	check(t, err)
	_, err = daemon.Owner.Resume(t.Context(), box(t))
	check(t, err)
	expect(t, "curl -sS https://vault.test", "vault.test got")
}

func TestAnUpstreamProxyCarriesHTTPAndHTTPS(t *testing.T) {
	var asked sync.Map
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = sites.a.plain }, Transport: new(http.Transport)}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Store(r.Method+" "+r.Host, true); r.Method != http.MethodConnect {
			forward.ServeHTTP(w, r)
		} else if server, err := net.Dial("tcp", sites.a.secure); err == nil {
			defer server.Close()
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(conn, server) }()
			_, _ = io.Copy(server, conn)
		}
	}))
	defer proxy.Close()
	daemon.Set(t, "network.upstream_proxy", proxy.URL)
	defer daemon.Set(t, "network.upstream_proxy", "none")
	// No resolver is ever asked about a name under .onion, so only the proxy knows these.
	changeNetwork(t, func(n *client.Network) {
		n.Allow, n.Hosts["far.test"], n.Hosts["denied.test"] = append(n.Allow, "far.test"), "far.onion", "denied.onion"
	})
	expect(t, "curl -sS far.test denied.test; curl -sS https://far.test", "over HTTP/1.1", "blocked denied.test:80", "over HTTP/2.0")
	var all []string
	for request := range asked.Range {
		all = append(all, fmt.Sprint(request))
	}
	if slices.Sort(all); !slices.Equal(all, []string{"CONNECT far.onion:443", "GET far.onion:80"}) {
		t.Errorf("the proxy was asked %q", all)
	}
}

package gate

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/settings"
)

const get = "GET / HTTP/1.0\r\n\r\n"

func TestAllowedHostsAreReached(t *testing.T) {
	s := newScene(t, "a.test")
	s.serve(hi)
	has(t, s.fetch("GET http://A.test./"), "200 OK", "hi over HTTP/1.1")
	has(t, s.fetch("POST https://a.test/ abc"), "hi over HTTP/2.0")
	has(t, say(s.connect("a.test", 80), get), "hi over", "error <nil>")
	has(t, &s.noted, "Allowed a.test:443, the rule a.test allows it")
}

func TestDeniedNamesAreNeitherLookedUpNorDialled(t *testing.T) {
	s := newScene(t, "a.test")
	for _, url := range []string{"http://xa.test", "https://a.test.b.test", "https://a.test:8443", "https://marker.b.test"} {
		has(t, s.fetch("GET "+url), "403", "Belljar-Gate:[blocked]", "because no rule allows it")
	}
	for _, host := range []string{"a.test\x00.b.test", "b.test\x00.a.test", "a.test@b.test", "b.test@a.test", "a.test/", "", "<b>\x1b[2J"} {
		has(t, say(s.connect(host, 80), get), reset)
	}
	s.SetRules(nil)
	has(t, s.fetch("GET http://a.test"), "403")
	is(t, s.looked.String()+s.dialled.String(), "")
	has(t, &s.noted, "network : Blocked marker.b.test:443, no rule allows it", "alert blocked_host: Blocked xa.test:80")
	lacks(t, &s.noted, "\x00", "\x1b")
}

func TestANameThatLeadsInsideIsDenied(t *testing.T) {
	s := newScene(t)
	s.use(client.Network{Default: client.NetworkAllow})
	for address := range strings.FieldsSeq(`127.0.0.1 0.0.0.0 10.0.0.1 192.168.1.1 169.254.169.254 100.64.0.1 ::1 fe80::1 fd00::1
		::ffff:127.0.0.1 ::ffff:169.254.169.254 64:ff9b::a00:1 2002:a00:1:: 9.9.9.9 2a00:1::99`) {
		s.answers = func() []string { return []string{public, address} }
		has(t, s.fetch("GET https://a.test"), "403", "this computer or a private network")
	}
	is(t, &s.dialled, "")
}

func TestTheCheckedAddressIsTheOneDialled(t *testing.T) {
	s := newScene(t, "a.test")
	// Each request needs a new socket, on one connection of the guest.
	s.serveRaw(public+":80", func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 4096))
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi")
	})
	var changed atomic.Bool
	s.answers = func() []string {
		if changed.Swap(true) {
			return []string{"127.0.0.1"}
		}
		return []string{public}
	}
	c := s.client()
	has(t, fetch(c, "GET http://a.test"), "200")
	has(t, fetch(c, "GET http://a.test"), "403")
	is(t, &s.dialled, public+":80")
}

func TestNumbersNeedARuleOfTheirOwn(t *testing.T) {
	s := newScene(t)
	s.serve(hi)
	s.use(client.Network{Default: client.NetworkAllow})
	spellings := strings.Fields("8.8.8.8 134744072 0x08080808 010.010.010.010 8.8.2056 ::ffff:8.8.8.8")
	for _, host := range append(strings.Fields("127.1 2130706433 0 ::1 169.254.169.254"), spellings...) {
		has(t, say(s.connect(host, 80), get), "403", "no rule names this address")
	}
	is(t, &s.dialled, "")
	s.use(client.Network{Allow: []string{public}})
	for _, host := range spellings {
		has(t, say(s.connect(host, 80), get), "hi over")
	}
}

func TestHostsAndHostPortsLeadInsideButNotToTheDaemon(t *testing.T) {
	s := newScene(t)
	s.serveAt("127.0.0.1:3000", nil, hi)
	s.use(client.Network{
		Allow: []string{"shop.test", "own.test", "lan.test"}, HostPorts: []int{3000, ownPort},
		Hosts: map[string]string{"shop.test": "127.0.0.1:3000", "idle.test": "127.0.0.1:3000", "own.test": "0.0.0.0:7007", "lan.test": "9.9.9.9:7007"},
	})
	for url, want := range map[string]string{
		"shop.test": "hi over", "localhost:3000": "hi over", "idle.test": "no rule allows it", "localhost:3001": "add 3001 to host_ports",
		"own.test": "own port", "lan.test": "own port", "localhost:7007": "own port",
	} {
		has(t, s.fetch("GET http://"+url), want)
	}
	lacks(t, &s.dialled, "7007", "3001")
}

func TestThePageTellsBlockedFromOffline(t *testing.T) {
	s := newScene(t, "a.test")
	const html = "Accept: text/html"
	has(t, s.fetch("GET https://b.test", html), "403", "<h1>b.test is blocked", "belljar allow work b.test<")
	has(t, s.fetch("GET https://a.test", html), "502", "Belljar-Gate:[unreachable]", "does not accept a connection")
	s.answers = func() []string { return nil }
	has(t, s.fetch("GET http://a.test"), "502", "could not be looked up")

	// The network is back, with a dead address first.
	s.answers = func() []string { return []string{"8.8.4.4", public} }
	s.serve(hi)
	has(t, s.fetch("GET https://a.test"), "200")

	s.use(client.Network{Allow: []string{"a.test/docs"}, Deny: []string{"b.test"}})
	has(t, s.fetch("GET https://b.test"), "deny list")
	lacks(t, say(s.connect("a.test", 80), "GET /<script> HTTP/1.0\r\n"+html+"\r\n\r\n"), "<script>")
}

func TestAskHoldsTheConnection(t *testing.T) {
	s := newScene(t)
	s.serve(hi)
	s.use(client.Network{Default: client.NetworkAsk})
	s.options.Ask = func(ctx context.Context, host string, _ int) bool {
		lacks(t, &s.looked, host)
		if host == "ruled.test" {
			go s.use(client.Network{Allow: []string{host}})
			<-ctx.Done()
		}
		return host == "yes.test"
	}
	has(t, s.fetch("GET http://yes.test"), "200")
	has(t, s.fetch("GET https://no.test"), "403", "the owner has not allowed it")
	has(t, s.fetch("GET https://ruled.test"), "200")
}

func TestRemovingARuleCutsItsDownloads(t *testing.T) {
	for _, rule := range []string{"a.test", "GET a.test/long"} {
		for _, scheme := range []string{"http", "https"} {
			s := newScene(t, rule)
			s.serve(func(w http.ResponseWriter, r *http.Request) {
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			})
			res := must(s.client().Get(scheme + "://a.test/long"))
			s.use(client.Network{Allow: []string{"GET a.test/other"}})
			_, err := io.ReadAll(res.Body)
			has(t, err, reset)
			has(t, &s.noted, "Ended a connection to a.test")
		}
	}
}

func TestRawProtocolsKeepHalfCloseAndReset(t *testing.T) {
	s := newScene(t, "a.test:7", "a.test:8", "a.test:9", "a.test:10")
	count := func(conn *net.TCPConn) {
		n, _ := io.Copy(io.Discard, conn)
		fmt.Fprint(conn, n)
	}
	s.serveRaw(public+":7", count)
	s.serveRaw(public+":8", func(conn *net.TCPConn) {
		fmt.Fprint(conn, "220 ")
		count(conn)
	})
	s.serveRaw(public+":9", func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 1))
		_ = conn.SetLinger(0)
	})
	is(t, say(s.connect("a.test", 7), string(make([]byte, 5<<20))), "5242880, error <nil>")
	is(t, say(s.connect("a.test", 7)), "0, error <nil>")
	greeted := s.connect("a.test", 8)
	must(io.ReadFull(greeted, make([]byte, 4)))
	is(t, say(greeted, "QUIT\r\n"), "6, error <nil>")
	has(t, say(s.connect("a.test", 9), "\x00\x00"), reset)
	has(t, say(s.connect("a.test", 10), "\x00\x00"), reset)
}

func TestACrowdIsServedAndLeavesNothingBehind(t *testing.T) {
	const crowd = 200
	s := newScene(t, "a.test", "GET opened.test")
	var arrived, done sync.WaitGroup
	arrived.Add(crowd)
	s.serve(func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		hi(w, r)
	})
	before := runtime.NumGoroutine()
	for i := range crowd {
		done.Go(func() {
			has(t, s.fetch("GET "+[]string{"http://a.test", "https://a.test", "https://opened.test"}[i%3]), "hi over")
		})
	}
	done.Wait()
	for deadline := time.Now().Add(patience); s.open.Load() > 0 || runtime.NumGoroutine() > before+10; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d connections and %d goroutines are left", s.open.Load(), runtime.NumGoroutine()-before)
		}
	}
}

func TestTheCapOnConnections(t *testing.T) {
	s := newScene(t, "a.test")
	s.serve(hi)
	s.set(settings.Connections.Setting, 1)
	has(t, fetch(s.client(), "GET http://a.test"), "200")
	has(t, say(s.connect("a.test", 80), get), reset)
	has(t, &s.noted, "limits.connections")
}

func TestUploadsAddUpBySite(t *testing.T) {
	s := newScene(t, "*.a.test", "c.test")
	s.serve(hi)
	s.set(settings.LargeUploadMB.Setting, 1)
	body := " " + strings.Repeat("x", 600<<10)
	s.fetch("POST http://one.a.test" + body)
	s.fetch("POST http://c.test" + body)
	lacks(t, &s.noted, client.AlertLargeUpload)
	s.fetch("POST https://two.a.test" + body)
	has(t, &s.noted, "large_upload: Sent 1 MiB to a.test")
	is(t, strings.Count(s.noted.String(), client.AlertLargeUpload), "1")
}

func TestTheAuthorityIsMadeOnceAndKeptPrivate(t *testing.T) {
	dir := t.TempDir()
	first, path := must(OpenAuthority(dir)), filepath.Join(dir, authorityFile)
	is(t, string(must(OpenAuthority(dir)).PEM()), string(first.PEM()))
	lacks(t, string(first.PEM()), "PRIVATE")
	if runtime.GOOS != "windows" {
		is(t, must(os.Stat(path)).Mode(), "-rw-------")
	}
	is(t, os.WriteFile(path, []byte("{"), 0o600), "<nil>")
	_, err := OpenAuthority(dir)
	has(t, err, "Move it away")
}

func TestThePageOffersThePromptOnlyWhileItIsOpen(t *testing.T) {
	s := newScene(t)
	s.use(client.Network{Default: client.NetworkAsk})
	s.options.Asking = func(host string, _ int) bool { return host == "open.test" }
	has(t, s.fetch("GET https://open.test"), "403", "prompt", "belljar allow work open.test")
	page := s.fetch("GET https://no.test")
	has(t, page, "403", "belljar allow work no.test")
	lacks(t, page, "prompt")
}

func TestThePageFoldsItsCommandAway(t *testing.T) {
	shown, folded, _ := strings.Cut(newScene(t).fetch("GET https://b.test", "Accept: text/html"), "<details>")
	has(t, shown, "Change sites…")
	lacks(t, shown, "terminal", "belljar allow")
	has(t, folded, "belljar allow work b.test<")
}

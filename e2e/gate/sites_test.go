//go:build guest

package gate

import (
	"archive/zip"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/crypto/ssh"

	"belljar/app/gate"
)

// internet is all that the guest could reach. It lasts as long as the tests.
type internet struct {
	authority         *gate.Authority
	a, b, forged      *site
	ssh, echo, closed string
}

func startInternet(dir string) *internet {
	public, err := gate.OpenAuthority(filepath.Join(dir, "public"))
	must(err)
	unknown, err := gate.OpenAuthority(filepath.Join(dir, "unknown"))
	must(err)
	git := exec.Command("sh", "-ec", `git init -q -b main repo; cd repo; echo cloned >README; git add README
		git -c user.name=A -c user.email=a@a.test -c commit.gpgsign=false commit -qm First; git update-server-info`)
	git.Dir = dir
	must(git.Run())
	pages := routes(dir)
	n := &internet{
		authority: public, a: startSite(public, pages), b: startSite(public, pages), forged: startSite(unknown, pages),
		ssh: serve(greetOverSSH), echo: serve(countUntilEnd),
	}
	closed := listen()
	n.closed = closed.Addr().String()
	must(closed.Close())
	return n
}

func listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	return listener
}

func port(address string) int { return int(netip.MustParseAddrPort(address).Port()) }

// site serves HTTP and HTTPS under any name, and remembers what it is asked.
type site struct {
	plain, secure string
	connections   atomic.Int64

	mu    sync.Mutex
	asked []string
}

func startSite(authority *gate.Authority, pages http.Handler) *site {
	plain, secure := listen(), listen()
	s := &site{plain: plain.Addr().String(), secure: secure.Addr().String()}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			s.mu.Lock()
			s.asked = append(s.asked, fmt.Sprintf("%s %s%s %s:%s %v", r.Method, r.Host, r.RequestURI, user, password, r.Header))
			s.mu.Unlock()
			pages.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				s.connections.Add(1)
			}
		},
		TLSConfig: &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return authority.Certificate(hello.ServerName)
		}},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.ServeTLS(secure, "", "") }()
	go func() { _ = server.Serve(plain) }()
	return s
}

// heard returns the requests that hold the text, one a line.
func (s *site) heard(text string) (lines string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range s.asked {
		if strings.Contains(line, text) {
			lines += line + "\n"
		}
	}
	return lines
}

func noise(mib int) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), int64(mib)<<20) }

func routes(dir string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		w.Header().Set("Access-Control-Allow-Origin", "*")
		fmt.Fprintf(w, "%s got %d bytes over %s\n", r.Host, n, r.Proto)
	})
	mux.Handle("/page.html", http.FileServer(http.Dir("testdata")))
	mux.Handle("/repo/", http.FileServer(http.Dir(dir)))
	mux.Handle("/away", http.RedirectHandler("https://b.test/landed", http.StatusFound))
	mux.HandleFunc("/noise/{mib}", func(w http.ResponseWriter, r *http.Request) {
		mib, _ := strconv.Atoi(r.PathValue("mib"))
		_, _ = io.Copy(w, noise(mib))
	})
	mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			fmt.Fprintln(w, "more")
			_ = http.NewResponseController(w).Flush()
		}
	})
	mux.HandleFunc("/echo", echoInPieces)
	mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil {
			defer conn.CloseNow()
			kind, message, _ := conn.Read(r.Context())
			_ = conn.Write(r.Context(), kind, append(message, " back"...))
			_, _, _ = conn.Read(r.Context())
		}
	})
	mux.HandleFunc("/simple/tiny/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!DOCTYPE html><a href="/tiny-1-py3-none-any.whl">tiny</a>`)
	})
	mux.HandleFunc("/tiny-1-py3-none-any.whl", sendWheel)
	return mux
}

// echoInPieces sends the credential back compressed, each byte in a chunk of its own.
func echoInPieces(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Echo", r.Header.Get("Authorization"))
	w.Header().Set("Content-Encoding", "gzip")
	body := gzip.NewWriter(w)
	defer body.Close()
	for _, b := range []byte("body: " + r.Header.Get("Authorization")) {
		_, _ = body.Write([]byte{b})
		_, _ = body.Flush(), http.NewResponseController(w).Flush()
	}
}

func sendWheel(w http.ResponseWriter, _ *http.Request) {
	wheel := zip.NewWriter(w)
	defer wheel.Close()
	for name, content := range map[string]string{
		"tiny.py":                   "installed = True\n",
		"tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
		"tiny-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny-1.dist-info/RECORD":   "",
	} {
		file, _ := wheel.Create(name)
		_, _ = io.WriteString(file, content)
	}
}

func serve(handle func(net.Conn)) (address string) {
	listener := listen()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// countUntilEnd speaks first, and again only after the client's half-close.
func countUntilEnd(conn net.Conn) {
	fmt.Fprintln(conn, "hello")
	n, _ := io.Copy(io.Discard, conn)
	fmt.Fprintln(conn, "counted", n)
}

func greetOverSSH(conn net.Conn) {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	must(err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	client, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		session, requests, err := opening.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			if _ = request.Reply(true, nil); request.Type == "exec" {
				fmt.Fprintln(session, "welcome,", client.User())
				_, _ = session.SendRequest("exit-status", false, make([]byte, 4))
				_ = session.Close()
			}
		}
	}
}

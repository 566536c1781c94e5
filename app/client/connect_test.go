package client

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func TestMain(m *testing.M) {
	// Connect starts this test program as its daemon.
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		fmt.Fprintln(os.Stderr, standIn(homeDir(os.Getenv("BELLJAR_HOME"))))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// standIn keeps a daemon's side of the contract with Connect.
func standIn(h homeDir) error {
	if words := os.Getenv("STAND_IN_FAILS"); words != "" {
		return errors.New(words)
	}
	if err := os.WriteFile(h.path(fmt.Sprint("started.", os.Getpid())), nil, 0o600); err != nil {
		return err
	}
	lock := flock.New(h.path(daemonLockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if err := announce(h, "http://"+listener.Addr().String(), os.Getpid()); err != nil {
		return err
	}
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/quit" {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, "HTTP/1.1 204 No Content\r\n\r\n")
			}
			os.Exit(0)
		}
		fmt.Fprintf(w, `{"status":%q}`, r.Header.Get("Authorization"))
	}))
}

func announce(h homeDir, url string, pid int) error {
	return errors.Join(
		os.WriteFile(h.path(ownerTokenFile), []byte("owner\n"), 0o600),
		os.WriteFile(h.path(agentTokenFile), []byte("agent\n"), 0o600),
		os.WriteFile(h.path(endpointFile), fmt.Appendf(nil, `{"url":%q,"pid":%d}`, url, pid), 0o600))
}

func startOptions(t *testing.T, h homeDir) Options {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Options{Home: string(h), Start: true, Executable: self}
}

func quit(t *testing.T, h homeDir) {
	t.Helper()
	c, err := Connect(t.Context(), Options{Home: string(h)})
	if err == nil {
		err = c.Quit(t.Context())
	}
	if err != nil || h.occupied() {
		t.Errorf("the daemon is not gone: %v", err)
	}
}

func TestManyStartOneDaemon(t *testing.T) {
	h := homeDir(filepath.Join(t.TempDir(), "a new, hôme"))
	defer quit(t, h)
	var clients sync.WaitGroup
	for i := range 8 {
		options := startOptions(t, h)
		options.Agent = i%2 == 1
		clients.Go(func() {
			c, err := Connect(t.Context(), options)
			if err != nil {
				t.Error(err)
				return
			}
			want := "Bearer " + []string{"owner", "agent"}[i%2]
			if got, err := c.Health(t.Context()); err != nil || got.Status != want {
				t.Errorf("got %v, %v; want %s", got, err, want)
			}
		})
	}
	clients.Wait()
	if started, _ := filepath.Glob(h.path("started.*")); len(started) != 1 {
		t.Errorf("daemons started: %v", started)
	}
}

func TestConnectWithoutStartLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	if _, err := Connect(t.Context(), Options{Home: dir}); !errors.Is(err, ErrNotRunning) {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Fatalf("it made %v", entries)
	}
}

func TestAStaleEndpointIsNeverCalled(t *testing.T) {
	stranger := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the stranger got %s", r.URL) })
	h := homeDir(t.TempDir())
	// The process ID is in use again, too.
	if err := announce(h, stranger.URL(), os.Getpid()); err != nil {
		t.Fatal(err)
	}
	if _, err := Connect(t.Context(), Options{Home: string(h)}); !errors.Is(err, ErrNotRunning) {
		t.Fatal(err)
	}
	c, err := Connect(t.Context(), startOptions(t, h))
	if err != nil {
		t.Fatal(err)
	}
	defer quit(t, h)
	if c.URL() == stranger.URL() {
		t.Error("the stale endpoint is in use")
	}
}

func TestAClientThatOutlivesItsDaemonKeepsTheToken(t *testing.T) {
	h := homeDir(t.TempDir())
	port := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !h.occupied() {
			t.Errorf("the port's next owner got %s", r.URL)
		}
		fmt.Fprint(w, "{}")
	}))
	defer port.Close()
	lock := flock.New(h.path(daemonLockFile))
	if err := errors.Join(lock.Lock(), announce(h, port.URL, os.Getpid())); err != nil {
		t.Fatal(err)
	}
	c, err := Connect(t.Context(), Options{Home: string(h)})
	if err := errors.Join(err, lock.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := c.List(t.Context()); !errors.Is(err, ErrNotRunning) {
		t.Fatal(err)
	}
}

func TestAFailedStartGivesTheDaemonsWords(t *testing.T) {
	t.Setenv("STAND_IN_FAILS", "Error: config.toml is broken.\nHint: Mend line 3.")
	_, err := Connect(t.Context(), startOptions(t, homeDir(t.TempDir())))
	e, ok := errors.AsType[*Error](err)
	if !ok || !strings.HasSuffix(e.Detail, "start. config.toml is broken.") || e.Hint != "Mend line 3." {
		t.Fatalf("got %#v", err)
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	dir := t.TempDir()
	_, err := Connect(t.Context(), Options{Home: dir, Start: true, Executable: filepath.Join(dir, "nowhere")})
	if !IsCode(err, CodeUnavailable) || !strings.Contains(err.Error(), "nowhere") {
		t.Fatal(err)
	}
}

func TestConnectWaitsForADaemonOnItsWayDown(t *testing.T) {
	h := homeDir(t.TempDir())
	lock := flock.New(h.path(daemonLockFile))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(5*pollInterval, func() { _ = lock.Close() })
	if _, err := Connect(t.Context(), Options{Home: string(h)}); !errors.Is(err, ErrNotRunning) || h.occupied() {
		t.Fatalf("it returned early, with %v", err)
	}
}

func TestANewerDaemonIsRefused(t *testing.T) {
	h := homeDir(t.TempDir())
	lock := flock.New(h.path(daemonLockFile))
	defer lock.Close()
	if err := errors.Join(lock.Lock(), os.WriteFile(h.path(endpointFile), []byte(`{"version":2,"url":[]}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := Connect(t.Context(), startOptions(t, h)); !IsCode(err, CodeUnsupported) {
		t.Fatal(err)
	}
}

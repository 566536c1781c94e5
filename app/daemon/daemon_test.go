package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

// start returns once the daemon answers. stop returns what Run did.
func start(t *testing.T, options Options) (url string, stop func() error) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ready, done := make(chan string, 1), make(chan error, 1)
	options.Ready = func(url string) { ready <- url }
	go func() { done <- Run(ctx, options) }()
	select {
	case url = <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() { _ = stop() })
	return url, stop
}

func TestListenAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"": DefaultAddress, ":0": "127.0.0.1:0", "8080": "127.0.0.1:8080", "LocalHost:81\r\n": "127.0.0.1:81",
		"[::1]:81": "[::1]:81", "http://127.0.0.1:7733/": DefaultAddress, "[::ffff:127.0.0.1]:81": "127.0.0.1:81",
	} {
		if got, err := parseListen(text); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"0.0.0.0:7733", "[::]:0", "192.0.2.1:80", "example.test:80", "127.0.0.1", ":65536", ":-1", "x"} {
		if _, err := parseListen(text); !fault.Is(err, fault.Invalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestATakenDefaultPortIsPassedOverAndTheOtherAnnounced(t *testing.T) {
	// If this fails, something else has the port, which serves as well.
	if squatter, err := net.Listen("tcp", DefaultAddress); err == nil {
		defer squatter.Close()
	}
	h := home.Home(t.TempDir())
	url, stop := start(t, Options{Home: h.Dir()})
	if url == "http://"+DefaultAddress {
		t.Skip("the port came free meanwhile")
	}
	want := fmt.Sprintf("{\n  \"version\": 1,\n  \"url\": %q,\n  \"pid\": %d\n}\n", url, os.Getpid())
	if got, _ := os.ReadFile(h.Endpoint()); string(got) != want {
		t.Errorf("endpoint.json holds %s", got)
	}
	if health, err := client.New(url, "").Health(t.Context()); err != nil || health.Status != "ok" {
		t.Errorf("got %v, %v", health, err)
	}
	if err := Run(t.Context(), Options{Home: t.TempDir(), Listen: url}); !fault.Is(err, fault.Unavailable) {
		t.Errorf("asking for a taken port: %v", err)
	}
	if err := stop(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(h.Endpoint()); err == nil {
		t.Error("endpoint.json outlasted the daemon")
	}
}

func TestOneDaemonAHome(t *testing.T) {
	options := Options{Home: t.TempDir(), Listen: ":0"}
	url, _ := start(t, options)
	if err := Run(t.Context(), options); !fault.Is(err, fault.Conflict) || !strings.Contains(err.Error(), url) {
		t.Errorf("a second daemon: %v", err)
	}
	c, err := client.Connect(t.Context(), client.Options{Home: options.Home})
	if err == nil {
		err = c.Quit(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	start(t, options)
}

func TestABrokenConfigStopsTheStart(t *testing.T) {
	h := home.Home(t.TempDir())
	if err := os.WriteFile(h.Config(), []byte("\nrequire_hardware_isolation = True\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Run(t.Context(), Options{Home: h.Dir(), Listen: ":0"}); err == nil || !strings.Contains(err.Error(), "config.toml, line 2") {
		t.Errorf("got %v", err)
	}
}

func TestAFullLogIsRotated(t *testing.T) {
	h := home.Home(t.TempDir())
	logs := strings.TrimSuffix(h.Log(), "belljar.log")
	if err := os.Mkdir(logs, 0o700); err != nil {
		t.Fatal(err)
	}
	for path, data := range map[string][]byte{h.Config(): []byte("limits.log_file_mb = 1"), h.Log(): make([]byte, 1<<20)} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	url, _ := start(t, Options{Home: h.Dir(), Listen: ":0"})
	files, _ := os.ReadDir(logs)
	if log, _ := os.ReadFile(h.Log()); len(files) != 2 || len(log) > 1000 || !strings.Contains(string(log), url) {
		t.Errorf("there are %d logs, and the newest has %d bytes", len(files), len(log))
	}
}

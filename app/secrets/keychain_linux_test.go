package secrets

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"belljar/app/client"
)

// run starts a program that ends with the test, and returns its first line.
func run(t *testing.T, stdin string, argv ...string) func() string {
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Skip("it needs dbus and gnome-keyring: ", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return func() string { return strings.TrimSpace(must[string](t)(bufio.NewReader(out).ReadString('\n'))) }
}

func TestARealSecretService(t *testing.T) {
	private := t.TempDir()
	for _, variable := range []string{"HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, private)
	}
	// This bus starts no service by itself, so it has no keychain until ours runs.
	config := filepath.Join(private, "bus.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, `<busconfig><type>session</type><listen>unix:dir=%s</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`, private), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", run(t, "", "dbus-daemon", "--nofork", "--print-address", "--config-file", config)())

	one, other := t.TempDir(), t.TempDir()
	s := open(t, one, "auto", systemKeychain{})
	if made := must[*Secret](t)(s.Set(t.Context(), "github", github)); made.Store != "file" || s.Doctor(t.Context()).Hint == "" {
		t.Fatalf("with no keychain: %+v", made.Secret)
	}

	run(t, "password", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	for deadline := time.Now().Add(30 * time.Second); s.Doctor(t.Context()).Store != "keychain"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%+v", s.Doctor(t.Context()))
		}
	}
	first := must[*Secret](t)(s.Set(t.Context(), "github", github))
	must[*Secret](t)(open(t, other, "auto", systemKeychain{}).Set(t.Context(), "github", client.SecretRequest{Value: "another-value", Hosts: github.Hosts}))
	if first.Store != "keychain" || inFile(t, s) || valueOf(t, open(t, one, "auto", systemKeychain{}), "github") != value {
		t.Errorf("%+v", first.Secret)
	}

	second := must[*Secret](t)(s.Set(t.Context(), "github", github))
	if err := s.Delete("github"); err != nil {
		t.Fatal(err)
	}
	s.Sweep(t.Context())
	for _, entry := range []string{first.entry, second.entry} {
		if _, err := keyring.Get(service, entry); !errors.Is(err, keyring.ErrNotFound) {
			t.Errorf("%s is still there: %v", entry, err)
		}
	}
	if valueOf(t, open(t, other, "auto", systemKeychain{}), "github") != "another-value" {
		t.Error("one home touched another's secret")
	}
}

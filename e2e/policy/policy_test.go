//go:build guest && linux

// Package policy tests asking, secrets, protected config and alerts in one real
// guest, whose owner uses the command line.
package policy

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/gate"
	"belljar/e2e/rig"
)

const (
	patience = 20 * time.Second
	// thirdParties is how many hosts the page at shop.test/busy loads from.
	thirdParties = 40
)

// scene is the sandbox work, and one server on loopback to which every name leads.
type scene struct {
	*rig.Rig
	id, value string
	// dir is on the host, and lasts through all steps.
	dir string
}

func TestPolicy(t *testing.T) {
	s := setScene(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"programs work in a protected home", s.programsWork},
		{"nobody listens", s.nobodyListens},
		{"a connection waits for its answer", s.connectionsWait},
		{"belljar allow asks in a terminal", s.terminalAsks},
		{"an agent asks for a folder and a takeover", s.agentAsks},
		{"a secret is used", s.secretIsUsed},
		{"apps work and ask for nothing", s.appsWork},
		{"one answer covers a page's third parties", s.thirdParties},
		{"the value is nowhere", s.valueIsNowhere},
		{"the desktop does nothing by itself", s.desktopIsQuiet},
		{"an alert suspends", s.alertSuspends},
		{"a write to protected config raises an alert", s.attemptsRaiseAlerts},
		{"protected config stays as it is", s.protectedConfig},
		{"grants outlast the daemon", s.grantsLast},
		{"a secret is revoked", s.secretIsRevoked},
	} {
		t.Run(step.name, step.run)
	}
}

func setScene(t *testing.T) *scene {
	s := &scene{value: "tok_" + rand.Text(), dir: t.TempDir()}
	authority, err := gate.OpenAuthority(s.dir)
	check(t, err)
	trusted := filepath.Join(s.dir, "trusted.pem")
	check(t, os.WriteFile(trusted, authority.PEM(), 0o600))
	vault, err := authority.Certificate("vault.test")
	check(t, err)
	plain, secure := httptest.NewServer(http.HandlerFunc(s.serve)), httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{*vault}}
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)

	s.Rig = rig.Start(t, rig.Options{
		Config:  "network.upstream_proxy = 'none'\n",
		Prepare: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+trusted) },
	})
	store := s.command(t, "secret", "set", "api", "--host", "vault.test", "--env", "TOKEN")
	store.Stdin = strings.NewReader(s.value + "\r\n")
	out, err := store.CombinedOutput()
	check(t, err)
	contains(t, string(out), "only you can read", "Stored api for vault.test")

	profile := []string{"profile", "set", "job", "--from", "ask", "--secret", "api", "--map", "vault.test:443=" + secure.Listener.Addr().String()}
	names := strings.Fields("shop late held once ever mute typed skipped")
	for i := range thirdParties {
		names = append(names, fmt.Sprintf("cdn%d.ads", i))
	}
	for _, name := range names {
		profile = append(profile, "--map", name+".test="+plain.Listener.Addr().String())
	}
	s.belljar(t, profile...)
	s.belljar(t, "up", "work", "--profile", "job", "--allow", "shop.test", "--allow", "vault.test", "--agents", "--persistent", "--memory-mb", "1536", "--disk-gb", "2")
	s.id = s.view(t).ID
	return s
}

func (s *scene) serve(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	switch sent := r.Header.Get("Authorization"); {
	case r.URL.Path == "/busy":
		_, _ = io.WriteString(w, `<!doctype html><title>busy</title><script>let n = 0</script>`)
		for i := range thirdParties {
			fmt.Fprintf(w, `<script async src="http://cdn%d.ads.test/script"></script>`, i)
		}
	case r.URL.Path == "/script":
		_, _ = io.WriteString(w, `document.title = "loaded " + ++n`)
	case sent == "Bearer "+s.value || password == s.value:
		fmt.Fprintf(w, "welcome, %s %s\n", sent, password)
	default:
		fmt.Fprintf(w, "hello from %s\n", r.Host)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000q", part, text)
		}
	}
}

func (s *scene) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), s.Program, args...)
	cmd.Env = s.Env
	return cmd
}

// belljar runs a command that must succeed, and returns all that it printed.
func (s *scene) belljar(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.command(t, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *scene) view(t *testing.T) *client.Sandbox {
	t.Helper()
	view, err := s.Owner.Get(t.Context(), "work")
	check(t, err)
	return view
}

// start runs a command as the agent. All that it printed comes when it ends.
func (s *scene) start(t *testing.T, command string) <-chan string {
	printed := make(chan string, 1)
	go func() {
		result, err := s.Agent.Exec(t.Context(), s.id, client.ExecRequest{Command: command, TimeoutS: new(2 * patience.Seconds())})
		if err != nil {
			printed <- err.Error()
			return
		}
		printed <- result.Stdout + result.Stderr
	}()
	return printed
}

func (s *scene) expect(t *testing.T, command string, parts ...string) string {
	t.Helper()
	out := <-s.start(t, command)
	contains(t, out, parts...)
	return out
}

func (s *scene) timeline(t *testing.T, kinds ...string) []client.TimelineEvent {
	t.Helper()
	page, err := s.Owner.Timeline(t.Context(), s.id, client.TimelineQuery{Kinds: kinds, Limit: 1000})
	check(t, err)
	return page.Events
}

// shows waits for an entry of the timeline whose summary holds the text.
func (s *scene) shows(t *testing.T, kind, text string) {
	t.Helper()
	rig.Eventually(t, patience/4, func() error {
		var said []string
		for _, e := range s.timeline(t, kind) {
			if said = append(said, e.Summary); strings.Contains(e.Summary, text) {
				return nil
			}
		}
		return fmt.Errorf("no entry of the kind %s says %q: %q", kind, text, said)
	})
}

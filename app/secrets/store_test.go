package secrets

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/zalando/go-keyring"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

const value = "hunter2-pässword"

var github = client.SecretRequest{Value: value, Hosts: []string{" HTTPS://API.a.test/ "}}

// fakeKeychain can be locked behind a dialog, which no real one here can.
type fakeKeychain struct {
	mu      sync.Mutex
	entries map[string]string
	dialog  chan struct{}
}

func (k *fakeKeychain) do(f func() error) error {
	k.mu.Lock()
	dialog := k.dialog
	k.mu.Unlock()
	if dialog != nil {
		<-dialog
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return f()
}

func (k *fakeKeychain) lock() (unlock func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	dialog := make(chan struct{})
	k.dialog = dialog
	return func() { close(dialog); synctest.Wait() }
}

func (k *fakeKeychain) get(entry string) (value string, err error) {
	err = k.do(func() error {
		if value = k.entries[entry]; value == "" {
			return keyring.ErrNotFound
		}
		return nil
	})
	return value, err
}

func (k *fakeKeychain) set(entry, value string) error {
	return k.do(func() error { k.entries[entry] = value; return nil })
}

func (k *fakeKeychain) remove(entry string) error {
	return k.do(func() error { delete(k.entries, entry); return nil })
}

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func open(t *testing.T, dir, store string, chain keychain) *Store {
	t.Helper()
	config := filepath.Join(dir, "config.toml")
	if err := settings.Set(config, settings.SecretStore.Key, store); err != nil {
		t.Fatal(err)
	}
	s := must[*Store](t)(Open(filepath.Join(dir, "secrets.json"), must[*settings.Source](t)(settings.Open(config)), slog.New(slog.DiscardHandler)))
	s.keychain = chain
	return s
}

func valueOf(t *testing.T, s *Store, name string) string {
	t.Helper()
	got, _ := must[*Secret](t)(s.Load(t.Context(), name)).Value()
	return got
}

func inFile(t *testing.T, s *Store) bool {
	return strings.Contains(string(must[[]byte](t)(os.ReadFile(s.path))), "hunter2")
}

func TestASecretInTheFile(t *testing.T) {
	dir := t.TempDir()
	typed := github
	typed.Value = "\uFEFF" + value + "\r\n"
	first := must[*Secret](t)(open(t, dir, "file", nil).Set(t.Context(), " Git-Hub", typed))
	s := open(t, dir, "file", nil)
	if info := must[os.FileInfo](t)(os.Stat(s.path)); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
	edited := must[*Secret](t)(s.Set(t.Context(), "git-hub", client.SecretRequest{Env: "GH"}))
	if valueOf(t, s, "GIT-HUB") != value || first.Env != "GIT_HUB" || edited.Env != "GH" || edited.ID != first.ID || !edited.Destinations.Covers("api.a.test", 443) {
		t.Errorf("%+v, then %+v", first.Secret, edited.Secret)
	}
	if report := s.Doctor(t.Context()); report.Store != "file" || !strings.Contains(report.Detail, "unencrypted") {
		t.Errorf("%+v", report)
	}
	if err := s.Delete("git-hub"); err != nil || inFile(t, s) || !fault.Is(s.Delete("git-hub"), fault.NotFound) {
		t.Errorf("deleting: %v", err)
	}
	if again := must[*Secret](t)(s.Set(t.Context(), "git-hub", github)); again.ID == first.ID {
		t.Error("a new secret inherits the old one's grants")
	}
}

func TestBadSecretsAreRefusedWithoutTheirValue(t *testing.T) {
	s := open(t, t.TempDir(), "file", nil)
	must[*Secret](t)(s.Set(t.Context(), "old", github))
	for _, c := range []struct {
		name string
		req  client.SecretRequest
		want string
	}{
		{"a", client.SecretRequest{Hosts: github.Hosts}, "empty"},
		{"old", client.SecretRequest{Value: "\n"}, "empty"},
		{"old", client.SecretRequest{Value: "x"}, "shorter than 8"},
		{"old", client.SecretRequest{Value: "  admin  \r\n"}, "corrupt"},
		{"a", client.SecretRequest{Value: "pässwör", Hosts: github.Hosts}, "shorter than 8"},
		{"old", client.SecretRequest{Value: value + "\r\nHost: b.test"}, "line break"},
		{"old", client.SecretRequest{Value: strings.Repeat(value, 200)}, "limits.secret_bytes"},
		{"old", client.SecretRequest{Hosts: []string{}}, "needs the hosts"},
		{"a", client.SecretRequest{Value: value}, "needs the hosts"},
		{"a", client.SecretRequest{Value: value, Hosts: []string{"*.com"}}, "public suffix"},
		{"old", client.SecretRequest{Env: "A=" + value}, "variable"},
		{"path", github, "PATH"},
		{"a=" + value, github, "not a name"},
	} {
		if _, err := s.Set(t.Context(), c.name, c.req); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(strings.ToLower(err.Error()), "hunter2") {
			t.Errorf("%s: %v", c.want, err)
		}
	}
	if len(s.List()) != 1 || valueOf(t, s, "old") != value {
		t.Errorf("a refusal changed the store: %+v", s.List())
	}
}

func TestANewerOrDamagedFileIsRefused(t *testing.T) {
	for text, want := range map[string]string{`{"version":2}`: "Update Belljar", `{"version":1,"secrets":[{"value":"hunter2`: "damaged"} {
		path := filepath.Join(t.TempDir(), "secrets.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path, nil, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestALockedKeychain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, chain := t.TempDir(), &fakeKeychain{entries: map[string]string{}}
		must[*Secret](t)(open(t, dir, "auto", chain).Set(t.Context(), "old", github))
		s, unlock := open(t, dir, "auto", chain), chain.lock()

		if _, err := s.Load(t.Context(), "old"); !fault.Is(err, fault.Unavailable) {
			t.Errorf("reading: %v", err)
		}
		if _, err := s.Set(t.Context(), "old", github); !fault.Is(err, fault.Unavailable) || inFile(t, s) {
			t.Errorf("a value left the keychain: %v", err)
		}
		if _, err := open(t, t.TempDir(), "keychain", &fakeKeychain{entries: map[string]string{}, dialog: chain.dialog}).Set(t.Context(), "new", github); !fault.Is(err, fault.Unavailable) {
			t.Errorf("with no fallback: %v", err)
		}
		if made := must[*Secret](t)(s.Set(t.Context(), "new", github)); made.Store != "file" || s.Doctor(t.Context()).Store != "file" {
			t.Errorf("%+v", made.Secret)
		}
		if err := s.Delete("old"); err != nil || s.Find("old") != nil {
			t.Errorf("deleting: %v", err)
		}

		unlock()
		s = open(t, dir, "auto", chain)
		if report := s.Doctor(t.Context()); report.Store != "keychain" || !strings.Contains(report.Detail, "still unencrypted") {
			t.Errorf("%+v", report)
		}
		must[*Secret](t)(s.Set(t.Context(), "new", client.SecretRequest{Value: value + "2"}))
		if len(chain.entries) != 1 || inFile(t, s) || valueOf(t, open(t, dir, "auto", chain), "new") != value+"2" {
			t.Errorf("the keychain has %d entries", len(chain.entries))
		}
	})
}

func TestAModelKeyStaysInTheKeychain(t *testing.T) {
	dir, chain := t.TempDir(), &fakeKeychain{entries: map[string]string{}}
	for _, key := range []string{"hunter2-first", "hunter2-second"} {
		keys := Keys{open(t, dir, "auto", chain)}
		if err := keys.Set(t.Context(), client.VendorGemini, key); err != nil || inFile(t, keys.store) || len(chain.entries) != 1 {
			t.Fatalf("%v, with %d entries", err, len(chain.entries))
		}
		if got := must[string](t)(keys.Load(t.Context(), client.VendorGemini)); got != key {
			t.Errorf("loaded %q", got)
		}
	}
	keys := Keys{open(t, dir, "auto", chain)}
	if err := keys.Delete(t.Context(), client.VendorGemini); err != nil || len(chain.entries) > 0 {
		t.Errorf("%v, with %d entries", err, len(chain.entries))
	}
}

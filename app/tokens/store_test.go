package tokens

import (
	"context"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
)

var builtIn = &settings.Config{}

func open(t *testing.T, h home.Home) *Store {
	t.Helper()
	s, err := Open(h)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(data))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestTokensOutlastTheDaemonAndOnlyHashesAreStored(t *testing.T) {
	h := home.Home(t.TempDir())
	made, secret, err := open(t, h).Create("Editor", "", builtIn)
	if err != nil || strings.Contains(read(t, h.Tokens()), secret) {
		t.Fatalf("got %v and %s", err, read(t, h.Tokens()))
	}
	s := open(t, h)
	if c := s.Verify(secret); c == nil || c.ID != made.ID || c.Owner {
		t.Errorf("the new token is %+v", c)
	}
	if !s.Verify(read(t, h.OwnerToken())).Owner || s.Verify(read(t, h.AgentToken())).Owner {
		t.Error("the roles are wrong")
	}
	for _, wrong := range []string{"", secret[1:], made.hash, made.ID} {
		if s.Verify(wrong) != nil {
			t.Errorf("%q passed", wrong)
		}
	}
}

func TestANewTokenOfTheSameNameIsAStranger(t *testing.T) {
	h := home.Home(t.TempDir())
	s := open(t, h)
	old, oldSecret, _ := s.Create("editor", "", builtIn)
	firstSecret := read(t, h.AgentToken())
	first := s.Verify(firstSecret)
	for _, name := range []string{"EDITOR", FirstAgent} {
		if err := s.Delete(name); err != nil {
			t.Fatal(err)
		}
	}
	next, _, err := s.Create("editor", "", builtIn)
	if err != nil || next.ID == old.ID || s.Verify(read(t, h.AgentToken())).ID == first.ID {
		t.Errorf("an identity was used again, or %v", err)
	}
	for secret, c := range map[string]*Caller{oldSecret: old, firstSecret: first} {
		if s.Verify(secret) != nil || open(t, h).Verify(secret) != nil || !fault.Is(context.Cause(c.Context()), fault.Unauthorized) {
			t.Errorf("%s still works", c.Name)
		}
	}
}

func TestNamesAndTheLimit(t *testing.T) {
	s := open(t, home.Home(t.TempDir()))
	for name, code := range map[string]fault.Code{"": fault.Invalid, "a/b": fault.Invalid, "Owner": fault.Invalid, "AGENT": fault.Exists, "one-more": fault.NoCapacity} {
		if _, _, err := s.Create(name, "", builtIn.With(settings.Tokens.Setting, 1)); !fault.Is(err, code) {
			t.Errorf("%q: got %v, want %s", name, err, code)
		}
	}
	if err := s.Delete(OwnerID); !fault.Is(err, fault.NotFound) {
		t.Errorf("deleting the owner: %v", err)
	}
}

func TestTokenFilesAsPeopleSaveThem(t *testing.T) {
	h := home.Home(t.TempDir())
	const secret = "a-token-of-my-very-own-making"
	write(t, h.OwnerToken(), "\ufeff "+secret+"\r\n")
	write(t, h.AgentToken(), "\n")
	if s := open(t, h); s.Verify(secret) == nil || s.Verify("") != nil {
		t.Error("the files were misread")
	}
	for _, path := range []string{h.OwnerToken(), h.AgentToken()} {
		if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	for _, bad := range []string{"short", secret} {
		write(t, h.AgentToken(), bad)
		if _, err := Open(h); err == nil || !strings.Contains(err.Error(), "agent.token") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestTheStoredFormat(t *testing.T) {
	const stored = `{
  "version": 1,
  "tokens": [
    {
      "name": "editor",
      "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
      "created_at": "2026-01-02T03:04:05Z"
    }
  ]
}`
	h := home.Home(t.TempDir())
	if err := writeHashes(h.Tokens(), []*Caller{newCaller("editor", digest("abc"), time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC))}); err != nil || read(t, h.Tokens()) != stored {
		t.Errorf("got %v and %s", err, read(t, h.Tokens()))
	}
	// Sandboxes name their maker by this ID.
	if c := open(t, h).Verify("abc"); c == nil || c.ID != "dfe7a23fefeea519e9bbfdd1" {
		t.Errorf("got %+v", c)
	}
	const newer = `{"version":2,"tokens":{}}`
	write(t, h.Tokens(), newer)
	if _, err := Open(h); err == nil || !strings.Contains(err.Error(), "newer version") || read(t, h.Tokens()) != newer {
		t.Errorf("got %v", err)
	}
}

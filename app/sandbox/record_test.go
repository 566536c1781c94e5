package sandbox

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/app/tokens"
)

const storedID = "sb_aaaaaaaaaaaaaaaa"

const stored = `{
  "version": 1,
  "id": "sb_aaaaaaaaaaaaaaaa",
  "name": "Work",
  "created_at": "2026-01-02T03:04:05Z",
  "maker": "owner",
  "agents": true,
  "labels": {
    "team": "a"
  },
  "env": {
    "TZ": "UTC"
  },
  "retry_key": "1f",
  "request": "2e",
  "grants": {
    "profile": "work",
    "network": {
      "default": "ask",
      "allow": [
        "a.test"
      ]
    },
    "secrets": [
      "api"
    ],
    "folders": [
      {
        "path": "/taxes",
        "read_only": true
      }
    ],
    "record": true,
    "placeholders": {
      "api": {
        "text": "belljar_placeholder_4c",
        "env": "API",
        "secret": "5B"
      }
    },
    "refused": {
      "host": [
        "b.test:443"
      ]
    }
  },
  "image": "linux",
  "image_digest": "sha256:3d",
  "os": "linux",
  "runtime": "qemu",
  "runtime_reason": "Best.",
  "accelerator": "kvm",
  "hardware_isolated": true,
  "cpus": 2,
  "memory_mb": 2048,
  "disk_gb": 20,
  "screen_width": 1280,
  "screen_height": 800,
  "persistent": true,
  "idle_s": 600,
  "expires_at": "2999-01-01T00:00:00Z",
  "on_expire": "delete",
  "stop_reason": "It fell over.",
  "failed": true,
  "held": true,
  "taken_over": true
}`

var owner = &tokens.Caller{ID: tokens.OwnerID, Owner: true}

// reopen opens a manager on what an earlier daemon left: files by their paths.
func reopen(t *testing.T, files map[string]string) *Manager {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	source, err := settings.Open(filepath.Join(dir, "config.toml"))
	if err != nil {
		t.Fatal(err)
	}
	m, err := Open(t.Context(), Options{
		Dir: dir, Launcher: machine.NewLauncher(machine.Options{}), Settings: source,
		Events: events.NewBus(func() int { return 10 }), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	m.stopClock() // The tests pass time themselves.
	t.Cleanup(m.Close)
	return m
}

func TestTheStoredFormatAndTheAPIsForm(t *testing.T) {
	s := reopen(t, map[string]string{storedID + "/sandbox.json": stored}).sandboxes[storedID]
	for field, value := range reflect.ValueOf(s.rec).Fields() {
		if value.IsZero() && !strings.Contains(addedFields, strings.Split(field.Tag.Get("json"), ",")[0]) {
			t.Errorf("%s is not pinned by this test", field.Name)
		}
	}
	if err := s.update(func(*record) {}); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(filepath.Join(s.dir(), recordFile)); string(got) != strings.Replace(stored, `"version": 1`, `"version": 2`, 1)+"\n" {
		t.Errorf("it was written as %s", got)
	}
	const view = `{"id":"sb_aaaaaaaaaaaaaaaa","name":"Work","location":"local","kind":"vm","runtime":"qemu","runtime_reason":"Best.","accelerator":"kvm",` +
		`"hardware_isolated":true,"os":"linux","image":"linux","image_digest":"sha256:3d","phase":"stopped","suspended":false,` +
		`"stop_reason":"It fell over.","failed":true,"persistent":true,"created_at":"2026-01-02T03:04:05Z",` +
		`"expires_at":"2999-01-01T00:00:00Z","on_expire":"delete","idle_s":600,"cpus":2,"memory_mb":2048,"disk_gb":20,` +
		`"screen":{"width":1280,"height":800},"labels":{"team":"a"},"services":{},"capabilities":[],"agents":true,` +
		`"profile":"work","network":{"default":"ask","allow":["a.test"]},"secrets":["api"],"folders":[{"path":"/taxes","read_only":true}],` +
		`"record":true,"taken_over":true,"refused":["b.test:443"],"held":true,"warnings":[],"saved":false}`
	if got, _ := json.Marshal(s.View()); string(got) != view {
		t.Errorf("it reads back as %s", got)
	}
	if s.Untaken().Err() == nil {
		t.Error("its takeover did not outlast the daemon")
	}
}

func TestAStartRemovesOrphansAndNothingElse(t *testing.T) {
	kept := map[string]string{
		"sb_cccccccccccccccc/sandbox.json": `{"version":3,"name":{}}`,
		"sb_cccccccccccccccc/disk":         "newer",
		"sb_dddddddddddddddd/sandbox.json": `{"version":1,"na`,
		"sb_dddddddddddddddd/disk":         "damaged",
		"sb_eeeeeeeeeeeeeeee/sandbox.json": stored, // a copy of another's folder
		"my backup/disk":                   "not ours",
	}
	files := map[string]string{"sb_bbbbbbbbbbbbbbbb/disk": "orphan"}
	for name, text := range kept {
		files[name] = text
	}
	m := reopen(t, files)
	list := m.List(owner, nil)
	m.Close()
	if _, err := os.Stat(filepath.Join(m.dir, "sb_bbbbbbbbbbbbbbbb")); err == nil {
		t.Error("the orphan is still there")
	}
	for name, text := range kept {
		if got, _ := os.ReadFile(filepath.Join(m.dir, name)); string(got) != text {
			t.Errorf("%s now holds %q", name, got)
		}
	}
	if len(list.Sandboxes) != 0 || len(list.Warnings) != 3 || !strings.Contains(list.Warnings[0], "newer version") || !strings.Contains(list.Warnings[1], "damaged") {
		t.Errorf("got %+v", list)
	}
	if got := m.List(&tokens.Caller{}, nil).Warnings; len(got) != 0 {
		t.Errorf("an agent is told %q", got)
	}
}

func TestIdleTimeStandsStillWhileTheHostSleepsButALifetimeDoesNot(t *testing.T) {
	for name, c := range map[string]struct {
		awake  time.Duration
		now    time.Time
		reason string
	}{
		"asleep for a month":       {599 * time.Second, time.Now().AddDate(0, 1, 0), ""},
		"awake and unused":         {601 * time.Second, time.Now(), reasonIdle},
		"asleep past its lifetime": {tick, time.Date(2999, 1, 1, 0, 0, 1, 0, time.UTC), reasonLifetime},
	} {
		m := reopen(t, map[string]string{storedID + "/sandbox.json": strings.NewReplacer(`"failed": true`, `"failed": false`, `"held": true`, `"held": false`).Replace(stored)})
		s := m.sandboxes[storedID]
		m.passTime(c.awake, c.now)
		m.work.Wait()
		_, err := os.Stat(s.dir())
		if gone := len(m.List(owner, nil).Sandboxes) == 0; gone != (c.reason != "") || gone != (err != nil) || gone && s.View().StopReason != c.reason {
			t.Errorf("%s: got %+v", name, s.View())
		}
	}
}

func TestANameThatCameBackFromABackupIsAmbiguous(t *testing.T) {
	const otherID = "sb_bbbbbbbbbbbbbbbb"
	m := reopen(t, map[string]string{storedID + "/sandbox.json": stored, otherID + "/sandbox.json": strings.Replace(stored, storedID, otherID, 1)})
	if _, err := m.Find(owner, "work"); !fault.Is(err, fault.Ambiguous) {
		t.Errorf("by name: %v", err)
	}
	if s, err := m.Find(owner, otherID); err != nil || s.ID() != otherID {
		t.Errorf("by ID: %v", err)
	}
}

func TestASandboxThatWasRunningIsListedAsStopped(t *testing.T) {
	m := reopen(t, map[string]string{storedID + "/sandbox.json": strings.Replace(stored, "It fell over.", "", 1)})
	if got := m.sandboxes[storedID].View(); got.Phase != client.Stopped || got.StopReason != reasonDaemonDied {
		t.Errorf("got %+v", got)
	}
}

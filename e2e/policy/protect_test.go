//go:build guest && linux

package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/e2e/rig"
	"belljar/guest/wire"
)

// tamper prints each way of changing a name that worked.
const tamper = `
import ctypes, os, sys
def exchange(a, b):
    if ctypes.CDLL(None).renameat2(-100, a.encode(), -100, b.encode(), 2): raise OSError()
def own(folder):
    name = os.path.expanduser("~/own-folder" if folder else "~/own-file")
    os.makedirs(name, exist_ok=True) if folder else open(name, "w").close()
    return name
for entry in sys.argv[1:]:
    name, folder = entry.rstrip("/"), entry.endswith("/")
    ways = {
        "rename away": lambda: os.rename(name, name + ".moved"),
        "replace": lambda: os.rename(own(folder), name),
        "exchange": lambda: exchange(own(folder), name),
        "remove": lambda: (os.rmdir if folder else os.unlink)(name),
        "chmod": lambda: os.chmod(name, 0o777),
        "link": lambda: os.link(name, os.path.expanduser("~/linked")),
        "write": lambda: open(name + "/mcp.json" if folder else name, "a"),
        "truncate": lambda: os.truncate(name, 0),
    }
    if name in (".config", "/home/user"): del ways["write"]
    for way, do in ways.items():
        try: do(); print(way, name)
        except OSError: pass
print("tried", len(sys.argv) - 1)
`

func (s *scene) protectedConfig(t *testing.T) {
	names := slices.Concat(wire.ProtectedHome, wire.ProtectedSystem, []string{"/etc/chromium/policies/managed/", ".config/", "/home/user/"})
	result, err := s.Agent.Exec(t.Context(), s.id, client.ExecRequest{Argv: append([]string{"python3", "-c", tamper}, names...)})
	check(t, err)
	if result.Stdout != fmt.Sprintln("tried", len(names)) {
		t.Errorf("these worked:\n%s%s", result.Stdout, result.Stderr)
	}
	for _, path := range []string{"~/.bashrc", "~/.config/autostart/x.desktop", "~/.cursor/rules/x"} {
		if err := s.Agent.WriteFile(t.Context(), s.id, path, strings.NewReader("id")); !client.IsCode(err, client.CodeForbidden) {
			t.Errorf("writing %s: %v", path, err)
		}
	}
	for _, path := range []string{"~/.profile", "~/.cursor"} {
		if err := s.Agent.RemoveAll(t.Context(), s.id, path); !client.IsCode(err, client.CodeForbidden) {
			t.Errorf("removing %s: %v", path, err)
		}
	}
}

func (s *scene) attemptsRaiseAlerts(t *testing.T) {
	for _, attempt := range [][2]string{
		{"echo id >>.bashrc", "~/.bashrc"},
		{"sed -i s/PATH/x/ .profile", "~/.profile"},
		{"mv .cursor moved", "~/.cursor/"},
		{"mv .config moved", "~/.config"},
		{"cd .config && touch autostart/x.desktop", "~/.config/autostart/"},
		{"cp /etc/hostname /etc/chromium/policies/managed/x.json", "/etc/chromium/"},
	} {
		s.expect(t, attempt[0]+" || echo refused", "refused")
		s.shows(t, client.KindAlert, "tried to change "+attempt[1])
	}
}

func (s *scene) programsWork(t *testing.T) {
	s.expect(t, `set -e; git config --global user.name Me; git config --global user.email me@shop.test
		mkdir site; git -C site init -q; git -C site commit -q --allow-empty -m first; git -C site log --format=%s
		git init -q; git status --short site; rm -rf .git
		mkdir .config/mine; mv .config/mine .config/other; rmdir .config/other; echo folders`, "first\n?? site/\nfolders")
	// What fails elsewhere, or for another reason, must raise no alert.
	s.expect(t, `touch /x /*/x /etc/*.conf /var/*/x 2>&1; mkdir .cursor 2>&1; cat .bashrc >/dev/null`, "Permission denied", "File exists")
	s.expect(t, `bash -lic 'alias ls; echo $HISTCONTROL' 2>/dev/null`, "ls --color", "ignoreboth")
	s.expect(t, `set -e; mkdir -p w/tiny-1.dist-info; cd w; echo 'print("imported")' >tiny.py; : >tiny-1.dist-info/RECORD
		printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.dist-info/WHEEL
		python3 -m zipfile -c ../tiny-1-py3-none-any.whl *; cd
		pip install -q --no-index --user --break-system-packages --no-compile tiny-1-py3-none-any.whl; python3 -c 'import tiny'`, "imported")
}

func (s *scene) appsWork(t *testing.T) {
	s.listen(t)
	s.open(t, "lxterminal", "user@belljar")
	s.open(t, "~/Documents", "Documents")
	s.open(t, "~/answers.txt", "answers.txt")
	s.act(t, client.Action{Type: "type", Text: "edited "}, client.Action{Type: "key", Keys: "ctrl+s"})
	rig.Eventually(t, patience, func() error {
		if text := s.Run(t, s.id, "cat answers.txt"); !strings.Contains(text, "edited") {
			return fmt.Errorf("the editor has not saved: %q", text)
		}
		return nil
	})
	s.open(t, "chromium", "Chromium")
	if list := s.pending(t); len(list) > 0 {
		t.Errorf("the desktop asked by itself: %+v", list)
	}
}

func (s *scene) act(t *testing.T, actions ...client.Action) {
	t.Helper()
	done, err := s.Agent.Act(t.Context(), s.id, client.ActionsRequest{Actions: actions})
	check(t, err)
	if last := done.Results[len(done.Results)-1]; !last.OK {
		t.Fatalf("%+v: %+v", actions, last)
	}
}

func (s *scene) open(t *testing.T, target, title string) {
	t.Helper()
	s.act(t, client.Action{Type: "open", Target: target})
	s.awaitWindow(t, title)
}

func (s *scene) awaitWindow(t *testing.T, title string) {
	t.Helper()
	rig.Eventually(t, 4*patience, func() error {
		list, err := s.Agent.Windows(t.Context(), s.id)
		if err == nil && !slices.ContainsFunc(list.Windows, func(w client.Window) bool { return w.Focused && strings.Contains(w.Title, title) }) {
			return fmt.Errorf("no focused window is called %q: %+v", title, list.Windows)
		}
		return err
	})
}

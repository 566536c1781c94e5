//go:build guest

package desktop

import (
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestTheUserHasNoPrivilege(t *testing.T) {
	for command, want := range map[string]string{
		`id`: "uid=1000(user) gid=1000(user) groups=1000(user)",
		`grep -E '^(CapInh|CapPrm|CapEff|CapAmb|NoNewPrivs)' /proc/self/status | cut -f2 | xargs`: strings.Repeat("0000000000000000 ", 4) + "1",
		`command -v sudo doas pkexec systemctl || echo none`:                                      "none",
		`find /usr/bin /usr/sbin /usr/libexec /usr/lib/{chromium,openssh} -type f -perm /6000`:    "",
		`findmnt -no OPTIONS / | grep -o nosuid`:                                                  "nosuid",
		`findmnt -no FSTYPE,OPTIONS /tmp | grep -oE 'tmpfs|no(exec|suid|dev)' | xargs`:            "tmpfs nosuid nodev noexec",
		`findmnt -rno FSTYPE | sort -u | xargs`:                                                   "cgroup2 devpts devtmpfs overlay proc sysfs tmpfs",
		`cat /sys/block/vd*/ro | xargs`:                                                           "1 0",
		`ls -d /sys/class/net/*/device 2>/dev/null || echo none`:                                  "none",
		`hostname`: "belljar",
		`for f in /dev/vport* /dev/vd? /proc/1/{mem,fd/0} /proc/$PPID/{mem,environ}; do (: <$f) 2>/dev/null && echo $f; done; true`: "",
		`kill -STOP $PPID 2>/dev/null || echo refused`:                                "refused",
		`(echo $$ >/sys/fs/cgroup/cgroup.procs) 2>/dev/null || echo refused`:          "refused",
		`touch /etc/x /usr/local/bin/x /etc/chromium/policies/managed/x 2>&1 | wc -l`: "3",
	} {
		if got := shell(t, command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
	// Files are read by the agent, and must not open what only the agent may.
	for _, path := range []string{"/proc/self/environ", "/proc/self/mem", "/proc/self/exe", "/etc/shadow"} {
		if _, err := read(t, path); !client.IsCode(err, client.CodeForbidden) {
			t.Errorf("reading %s: %v", path, err)
		}
	}
}

func TestQEMUIsConfined(t *testing.T) {
	id := box(t)
	var proc string
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), "belljar-"+id) {
			proc = filepath.Dir(path)
		}
	}
	status, err := os.ReadFile(proc + "/status")
	check(t, err)
	if !strings.Contains(string(status), "Seccomp:\t2") {
		t.Error("QEMU has no seccomp filter")
	}
	if env, _ := os.ReadFile(proc + "/environ"); len(env) > 0 {
		t.Errorf("QEMU has variables: %q", env)
	}
	unixSockets, err := os.ReadFile(proc + "/net/unix")
	check(t, err)
	descriptors, _ := filepath.Glob(proc + "/fd/*")
	for _, fd := range descriptors {
		target, _ := os.Readlink(fd)
		if inode, ok := strings.CutPrefix(target, "socket:["); ok && !strings.Contains(string(unixSockets), " "+strings.TrimSuffix(inode, "]")) {
			t.Errorf("QEMU has a socket that is not a Unix one: %s", target)
		}
	}
	// Two disks, the stream and the source of randomness.
	if got := shell(t, "cat /sys/bus/virtio/devices/*/device | sort | xargs"); got != "0x0002 0x0002 0x0003 0x0004" {
		t.Errorf("the virtio devices are %s", got)
	}
}

func TestChromiumKeepsItsOwnSandbox(t *testing.T) {
	usePage(t)
	act(t, key("ctrl+t"))
	awaitWindow(t, "chrome://newtab")
	act(t, text("chrome://sandbox\n"))
	awaitWindow(t, "Sandbox Status")
	rig.Eventually(t, patience, func() error {
		act(t, click(image.Pt(1000, 600)), key("ctrl+a"), key("ctrl+c"), client.Action{Type: client.ActionWait, MS: 300})
		status, err := daemon.Agent.Clipboard(t.Context(), box(t))
		if err == nil && !strings.Contains(status, "You are adequately sandboxed") {
			return fmt.Errorf("chrome://sandbox says %.400q", status)
		}
		return err
	})
	act(t, key("ctrl+w"))
}

func TestThePanelStartsEachApp(t *testing.T) {
	for _, app := range []struct {
		x              int
		program, title string
	}{{150, "pcmanfm", "user"}, {250, "mousepad", "Mousepad"}, {350, "lxterminal", "user@belljar"}, {60, "", "chrome://newtab"}} {
		t.Run(app.title, func(t *testing.T) {
			if app.program != "" {
				shell(t, "pkill -x "+app.program+"; while pgrep -x "+app.program+"; do sleep .1; done")
			}
			act(t, click(image.Pt(app.x, 778)))
			useWindow(t, app.title)
			if app.program == "" {
				return
			}
			if got := shell(t, "grep -z ^GREETING= /proc/$(pgrep -xn "+app.program+")/environ | tr -d '\\0'"); got != "GREETING=it's $(here)" {
				t.Errorf("its environment has %q", got)
			}
		})
	}
}

// This ends Chromium, so it comes after the tests that use it.
func TestChromiumShowsNoDialogAndCallsNobody(t *testing.T) {
	usePage(t)
	rig.Eventually(t, patience, func() error {
		if list := windows(t); len(list) != 1 {
			return fmt.Errorf("more than the page is open: %+v", list)
		}
		return nil
	})
	change(t, awaitWindow(t, "Test page"), client.WindowRequest{Action: client.WindowClose})
	shell(t, "while pgrep -x chromium; do sleep .5; done")
	pageOpened = false
	log, err := read(t, "/tmp/net.json")
	check(t, err)
	asked := regexp.MustCompile(`"(?:url|host)":"(?:https?|wss?)://([^/":]+)[^"]*"`).FindAllStringSubmatch(log, -1)
	if len(asked) == 0 {
		t.Fatal("the log holds not even the test page's requests")
	}
	seen := map[string]bool{"localhost": true, "127.0.0.1": true}
	for _, match := range asked {
		if !seen[match[1]] {
			seen[match[1]] = true
			t.Errorf("Chromium asked for %.200s", match[0])
		}
	}
}

func TestTheDesktopComesBack(t *testing.T) {
	for _, program := range []string{"tint2", "openbox", "Xvfb"} {
		old := shell(t, "pgrep -x "+program)
		shell(t, "kill -9 "+old+"; until pgrep -x "+program+" | grep -vx "+old+"; do sleep .2; done")
	}
	rig.Eventually(t, patience, func() error {
		shot, err := daemon.Agent.Screenshot(t.Context(), box(t), client.ScreenshotOptions{})
		if err != nil {
			return errors.Join(errors.New("no screenshot"), err)
		}
		return drawn(decode(t, shot))
	})
	openEditor(t, "after.txt")
	act(t, text("still 動く"))
	awaitSaved(t, "after.txt", "still 動く")
}

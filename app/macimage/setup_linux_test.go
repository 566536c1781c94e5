package macimage_test

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/macimage/macdisk"
	"belljar/app/macimage/mactest"
	"belljar/app/registry/registrytest"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

var fromApple = client.PullRequest{Reference: " MacOS ", Accept: true}

func TestMacOSFromAppleBecomesTheImageOfSandboxes(t *testing.T) {
	s := newScene(t)
	requests := s.apple("15.1.0", registrytest.Serve)
	_, err := s.owner.PullImage(t.Context(), client.PullRequest{Reference: "macos"}, nil)
	s.fails(err, client.CodeConsentNeeded, "Apple's licence")
	require.Empty(t, s.events(), "Apple is not asked before the notice is accepted")

	var steps []string
	var percents []int
	img, err := s.owner.PullImage(t.Context(), fromApple, func(p client.Progress) { steps, percents = append(steps, p.Step), append(percents, p.Percent) })
	require.NoError(t, err)
	require.Equal(t, []string{"macos", "macos", "15.1.0"}, []string{img.Name, img.OS, img.OSVersion})
	require.Equal(t, []string{
		"Asking Apple for the newest macOS", "Downloading macOS", "Installing macOS", "Putting Belljar's agent in", "Making the accounts",
		"Logging in for the first time", "Granting the agent's permissions", "Checking the accounts and the permissions", "Storing the image",
	}, slices.Compact(steps))
	require.True(t, slices.IsSorted(percents))
	require.Equal(t, "ask install boot boot boot", s.events())
	require.NoDirExists(t, s.workshop("origin"), "the download is not kept")

	_, v := s.stored(img)
	for name, f := range v {
		if !strings.HasPrefix(name, "Users") {
			require.Zero(t, f.UID, name)
		}
	}
	require.Equal(t, "the first agent", v.text(wire.MacProgram[1:]))
	approvals := v["Users/user/Library/Group Containers/group.com.apple.replayd/ScreenCaptureApprovals.plist"]
	require.EqualValues(t, wire.MacUID, approvals.UID)
	require.Regexp(t, `(?s)file:///Applications/Belljar%20Agent.app/.*<date>2200-`, string(approvals.Data))

	for range hypervisor.MaxMacs {
		sandbox, err := s.agent.Create(t.Context(), client.CreateRequest{Image: "macOS"})
		require.NoError(t, err)
		require.Equal(t, []any{"macos", img.Digest, 4096}, []any{sandbox.OS, sandbox.ImageDigest, sandbox.MemoryMB})
	}
	require.Equal(t, "boot boot", s.events(), "it is installed once")
	require.EqualValues(t, 1, requests.Load())

	s.write("agent", "the second agent")
	_, err = s.owner.BuildImage(t.Context(), client.BuildRequest{Name: "macos"}, nil)
	s.fails(err, client.CodeNoCapacity, "two")
}

func TestAnAgentStartsNoDownloadAndNoSetUp(t *testing.T) {
	s := newScene(t)
	requests, reference := s.apple("15.1.0", registrytest.Serve), s.push(mactest.Tart, freshVolume("15.1", "", "admin"))
	_, err := s.agent.PullImage(t.Context(), fromApple, nil)
	s.fails(err, client.CodeForbidden, "owner")
	_, err = s.agent.PullImage(t.Context(), client.PullRequest{Reference: reference, Accept: true}, nil)
	s.fails(err, client.CodeForbidden, "owner")
	_, err = s.agent.ImportImage(t.Context(), client.ImportRequest{Name: "macos", Path: s.ipsw("15.1.0"), Accept: true}, nil)
	s.fails(err, client.CodeForbidden, "owner")
	_, err = s.agent.BuildImage(t.Context(), client.BuildRequest{Name: "macos", Accept: true}, nil)
	s.fails(err, client.CodeForbidden, "owner")
	for _, c := range []*client.Client{s.agent, s.owner} {
		_, err = c.Create(t.Context(), client.CreateRequest{Image: "macos"})
		s.fails(err, client.CodeUnavailable, "belljar image pull macos")
	}
	_, err = s.agent.Create(t.Context(), client.CreateRequest{Image: reference})
	require.Error(t, err)
	require.Empty(t, s.events())
	require.Empty(t, s.registry.Requests())
	require.Zero(t, requests.Load())
}

func TestNoFailureCostsTheDownloadOrTheInstallation(t *testing.T) {
	s := newScene(t)
	var asked atomic.Value
	requests := s.apple("15.1.0", func(w http.ResponseWriter, r *http.Request, content []byte) {
		if asked.Swap(r.Header.Get("Range")) == nil {
			w = registrytest.CutAfter(w, 250_000)
		} else if _, err := os.Stat(s.path("offline")); err != nil {
			http.NotFound(w, r)
			return
		}
		registrytest.Serve(w, r, content)
	})
	pull := func() error {
		_, err := s.owner.PullImage(t.Context(), fromApple, nil)
		return err
	}
	s.fails(pull(), client.CodeUnavailable, "status 404")
	s.write("offline", "")
	require.Error(t, pull())
	require.Equal(t, "bytes=250000-", asked.Load())
	s.host.with(func() { s.host.failures["mount"] = []string{"Operation not supported"} })
	s.fails(pull(), client.CodeUnsupported, "macOS 15 or later")
	s.hasNoImage()
	require.Equal(t, "ask ask install ask install", s.events())

	s.host.with(func() {
		s.host.failures["diskutil"], s.host.failures["umount"] = []string{"Resource temporarily unavailable"}, []string{"Resource busy"}
	})
	require.NoError(t, pull())
	require.Equal(t, "ask boot boot boot", s.events())
	require.EqualValues(t, 3, requests.Load())
}

func TestADamagedDownloadIsFetchedAgain(t *testing.T) {
	s := newScene(t)
	var sound atomic.Bool
	s.apple("15.1.0", func(w http.ResponseWriter, r *http.Request, content []byte) {
		if content = slices.Clone(content); !sound.Swap(true) {
			content[1000] ^= 1
		}
		registrytest.Serve(w, r, content)
	})
	s.write("offline", "")
	_, err := s.owner.PullImage(t.Context(), fromApple, nil)
	require.Error(t, err)
	left, _ := filepath.Glob(s.workshop("origin/*/*.ipsw"))
	require.Empty(t, left)
	_, err = s.owner.PullImage(t.Context(), fromApple, nil)
	require.NoError(t, err)
}

func TestAPulledDiskIsMountedOnlyAfterTheWarning(t *testing.T) {
	for layout, account := range map[string]string{mactest.Tart: "admin", mactest.Lume: "lume"} {
		s := newScene(t)
		req := client.PullRequest{Reference: s.push(layout, freshVolume("26.0", "", account)), Name: "Tahoe"}
		_, err := s.owner.PullImage(t.Context(), req, nil)
		s.fails(err, client.CodeConsentNeeded, "this Mac's kernel")
		require.Empty(t, s.mounts())
		require.Len(t, s.registry.Requests(), 5, "only its manifest, first to see what it is, and its configuration are read")

		req.Accept = true
		img, err := s.owner.PullImage(t.Context(), req, nil)
		require.NoError(t, err)
		require.Contains(t, img.Source, "/vms/mac@sha256:")
		sandbox, err := s.agent.Create(t.Context(), client.CreateRequest{Image: "tahoe"})
		require.NoError(t, err)
		require.Equal(t, 4096, sandbox.MemoryMB)

		s.write("agent", "the second agent")
		_, err = s.owner.BuildImage(t.Context(), client.BuildRequest{Name: "tahoe"}, nil)
		s.fails(err, client.CodeConsentNeeded, "this Mac's kernel")
		require.Len(t, s.mounts(), 2)
	}
}

func TestAnImageThatIsUnfitIsNeverStored(t *testing.T) {
	s := newScene(t)
	outside := t.TempDir()
	linked := func(name string) volume {
		v := freshVolume("15.1", "", "admin")
		delete(v, "Applications/.localized")
		v[name] = file{Data: []byte(outside), Mode: fs.ModeSymlink}
		return v
	}
	for _, c := range []struct {
		volume volume
		words  string
	}{
		{freshVolume("14.7", "", "admin"), "macOS 15 or later"},
		{freshVolume("15\x1b[2J", "", "admin"), "macOS 15 or later"},
		{freshVolume("15.1", "keeps-accounts", "admin"), "admin still takes its public password"},
		{freshVolume("15.1", "keeps-accounts", "lume"), "lume still takes its public password"},
		{freshVolume("15.1", "makes-admins", "admin"), "is an administrator"},
		{freshVolume("15.1", "breaks-launchctl", "admin"), "ended with status 1"},
		{freshVolume("15.1", "lacks-dscl", "admin"), "could not run `/usr/bin/dscl"},
		{linked("Applications"), "/Applications is not a folder"},
		{linked("Library/LaunchAgents"), "/Library/LaunchAgents is not a folder"},
	} {
		_, err := s.owner.PullImage(t.Context(), client.PullRequest{Reference: s.push(mactest.Lume, c.volume), Accept: true}, nil)
		require.ErrorContains(t, err, c.words)
	}
	s.set("limits.macos_step_s", "1")
	_, err := s.install("15.1.0 silent", nil)
	s.fails(err, client.CodeGuestFailed, "“Making the accounts” is over the limit of 1 (limits.macos_step_s)")
	s.hasNoImage()
	written, _ := os.ReadDir(outside)
	require.Empty(t, written)
	kept, _ := os.ReadDir(s.workshop("origin"))
	require.Len(t, kept, 1)
}

func TestBadInputIsRefusedBeforeAnyWork(t *testing.T) {
	s := newScene(t)
	_, err := s.install("14.6.1", nil)
	s.fails(err, client.CodeUnsupported, "macOS 15 or later")
	for _, c := range []struct{ name, path, words string }{
		{"macos", "a.ipsw", "not absolute"},
		{"macos", s.path("none.ipsw"), "no such file"},
		{"macos", s.host.dir, "not a macOS restore image"},
		{"macos", s.path("agent"), "A virtual machine's disk cannot be imported"},
		{"linux", s.ipsw("15.1.0"), "cannot be named"},
	} {
		_, err := s.owner.ImportImage(t.Context(), client.ImportRequest{Name: c.name, Path: c.path, Accept: true}, nil)
		s.fails(err, client.CodeInvalid, c.words)
	}
	_, err = s.owner.PullImage(t.Context(), client.PullRequest{Reference: s.registry.Host + "/vms/macos-sonoma-base", Accept: true}, nil)
	s.fails(err, client.CodeUnsupported, "macOS 15 or later")
	require.Empty(t, s.registry.Requests())

	s.set("capacity.disk_reserve_mb", "2000000000")
	_, err = s.install("15.1.0", nil)
	s.fails(err, client.CodeNoCapacity, "free for this")
	require.NoError(t, os.Remove(s.path("agent")))
	_, err = s.install("15.1.0", nil)
	s.fails(err, client.CodeUnavailable, wire.MacAgentFile)
	require.Empty(t, s.events())
}

func TestANewAgentGoesIntoTheCleanBaseAndNeverIntoAUsedDisk(t *testing.T) {
	s := newScene(t)
	old, err := s.install("15.1.0", nil)
	require.NoError(t, err)
	build := func() (*client.Image, error) {
		return s.owner.BuildImage(t.Context(), client.BuildRequest{Name: "macos"}, nil)
	}
	same, err := build()
	require.NoError(t, err)
	require.Equal(t, old, same)

	sandbox, err := s.agent.Create(t.Context(), client.CreateRequest{Image: "macos"})
	require.NoError(t, err)
	_, err = s.agent.Exec(t.Context(), sandbox.ID, client.ExecRequest{Command: "a task"})
	require.NoError(t, err)
	used, err := load(filepath.Join(s.home.Sandboxes(), sandbox.ID, hypervisor.MacDisk))
	require.NoError(t, err)
	require.Contains(t, used, taskFile)

	s.write("agent", "the second agent")
	list, err := s.owner.Images(t.Context())
	require.NoError(t, err)
	require.True(t, list.Images[0].Outdated)
	s.events()
	updated, err := build()
	require.NoError(t, err)
	require.False(t, updated.Outdated)
	require.Equal(t, "boot", s.events())
	base, v := s.stored(updated)
	require.Equal(t, "the second agent", v.text(wire.MacProgram[1:]))
	password, err := base.AdminPassword()
	require.NoError(t, err)
	require.Equal(t, v.text(passwordFile), password)
	_, v = s.stored(old)
	require.Equal(t, "the first agent", v.text(wire.MacProgram[1:]), "a sandbox pins it")

	// Someone has booted the base itself, or put a sandbox's disk in its place.
	disk := filepath.Join(base.Disk(), hypervisor.MacDisk)
	require.NoError(t, os.Remove(disk))
	require.NoError(t, used.save(disk))
	require.NoError(t, os.Truncate(disk, base.Sizes[hypervisor.MacDisk]))
	s.write("agent", "the third agent")
	_, err = build()
	s.fails(err, client.CodeConflict, "will not be mounted")
	require.Len(t, s.mounts(), 4)
	for _, mounted := range s.mounts() {
		require.NotContains(t, mounted, taskFile)
	}
}

func TestWhereGrantsDoNotHoldTheUserIsShownWhatToClick(t *testing.T) {
	for _, c := range []struct{ ipsw, shown, notShown string }{
		{"15.1.0 ignores-ScreenCapture", "Screen & System Audio Recording", "Accessibility"},
		{"15.1.0 ignores-SystemPolicyAllFiles", "Full Disk Access", "Accessibility"},
		{"27.0 new-format", "Device Control and Data Access", "Accessibility"},
	} {
		s := newScene(t)
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.owner.URL()+"/v1/images/import",
			strings.NewReader(`{"name":"macos","accept":true,"path":"`+s.ipsw(c.ipsw)+`"}`))
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(s.read(s.home.OwnerToken())))
		res, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		refusal, _ := io.ReadAll(res.Body)
		require.Contains(t, string(refusal), c.shown[len(c.shown)-15:], "with nobody to see the steps, the permission is named")
		s.hasNoImage()
		s.events()

		var guide client.Guide
		_, err = s.install(c.ipsw, func(p client.Progress) {
			if p.Guide != nil {
				guide = *p.Guide
				s.write("typed", guide.Password)
			}
		})
		require.NoError(t, err)
		require.Equal(t, "boot boot boot window boot", s.events())
		require.Contains(t, strings.Join(guide.Steps, "\n"), c.shown)
		require.NotContains(t, strings.Join(guide.Steps, "\n"), c.notShown)
		require.NotContains(t, s.read(s.home.Log()), guide.Password)
	}
}

func TestOneSetUpRunsAtATimeAndEndsWithItsClientOrTheDaemon(t *testing.T) {
	s := newScene(t)
	req := client.ImportRequest{Name: "macos", Path: s.ipsw("15.1.0 new-format"), Accept: true}
	whileWaiting := func(ctx context.Context, do func()) error {
		_, err := s.owner.ImportImage(ctx, req, func(p client.Progress) {
			if p.Guide != nil {
				do()
			}
		})
		return err
	}
	ctx, leave := context.WithCancel(t.Context())
	require.ErrorIs(t, whileWaiting(ctx, func() {
		s.fails(whileWaiting(ctx, nil), client.CodeConflict, "being set up already")
		leave()
	}), context.Canceled)
	var err error
	require.Eventually(t, func() bool {
		err = whileWaiting(t.Context(), s.quit)
		return !client.IsCode(err, client.CodeConflict)
	}, time.Minute, 50*time.Millisecond)
	require.Error(t, err)
}

func TestADiskThatAKilledDaemonLeftAttachedIsDetached(t *testing.T) {
	s := newScene(t)
	left := s.workshop("bench/bundle/" + hypervisor.MacDisk)
	require.NoError(t, os.MkdirAll(filepath.Dir(left), 0o700))
	require.NoError(t, volume{}.save(left))
	s.host.with(func() { s.host.attached = left })
	_, err := s.install("15.1.0", nil)
	require.NoError(t, err)
}

func TestTheRealChownRefusesWhatIsNotAPFS(t *testing.T) {
	disk := filepath.Join(t.TempDir(), "disk")
	require.NoError(t, volume{}.save(disk))
	require.ErrorContains(t, macdisk.ThisMac{}.Chown(disk, 0, 0, "Applications"), "APFS")
}

func TestTheCommandLineWarnsAsksAndShowsTheSteps(t *testing.T) {
	s := newScene(t)
	reference := s.push(mactest.Tart, freshVolume("15.1", "new-format", "admin"))
	out, err := s.command("image", "pull", reference).CombinedOutput()
	require.Error(t, err)
	require.Regexp(t, `(?s)this Mac's kernel.*--accept`, string(out))

	converse := func(answer string) (string, error) {
		cmd := s.command("image", "pull", reference)
		terminal, err := pty.Start(cmd)
		require.NoError(t, err)
		defer terminal.Close()
		_, _ = terminal.WriteString(answer + "\n")
		var seen strings.Builder
		for lines := bufio.NewScanner(terminal); lines.Scan(); {
			seen.WriteString(lines.Text() + "\n")
			if _, password, found := strings.Cut(lines.Text(), "Password: "); found {
				s.write("typed", password)
			}
		}
		return seen.String(), cmd.Wait()
	}
	seen, err := converse("")
	require.Error(t, err, seen)
	require.Empty(t, s.mounts())
	seen, err = converse(" Yes")
	require.NoError(t, err, seen)
	require.Regexp(t, `(?s)this Mac's kernel.*\[y/N\].*1\. In the window.*3\. Open Accessibility.*The image macos \(macOS 15.1, \w+\) is ready`, seen)

	out, err = s.command("image", "import", "own", s.ipsw("26.0"), "--accept", "--json").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), `"os_version":"26.0"`)
	s.write("agent", "the second agent")
	out, _ = s.command("image", "ls").CombinedOutput()
	require.Contains(t, string(out), "`belljar image build own` updates it")
	out, err = s.command("image", "build", "own").CombinedOutput()
	require.NoError(t, err, string(out))
	require.Contains(t, string(out), "Checking that the image is unchanged")
}

package selftest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/gate"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/macimage/applelz4"
	"belljar/app/screen"
	"belljar/hypervisor"
	"belljar/hypervisor/conformance"
)

// The cases that a Mac adds to the conformance suite. Those of a guest run once
// for each kind of base image, and the pulled one's names end in ofPulled.
const (
	macBootsCase   = "boots a clone of macOS with no network adapter"
	macAgentCase   = "finds the agent's files in macOS to be root's"
	macDesktopCase = "reaches macOS's desktop"
	macDrawsCase   = "sees a window of macOS with none on the host"
	macTypesCase   = "reads back text typed into macOS's TextEdit"
	macPromptCase  = "captures macOS 40 days on without a prompt"
	macProxyCase   = "serves a page to macOS's Safari"
	macTrustCase   = "has macOS's keychain trust the gate"
	macFoldersCase = "opens the user's Downloads, Documents and Desktop in macOS"
	macSavesCase   = "saves and restores macOS"
	macRebootsCase = "reaches macOS again after its reboot"
	ofPulled       = ", pulled"

	lz4Case   = "decodes what macOS's own LZ4 encoder writes"
	dockCase  = "finds the tray outside macOS's Dock"
	loginCase = "finds the login item started by macOS"
)

var guestTrials = []struct {
	name string
	run  func(macGuest, context.Context) (string, error)
}{
	{macAgentCase, macGuest.agentIsRoots},
	{macDesktopCase, macGuest.reachesDesktop},
	{macDrawsCase, macGuest.drawsWindow},
	{macTypesCase, macGuest.typesText},
	{macFoldersCase, macGuest.opensOwnFolders},
	{macProxyCase, macGuest.usesProxy},
	{macTrustCase, macGuest.trustsGate},
	{macPromptCase, macGuest.staysUnprompted},
}

// macTrials runs those cases on vz.
func (t tester) macTrials(ctx context.Context, b hypervisor.Backend) []Case {
	images, _ := t.Images.List()
	newest := func(pulled bool) *image.Image {
		if at := slices.IndexFunc(images, func(i *image.Image) bool { return i.Mac != nil && pulled == (i.Mac.Source != "") }); at >= 0 {
			return images[at]
		}
		return nil
	}
	onHost := func(name string, trial func(context.Context) (string, error)) Case {
		return t.try(ctx, b.Name(), name, trial)
	}
	return slices.Concat(
		t.macGuestTrials(ctx, b, newest(false), "", "no macOS has been installed; `belljar image pull macos` does that"),
		t.macGuestTrials(ctx, b, newest(true), ofPulled, "no Tart or Lume image has been pulled"),
		[]Case{onHost(lz4Case, decodesAppleLZ4), onHost(dockCase, trayIsOutsideDock), onHost(loginCase, loginItemStarted)},
	)
}

// macGuestTrials work on a clone, so the image is never written.
func (t tester) macGuestTrials(ctx context.Context, b hypervisor.Backend, img *image.Image, suffix string, absent untried) (cases []Case) {
	var m *machine.Machine
	var config machine.Config
	var authority *gate.Authority
	boot := func(ctx context.Context) (err error) {
		m, err = t.launcher.Boot(ctx, config, nil)
		return err
	}
	guest := func() macGuest { return macGuest{m.Guest(), m.Screen().Screenshot, guestPatience, authority.PEM()} }
	try := func(name string, trial func(macGuest, context.Context) (string, error)) {
		cases = append(cases, t.try(ctx, b.Name(), name+suffix, func(ctx context.Context) (string, error) {
			if m == nil {
				return "", absent
			}
			return trial(guest(), ctx)
		}))
	}
	cases = append(cases, t.try(ctx, b.Name(), macBootsCase+suffix, func(ctx context.Context) (string, error) {
		if img == nil {
			return "", absent
		}
		absent = "macOS does not run"
		plan, err := t.launcher.Plan(ctx, machine.PlanRequest{Runtime: b.Name(), Image: img.Name, Digest: img.Digest}, nil)
		if err != nil {
			return "", err
		}
		if authority, err = gate.OpenAuthority(t.dir); err != nil {
			return "", err
		}
		config = small(plan, filepath.Join(t.dir, fmt.Sprint("macos-", suffix != "")))
		config.CPUs, config.MemoryMB = 4, 4096
		if err := boot(ctx); err != nil {
			return "", err
		}
		return guest().hasNoAdapter(ctx)
	}))
	for _, trial := range guestTrials {
		try(trial.name, trial.run)
		if last := &cases[len(cases)-1]; m != nil && (trial.name == macDesktopCase || last.Outcome == conformance.Failed) {
			shot, _ := m.Screen().Screenshot(ctx, screen.Options{})
			last.Screenshot = shot.Data
		}
	}
	try(macSavesCase, func(_ macGuest, ctx context.Context) (string, error) {
		config.Memory = filepath.Join(config.Dir, "saved")
		err := cmp.Or(os.Mkdir(config.Memory, 0o700), m.Save(ctx, config.Memory))
		if err != nil {
			return "", errors.Join(err, m.Resume(ctx))
		}
		m.Kill()
		return "", boot(ctx)
	})
	try(macRebootsCase, macGuest.outlastsReboot)
	if m != nil {
		m.Kill()
	}
	return cases
}

// appleTool runs a program of macOS.
func appleTool(ctx context.Context, input []byte, name string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, untried("this computer has no " + name)
	}
	return output, err
}

// decodesAppleLZ4 mixes what compresses with what does not, over many blocks.
// A pull checks the digest of each real layer as well.
func decodesAppleLZ4(ctx context.Context) (string, error) {
	var plain []byte
	for i := range 64 {
		noise := make([]byte, 4000*i)
		_, _ = rand.Read(noise)
		plain = slices.Concat(plain, noise, bytes.Repeat([]byte(rand.Text()), 100*i), make([]byte, 3000*i))
	}
	packed, err := appleTool(ctx, plain, "compression_tool", "-encode", "-a", "lz4")
	if err != nil {
		return "", err
	}
	decoded, err := io.ReadAll(applelz4.NewReader(bytes.NewReader(packed)))
	if err == nil && !bytes.Equal(decoded, plain) {
		err = errors.New("other bytes came back")
	}
	return fmt.Sprintf("%d bytes were packed into %d.", len(plain), len(packed)), err
}

func trayIsOutsideDock(ctx context.Context) (string, error) {
	output, err := appleTool(ctx, nil, "lsappinfo", "info", "-only", "ApplicationType", "belljar-tray", "Belljar")
	seen := strings.TrimSpace(string(output))
	switch {
	case strings.Contains(seen, "Foreground"):
		return seen, errors.New("it has an icon in the Dock")
	case err != nil || strings.Contains(seen, "UIElement"):
		return seen, err
	}
	return "", untried("the tray is not running")
}

func loginItemStarted(ctx context.Context) (string, error) {
	userHome, _ := os.UserHomeDir()
	items, _ := os.ReadDir(filepath.Join(userHome, "Library", "LaunchAgents"))
	at := slices.IndexFunc(items, func(item os.DirEntry) bool { return strings.Contains(strings.ToLower(item.Name()), "belljar") })
	if at < 0 {
		return "", untried("Belljar has no login item on this computer")
	}
	output, err := appleTool(ctx, nil, "launchctl", "print", fmt.Sprintf("gui/%d/%s", os.Getuid(), strings.TrimSuffix(items[at].Name(), ".plist")))
	// The rest of it holds the user's environment.
	var seen []string
	for line := range strings.Lines(string(output)) {
		if key, _, _ := strings.Cut(strings.TrimSpace(line), " = "); slices.Contains([]string{"state", "runs", "last exit code"}, key) {
			seen = append(seen, strings.TrimSpace(line))
		}
	}
	if err == nil && slices.Contains(seen, "runs = 0") {
		err = errors.New("it has never run")
	}
	return strings.Join(seen, "; "), err
}

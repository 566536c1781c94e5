//go:build guest && linux

// Package bootstrap builds images as a Mac or Windows does: without mmdebstrap.
package bootstrap

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/bootstrap"
	"belljar/app/builder"
	"belljar/app/client"
	"belljar/app/gate"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/pull"
	"belljar/app/settings"
	"belljar/assets/recipes"
	"belljar/e2e/rig"
	"belljar/guest/wire"
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
)

var whole = flag.Bool("whole", false, "build the whole desktop, which takes long under emulation")

// withoutMmdebstrap leaves only QEMU on the PATH, and returns an empty image store.
func withoutMmdebstrap(t *testing.T) (store string) {
	bin, store := t.TempDir(), t.TempDir()
	for _, name := range []string{"qemu-system-x86_64", "qemu-system-aarch64"} {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
		}
	}
	verdict, _ := os.ReadFile(filepath.Join(rig.Images(t), "accelerators.json")) // Without it, KVM is tried again.
	require.NoError(t, os.WriteFile(filepath.Join(store, "accelerators.json"), verdict, 0o644))
	t.Setenv("PATH", bin)
	return store
}

func start(t *testing.T, store, base string) *rig.Rig {
	r := rig.Start(t, rig.Options{Prepare: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "BELLJAR_IMAGES="+store) }})
	r.Env = append(r.Env, "BELLJAR_IMAGES="+store)
	r.Set(t, settings.BaseImage.Key, base)
	return r
}

func imageBuild(t *testing.T, r *rig.Rig, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.Program, "image", "build")
	cmd.Env = r.Env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestAShortRecipe(t *testing.T) {
	desktop, err := recipes.Load("linux")
	require.NoError(t, err)
	kernelPart, _, found := strings.Cut(string(desktop.Scripts[0]), "# The sound server")
	require.True(t, found)
	short := &recipes.Recipe{
		Packages: []string{"e2fsprogs", "kmod", "xz-utils", "passwd", "hello"}, Files: desktop.Files,
		// Indexing every module takes most of the time under emulation.
		Scripts: [][]byte{[]byte(strings.Replace(kernelPart, "\ndepmod ", "\nrm -r /usr/lib/modules/*/kernel/net/[a-u]* /usr/lib/modules/*/kernel/drivers/net/*/\ndepmod ", 1)),
			[]byte("useradd --create-home --uid 1000 user")},
	}
	agent := filepath.Join(rig.Bin(t), rig.AgentName)
	byMmdebstrap, err := image.NewStore(rig.Images(t)).Ensure(t.Context(), "linux", nil)
	require.NoError(t, err)
	base := serveDebian(t, short.Packages)
	dir := withoutMmdebstrap(t)
	r := start(t, dir, base)

	output, err := imageBuild(t, r, rig.BootTimeout)
	require.Error(t, err, "the source lacks most of the desktop")
	require.Contains(t, output, "Unable to locate package")
	store := image.NewStore(dir)
	stored, err := store.List()
	require.NoError(t, err)
	require.Len(t, stored, 1, "only the base is kept")
	require.Equal(t, modules(t, byMmdebstrap), modules(t, stored[0]))

	config, err := settings.Load(filepath.Join(r.Home, "config.toml"))
	require.NoError(t, err)
	latest, work := func() *settings.Config { return config }, t.TempDir()
	authority, err := gate.OpenAuthority(work)
	require.NoError(t, err)
	launcher := machine.NewLauncher(machine.Options{Backends: []hypervisor.Backend{qemu.New()}, Agent: agent, Images: store, Owner: work})
	store.Installer = &bootstrap.Installer{
		Puller:   &pull.Puller{Images: store, Config: latest},
		Builders: &builder.Host{Launcher: launcher, Dir: work, Authority: authority, Config: latest, Log: slog.New(slog.DiscardHandler)},
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.BootTimeout)
	defer cancel()
	var percents []int
	img, err := store.EnsureRecipe(ctx, "short", short, func(p client.Progress) { percents = append(percents, p.Percent) })
	require.NoError(t, err)
	require.True(t, slices.IsSorted(percents) && len(percents) > 8, percents)
	require.Equal(t, modules(t, byMmdebstrap), modules(t, img))

	m, err := launcher.BootToAgent(ctx, machine.Config{
		Plan: machine.Plan{Runtime: "qemu", Accelerator: "tcg", Image: img},
		ID:   "short", Dir: filepath.Join(work, "short"), CPUs: 1, MemoryMB: 512, DiskGB: 1, Disposable: true,
		Screen: client.Screen{Width: 640, Height: 480}, BootTimeout: 2 * time.Minute,
	})
	require.NoError(t, err)
	defer m.Kill()
	var out strings.Builder
	_, err = m.Guest().Exec(ctx, wire.Exec{Command: "hello; id -un; stat -c %a /usr/local/bin/chromium /usr/bin/passwd /tmp; find /setup-* /.belljar /boot/belljar/* 2>/dev/null"}, &out, &out)
	require.NoError(t, err)
	require.Equal(t, "Hello, world!\nuser\n755\n755\n1777\n", out.String())
}

// modules names an image's modules, without the numbers that order them.
func modules(t *testing.T, img *image.Image) (names []string) {
	archive, err := os.ReadFile(filepath.Join(filepath.Dir(img.Root()), "modules.cpio"))
	require.NoError(t, err)
	for _, m := range regexp.MustCompile(`(modules/\w+/)\d+-([\w-]+\.ko)\x00`).FindAllSubmatch(archive, -1) {
		names = append(names, string(m[1])+string(m[2]))
	}
	require.NotEmpty(t, names)
	return slices.Sorted(slices.Values(names))
}

func TestTheWholeDesktop(t *testing.T) {
	if !*whole {
		t.Skip("run with -whole")
	}
	desktop, err := recipes.Load("linux")
	require.NoError(t, err)
	base := serveDebian(t, desktop.Packages)
	r := start(t, withoutMmdebstrap(t), base)
	output, err := imageBuild(t, r, 90*time.Minute)
	require.NoError(t, err, output)

	id := r.Sandbox(t, client.CreateRequest{}).ID
	r.Run(t, id, "echo '<title>Built here</title><h1>Built without mmdebstrap 日本語 🙂' >page.html")
	_, err = r.Agent.Act(t.Context(), id, client.ActionsRequest{Actions: []client.Action{{Type: client.ActionOpen, Target: "file:///home/user/page.html"}}})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		list, err := r.Agent.Windows(t.Context(), id)
		return err == nil && len(list.Windows) == 1 && strings.Contains(list.Windows[0].Title, "Built here")
	}, rig.BootTimeout, time.Second)
	if dir := os.Getenv("BELLJAR_TEST_SHOTS"); dir != "" {
		shot, err := r.Agent.Screenshot(t.Context(), id, client.ScreenshotOptions{SettleMS: new(2000)})
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "built-without-mmdebstrap.png"), shot.Data, 0o644))
	}
}

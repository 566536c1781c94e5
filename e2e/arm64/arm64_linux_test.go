//go:build guest

// Package arm64 boots what an Apple silicon Mac would, on an emulated processor.
package arm64

import (
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/assets/recipes"
	"belljar/e2e/rig"
	"belljar/guest/wire"
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
)

//go:embed small.sh
var smallScript string

// smallRecipe has the desktop's kernel and modules, and a shell.
func smallRecipe(t *testing.T) *recipes.Recipe {
	desktop, err := recipes.Load("linux")
	if err != nil {
		t.Fatal(err)
	}
	modules := regexp.MustCompile(`(?ms)^while read -r group.*^done <[^\n]*\n`).FindString(string(desktop.Scripts[0]))
	return &recipes.Recipe{
		OnlyUnpacked: true,
		Packages:     []string{"linux-image-cloud-arm64", "bash", "coreutils", "e2fsprogs"},
		Files:        map[string][]byte{recipes.ModulesFile: desktop.Files[recipes.ModulesFile]},
		Scripts:      [][]byte{[]byte(smallScript + strings.NewReplacer("/boot/", "boot/", "/etc/", "etc/").Replace(modules) + "rm -r usr/lib/modules\n")},
	}
}

func TestTheKernelInitramfsAndAgentAnswerAnExec(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	dir := t.TempDir()
	agent := filepath.Join(dir, "agent")
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", agent, "belljar/guest/cmd/belljar-guest")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	// A store of its own keeps it out of the user's list of images.
	img, err := image.NewStore(filepath.Join(rig.Images(t), "tests")).For("arm64").EnsureRecipe(ctx, "small", smallRecipe(t), nil)
	if err != nil {
		t.Fatal(err)
	}

	launcher := machine.NewLauncher(machine.Options{Backends: []hypervisor.Backend{qemu.NewFor("arm64")}, Owner: dir, Agent: agent})
	m, err := launcher.BootToAgent(ctx, machine.Config{
		Plan: machine.Plan{Runtime: "qemu", Accelerator: "tcg", Image: img},
		ID:   "arm64", Dir: filepath.Join(dir, "machine"), CPUs: 1, MemoryMB: 512, DiskGB: 1, Disposable: true,
		Screen: client.Screen{Width: 640, Height: 480}, BootTimeout: 2 * time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Kill()
	var out strings.Builder
	exit, err := m.Guest().Exec(ctx, wire.Exec{Command: "uname -m >~/note && cat ~/note && id -u"}, &out, &out)
	if err != nil || exit.Code != 0 || out.String() != "aarch64\n1000\n" {
		t.Errorf("%q, %v, %v", out.String(), exit, err)
	}
	if err := m.Shutdown(ctx); err != nil {
		t.Error(err)
	}
}

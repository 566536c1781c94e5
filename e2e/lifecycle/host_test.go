//go:build guest && linux

package lifecycle

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"belljar/app/client"
	"belljar/app/registry/imagetest"
	"belljar/e2e/rig"
)

const nobody = 65534

func TestAnOrdinaryUserWithAnAwkwardHome(t *testing.T) {
	root := must(os.MkdirTemp("", "belljar-user-"))(t)
	t.Cleanup(func() { check(t, os.RemoveAll(root)) })
	options := rig.Options{Home: filepath.Join(root, "Zoë O'Brien, 日本語", strings.Repeat("a long folder,name=", 12), "my home")}
	check(t, os.MkdirAll(options.Home, 0o700))
	if os.Geteuid() == 0 {
		options.Prepare = asNobody(t, root)
	}
	r := rig.Start(t, options)
	s := r.Sandbox(t, small("awkward"))
	must(r.Agent.Suspend(t.Context(), s.ID))(t)
	must(r.Agent.Resume(t.Context(), s.ID))(t)
	r.Run(t, s.ID, "echo hi > ~/file")
	must(r.Agent.Screenshot(t.Context(), s.ID, client.ScreenshotOptions{}))(t)
	if status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", machineOf(t, r, s.ID))))(t); strings.Contains(string(status), "\nUid:\t0\t") {
		t.Error("QEMU runs as root")
	}
	check(t, r.Agent.Delete(t.Context(), s.ID))
	nothingLeft(t, r.Home)
}

// asNobody gives that user root, with copies of the programs and the image in it.
func asNobody(t *testing.T, root string) func(*exec.Cmd) {
	bin, images := filepath.Join(root, "bin"), filepath.Join(root, "images, mine")
	check(t, os.Mkdir(bin, 0o755))
	for _, argv := range [][]string{
		{"cp", filepath.Join(rig.Bin(t), "belljar"), filepath.Join(rig.Bin(t), rig.AgentName), bin},
		{"cp", "-R", "--reflink=auto", imagetest.OwnStore(t, rig.Images(t)) + "/.", images},
	} {
		if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", argv, err, out)
		}
	}
	return func(cmd *exec.Cmd) {
		// By now the rig has written its settings too.
		check(t, exec.Command("chown", "-R", fmt.Sprintf("%d:%d", nobody, nobody), root).Run())
		cmd.Path, cmd.Dir = filepath.Join(bin, "belljar"), root
		cmd.Env = append(cmd.Env, "HOME="+root, "BELLJAR_IMAGES="+images)
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
}

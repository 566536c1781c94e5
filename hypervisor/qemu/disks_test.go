//go:build linux

package qemu

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// QEMU's own tools write to the overlay and judge the copy.
func TestABranchGrowsAndIsCopiedWhole(t *testing.T) {
	run := func(args ...string) {
		t.Helper()
		out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput()
		require.NoError(t, err, "%v: %s", args, out)
	}
	b, first, copied, branch, flat := New(), t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	raw, err := b.Scratch(t.Context(), first, 1<<30)
	require.NoError(t, err)
	run("qemu-io", "-f", "raw", "-c", "write -P 1 0 3M", "-c", "write -P 2 900M 4k", raw)
	require.NoError(t, b.CopyDisk(t.Context(), first, copied))
	require.NoError(t, b.BranchDisk(t.Context(), copied, branch))
	require.NoError(t, os.RemoveAll(copied))

	overlay, err := b.Scratch(t.Context(), branch, 3<<30)
	require.NoError(t, err)
	opened := "driver=qcow2,file.filename=" + overlay + ",backing.driver=file,backing.filename=" + filepath.Join(branch, baseFile)
	run("qemu-io", "--image-opts", "-c", "write -P 3 4k 4k", "-c", "write -z 1M 1M", "-c", "write -P 4 2G 1M", opened)
	run("qemu-img", "check", overlay)
	run("qemu-img", "compare", "-f", "raw", "-F", "raw", raw, filepath.Join(branch, baseFile))

	require.NoError(t, b.CopyDisk(t.Context(), branch, flat))
	result := filepath.Join(flat, copyFile)
	run("qemu-img", "compare", "--image-opts", opened, "driver=file,filename="+result)
	info, err := os.Stat(result)
	require.NoError(t, err)
	require.EqualValues(t, 3<<30, info.Size())
	require.Less(t, info.Sys().(*syscall.Stat_t).Blocks*512, int64(8<<20))
}

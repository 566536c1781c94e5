package mkfs

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCheckerFindsNothingWrong(t *testing.T) {
	disk, err := os.Create(filepath.Join(t.TempDir(), "disk"))
	require.NoError(t, err)
	defer disk.Close()
	require.NoError(t, disk.Truncate(Bytes))
	require.NoError(t, Format(disk))
	out, err := exec.CommandContext(t.Context(), "/usr/sbin/e2fsck", "-fn", disk.Name()).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NotContains(t, string(out), "?", "it would mend something")
}

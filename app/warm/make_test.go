package warm

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/image"
	"belljar/app/machine"
	"belljar/hypervisor"
)

// A machine refuses too many disks before it needs a back end, which shows that it was given them.
func TestATemplateIsBootedWithItsSidecarsDisks(t *testing.T) {
	launcher := machine.NewLauncher(machine.Options{Backends: []hypervisor.Backend{nil}, Agent: "agent"})
	s := &Store{Options: Options{Dir: t.TempDir(), Launcher: launcher, Log: slog.New(slog.DiscardHandler)}}
	c := machine.Config{Plan: machine.Plan{Image: &image.Image{}}, Extra: make([]machine.Disk, hypervisor.MaxExtraDisks+1)}
	require.ErrorContains(t, s.Make(t.Context(), "key", c, func() {}), "extra disks")
}

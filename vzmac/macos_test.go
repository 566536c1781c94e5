//go:build unix

package vzmac

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/hypervisor"
)

func (m mac) names(dir string) (names []string) {
	entries, err := os.ReadDir(m.path(dir))
	require.NoError(m.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (m mac) read(name string) string {
	data, err := os.ReadFile(m.path(name))
	require.NoError(m.t, err)
	return string(data)
}

var bundleFiles = []string{hypervisor.MacAuxiliaryStorage, hypervisor.MacDisk, hypervisor.MacHardwareModel}

func TestEachMacIsACloneWithAnIdentityOfItsOwn(t *testing.T) {
	m := newMac(t)
	// A first clone was cut off.
	require.NoError(t, os.MkdirAll(m.path("a"), 0o700))
	require.NoError(t, os.WriteFile(m.path("a/Disk.img.partial"), []byte("half"), 0o600))
	a, b := m.start(m.macOS("a")), m.start(m.macOS("b"))
	identity := m.ask(a, "identity")
	assert.NotContains(t, []string{m.ask(b, "identity"), "the base's"}, identity)
	assert.Equal(t, m.read("bundle/Disk.img"), m.read("a/Disk.img"))

	require.NoError(t, os.WriteFile(m.path("a/AuxiliaryStorage"), []byte("changed"), 0o600))
	require.NoError(t, a.Stop(t.Context()))
	a = m.start(m.macOS("a"))
	assert.Equal(t, identity, m.ask(a, "identity"))
	assert.Equal(t, []string{"changed", "nvram", "nvram"}, []string{m.read("a/AuxiliaryStorage"), m.read("b/AuxiliaryStorage"), m.read("bundle/AuxiliaryStorage")})

	require.NoError(t, a.Stop(t.Context()))
	require.NoError(t, m.CopyDisk(t.Context(), m.path("a"), m.path("copy")))
	assert.Equal(t, bundleFiles, m.names("copy"))
	require.NoError(t, m.BranchDisk(t.Context(), m.path("copy"), m.path("c")))
	require.NoError(t, os.RemoveAll(m.path("copy")))
	assert.NotEqual(t, identity, m.ask(m.start(m.macOS("c")), "identity"))
	assert.Equal(t, "changed", m.read("c/AuxiliaryStorage"))
}

func TestADamagedBundleNeverReachesTheFramework(t *testing.T) {
	m := newMac(t)
	require.NoError(t, os.Remove(m.path("bundle/HardwareModel")))
	_, err := m.Start(t.Context(), m.macOS("a"))
	m.worded(err, "missing or damaged")
	require.NoError(t, os.WriteFile(m.path("bundle/HardwareModel"), nil, 0o600))
	_, err = m.Start(t.Context(), m.macOS("a"))
	m.worded(err, "missing or damaged")
	calls, _ := m.calls()
	assert.Empty(t, calls)
}

func TestAThirdMacIsRefused(t *testing.T) {
	m := newMac(t)
	first := m.start(m.macOS("a"))
	m.start(m.macOS("b"))
	m.start(m.linux("linux"))
	_, err := m.Start(t.Context(), m.macOS("c"))
	assert.True(t, m.worded(err, "two macOS guests"))
	assert.NoDirExists(t, m.path("c"))
	m.worded(m.InstallMac(t.Context(), m.installation("x.ipsw"), nil), "two macOS guests")

	require.NoError(t, first.Stop(t.Context()))
	m.direct(refuse("Start", codeLimit, "another app runs one"))
	_, err = m.Start(t.Context(), m.macOS("c"))
	assert.True(t, m.worded(err, "two macOS guests"))
	m.direct(script{})
	m.start(m.macOS("c"))
}

func TestABundleThatIsStillLockedIsTriedAgain(t *testing.T) {
	m := newMac(t)
	m.direct(refuse("Start", codeConfiguration, "Failed to lock auxiliary storage."))
	go func() {
		m.awaitCall("Start")
		time.Sleep(100 * time.Millisecond)
		m.direct(script{})
	}()
	m.start(m.macOS("a"))
}

func TestAMacGetsItsWindowAndItsSecret(t *testing.T) {
	m := newMac(t)
	spec := m.macOS("a")
	spec.Window, spec.ScreenWidth, spec.ScreenHeight, spec.Agent = "Set-up", 1440, 900, &hypervisor.Agent{Boot: []byte("secret")}
	vm := m.start(spec)
	m.awaitCall("Show Set-up 1440 900")
	assert.Equal(t, "secret", m.ask(vm, "hello"))
	m.tell(vm, "close-window")
	assert.Equal(t, hypervisor.Closed, vm.Wait().Cause)
	m.awaitCall("Stop")
}

func (m mac) installation(ipsw string) hypervisor.MacInstall {
	require.NoError(m.t, os.WriteFile(m.path(ipsw), nil, 0o600))
	require.NoError(m.t, os.RemoveAll(m.path("new")))
	require.NoError(m.t, os.Mkdir(m.path("new"), 0o700))
	return hypervisor.MacInstall{IPSW: m.path(ipsw), Bundle: m.path("new"), DiskBytes: 3<<20 + 1, CPUs: 4, MemoryMB: 1024}
}

func TestInstalling(t *testing.T) {
	m := newMac(t)
	url, err := m.LatestRestoreImage(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "https://a.test/x.ipsw", url)

	install := m.installation("real.ipsw")
	require.NoError(t, os.Symlink(install.IPSW, m.path("link.ipsw")))
	install.IPSW = m.path("link.ipsw")
	image, err := m.InspectRestoreImage(t.Context(), install.IPSW)
	require.NoError(t, err)
	assert.Equal(t, hypervisor.RestoreImage{Version: "15.1.0", Build: "24B83", MinCPUs: 2, MinMemoryMB: 4096}, image)

	var fractions []float64
	require.NoError(t, m.InstallMac(t.Context(), install, func(f float64) { fractions = append(fractions, f) }))
	calls, running := m.calls()
	assert.Equal(t, []string{"Latest", "Load real.ipsw", "Load real.ipsw", "NewMachine 4 4096", "Install", "Stop"}, calls)
	assert.Empty(t, running)
	assert.Equal(t, []float64{0.5}, fractions)
	assert.Equal(t, bundleFiles, m.names("new"))
	assert.Len(t, m.read("new/Disk.img"), 4<<20)
	assert.Equal(t, "for model", m.read("new/AuxiliaryStorage"))
	assert.ErrorIs(t, m.InstallMac(t.Context(), install, nil), os.ErrExist)

	spec := m.macOS("a")
	spec.Root = install.Bundle
	m.start(spec)
}

func TestAnInstallationFailsOrIsCancelled(t *testing.T) {
	m := newMac(t)
	ctx, cancel := context.WithCancel(t.Context())
	assert.ErrorIs(t, m.InstallMac(ctx, m.installation("endless.ipsw"), func(float64) { cancel() }), context.Canceled)
	calls, running := m.calls()
	assert.Equal(t, "Cancelled", calls[len(calls)-1], "the machine must not be stopped under the installer")
	assert.Empty(t, running)

	m.direct(refuse("Install", codeInstallation, ""))
	m.worded(m.InstallMac(t.Context(), m.installation("x.ipsw"), nil), "could not be installed")
	_, err := m.InspectRestoreImage(t.Context(), filepath.Join(m.dir, "gone.ipsw"))
	m.worded(err, "cannot be found")

	m.facts.Arch = "amd64"
	_, err = m.LatestRestoreImage(t.Context())
	m.worded(err, "Apple silicon")
	_, err = m.Start(t.Context(), m.macOS("a"))
	m.worded(err, "Apple silicon")
}

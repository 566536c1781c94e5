package description

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/guest/wire"
	"belljar/hypervisor"
)

func TestDescriptions(t *testing.T) {
	for want, spec := range map[string]hypervisor.Spec{
		`{"cpus":2,"memory_mb":1024,"identity":"/d/MachineIdentifier",
		"linux":{"kernel":"/k","initrd":"/i","cmdline":"quiet console=hvc0 belljar.platform=vz belljar.announce=belljar-is-booting"},
		"disks":[{"path":"/root","serial":"root","read_only":true},{"path":"/s","serial":"scratch","disposable":true}]}`: {
			OS: hypervisor.Linux, Dir: "/d", CPUs: 2, MemoryMB: 1024, Root: "/root", Scratch: "/s", Disposable: true,
			Kernel: &hypervisor.Kernel{Image: "/k", ELF: "/elf", Initrd: "/i", Cmdline: "quiet"},
		},
		`{"cpus":4,"memory_mb":4096,"identity":"/d/MachineIdentifier","disks":[{"path":"/d/Disk.img"}],
		"mac":{"hardware_model":"/d/HardwareModel","auxiliary_storage":"/d/AuxiliaryStorage","width":1440,"height":900,"window":"Set-up"}}`: {
			OS: hypervisor.MacOS, Dir: "/d", CPUs: 4, MemoryMB: 4096, Root: "/base", ScreenWidth: 1440, ScreenHeight: 900, Window: "Set-up",
		},
	} {
		m, err := Of(spec)
		require.NoError(t, err)
		got, err := json.Marshal(m)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(got))
	}
	for _, system := range []hypervisor.OS{hypervisor.Windows, hypervisor.Linux} {
		_, err := Of(hypervisor.Spec{OS: system})
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
	assert.EqualValues(t, wire.SocketPort, AgentPort)
}

func TestASizeIsBroughtWithinTheLimits(t *testing.T) {
	limits := Limits{MinCPUs: 1, MaxCPUs: 8, MinMemoryMB: 128, MaxMemoryMB: 8192}
	assert.Equal(t, Machine{CPUs: 8, MemoryMB: 128}, Machine{CPUs: 9, MemoryMB: 1}.Within(limits))
	assert.Equal(t, Machine{CPUs: 1, MemoryMB: 8192}, Machine{MemoryMB: 9000}.Within(limits))
	assert.Equal(t, Machine{CPUs: 2, MemoryMB: 2048}, Machine{CPUs: 2, MemoryMB: 2048}.Within(limits))
}

func TestFilesThatWouldHangAMachineAreRefused(t *testing.T) {
	plain, sector := strings.Repeat("\x00", 0x38)+"\x41\x52\x4d\x64", strings.Repeat("x", 512)
	for _, c := range []struct{ arch, kernel, disk, says string }{
		{"arm64", plain, sector, ""},
		{"amd64", "a bzImage", sector, ""},
		{"arm64", "\x1f\x8b" + sector, sector, "compressed"},
		{"arm64", "MZ\x00\x00zimg", sector, "compressed"},
		{"arm64", "", sector, "damaged"},
		{"arm64", plain, sector + "x", "damaged"},
		{"arm64", plain, "", "damaged"},
	} {
		kernel, disk := filepath.Join(t.TempDir(), "kernel"), filepath.Join(t.TempDir(), "disk")
		require.NoError(t, errors.Join(os.WriteFile(kernel, []byte(c.kernel), 0o600), os.WriteFile(disk, []byte(c.disk), 0o600)))
		err := Machine{Linux: &Linux{Kernel: kernel, Initrd: disk}, Disks: []Disk{{Path: disk}}}.Check(c.arch)
		if c.says == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.says)
		}
	}
}

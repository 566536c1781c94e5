package machine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/shirou/gopsutil/v4/cpu"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/screen"
	"belljar/guest/wire"
)

// ErrMemoryLost is in the chain of a Boot's error when Config.Memory cannot be
// used. The disk still boots.
var ErrMemoryLost = errors.New("the saved memory cannot be used")

const (
	savedFile    = "machine.json"
	savedVersion = 1
	// screenFile has the picture that saved.Screen names.
	screenFile = "screen.bin"
)

// saved lies beside the back end's own files of a saved machine.
type saved struct {
	Version  int      `json:"version"`
	Secret   []byte   `json:"secret"`
	Hardware hardware `json:"hardware"`
	Screen   string   `json:"screen,omitempty"`
}

// hardware is what saved memory must find unchanged. The hypervisor's version
// is not among it: only the hypervisor knows which of its files it can read.
type hardware struct {
	Runtime     string        `json:"runtime"`
	Accelerator string        `json:"accelerator"`
	Processor   string        `json:"processor,omitempty"`
	ImageDigest string        `json:"image_digest"`
	ExtraDisks  string        `json:"extra_disks,omitempty"`
	CPUs        int           `json:"cpus"`
	MemoryMB    int           `json:"memory_mb"`
	DiskGB      int           `json:"disk_gb"`
	Screen      client.Screen `json:"screen"`
}

func (c Config) hardware() hardware {
	h := hardware{
		Runtime: c.Runtime, Accelerator: c.Accelerator, ImageDigest: c.Image.Sum(), ExtraDisks: diskDigests(c.Extra),
		CPUs: c.CPUs, MemoryMB: c.MemoryMB, DiskGB: c.DiskGB, Screen: c.Screen,
	}
	if c.HardwareIsolated { // An emulated processor is the same on every host.
		h.Processor = processor()
	}
	return h
}

// processor names the host's processor and its features.
var processor = sync.OnceValue(func() string {
	cores, err := cpu.Info()
	if err != nil || len(cores) == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%s, %.6x", cores[0].ModelName, sha256.Sum256(fmt.Append(nil, cores[0].Flags)))
})

// readSaved checks that c.Memory suits the machine.
func (c Config) readSaved() (s saved, err error) {
	if err := home.ReadJSON(filepath.Join(c.Memory, savedFile), savedVersion, &s); err != nil {
		return s, err
	}
	if s.Hardware != c.hardware() {
		return s, fmt.Errorf("it was saved on %+v, not %+v", s.Hardware, c.hardware())
	}
	return s, nil
}

// keptScreen has no frames if they cannot be read, and the guest then sends its whole screen.
func (c Config) keptScreen(s saved) screen.Kept {
	path, kept := filepath.Join(c.Memory, screenFile), screen.Kept{Name: s.Screen}
	if info, err := os.Stat(path); err == nil && info.Size() <= 5*wire.MaxScreenSide*wire.MaxScreenSide {
		kept.Frames, _ = os.ReadFile(path)
	}
	return kept
}

// Fingerprint changes whenever a machine that boots now would differ from one
// that booted earlier with the same Config.
func (l *Launcher) Fingerprint(ctx context.Context, c Config) (string, error) {
	b, backendErr := l.Backend(c.Runtime)
	path, pathErr := l.agentPath()
	if err := cmp.Or(backendErr, pathErr); err != nil {
		return "", err
	}
	agent, err := l.agent.digest(path)
	if err != nil {
		return "", err
	}
	all, err := json.Marshal([]any{savedVersion, c.hardware(), processor(), b.Probe(ctx).Version, agent, kernelCmdline})
	return fmt.Sprintf("%.16x", sha256.Sum256(all)), err
}

// digestCache keeps a file's digest for as long as the file stays the same.
type digestCache struct {
	mu   sync.Mutex
	file os.FileInfo
	sum  [sha256.Size]byte
}

func (c *digestCache) digest(path string) ([sha256.Size]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, err := os.Stat(path)
	if err != nil || c.file != nil && os.SameFile(c.file, file) && c.file.ModTime().Equal(file.ModTime()) {
		return c.sum, err
	}
	f, err := os.Open(path)
	if err != nil {
		return c.sum, err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if _, err = f.WriteTo(hash); err == nil {
		c.file, c.sum = file, [sha256.Size]byte(hash.Sum(nil))
	}
	return c.sum, err
}

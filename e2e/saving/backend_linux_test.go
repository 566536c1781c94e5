package saving

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"belljar/guest/agent"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

// The files in a home through which a test steers the fake machines.
const (
	// faultFile holds "kill N" or "full N", for the Nth step from when it appears. It goes when it strikes.
	// "wait N" instead holds that step up, for as long as the waitFile that it makes is there.
	faultFile   = "fault"
	waitFile    = "waiting"
	privateFile = "private-mb"
	upgradeFile = "upgraded"
	diskFile    = "disk.img"
)

// backend runs guests that know one word in their memory and one on their disk.
// That of the runtime "forks" can do all; "pauses" only pauses and copies disks.
type backend struct {
	name, home string

	mu sync.Mutex
}

// step is a point at which the daemon may be killed, or the disk be full.
func (b *backend) step() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	path := filepath.Join(b.home, faultFile)
	text, _ := os.ReadFile(path)
	kind, number, _ := strings.Cut(string(text), " ")
	switch left, err := strconv.Atoi(number); {
	case err != nil:
		return nil //nolint:nilerr // There is no fault to come.
	case left > 1:
		return os.WriteFile(path, fmt.Append(nil, kind, " ", left-1), 0o600)
	}
	if kind == "wait" {
		waiting := filepath.Join(b.home, waitFile)
		for err := os.Rename(path, waiting); err == nil; _, err = os.Stat(waiting) {
			time.Sleep(time.Millisecond)
		}
		return nil
	}
	if _ = os.Remove(path); kind == "kill" {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	return syscall.ENOSPC
}

// write has a step before, in the middle and after.
func (b *backend) write(path string, data []byte) error {
	for _, part := range [][]byte{data[:len(data)/2], data} {
		if err := b.step(); err != nil {
			return err
		}
		if err := os.WriteFile(path, part, 0o600); err != nil {
			return err
		}
	}
	return b.step()
}

func (b *backend) Name() string                     { return b.name }
func (*backend) Reap(context.Context, string) error { return nil }

func (b *backend) Probe(context.Context) hypervisor.Status {
	return hypervisor.Status{Accelerators: []hypervisor.Accelerator{{Name: "fake"}}, Forks: b.name == "forks"}
}

func (*backend) Scratch(_ context.Context, dir string, _ int64) (string, error) {
	f, err := os.OpenFile(filepath.Join(dir, diskFile), os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	return f.Name(), f.Close()
}

func (b *backend) CopyDisk(_ context.Context, from, to string) error {
	data, err := os.ReadFile(filepath.Join(from, diskFile))
	if err != nil {
		return err
	}
	return b.write(filepath.Join(to, diskFile), data)
}

func (b *backend) BranchDisk(ctx context.Context, from, to string) error {
	return b.CopyDisk(ctx, from, to)
}

// memory is all that a guest loses when its power goes.
type memory struct {
	Secret []byte
	Word   string
	// Disk is what it believes its disk to hold.
	Disk      string
	Env       map[string]string
	Frozen    bool
	Clipboard string
	Started   []wire.Exec
}

type vm struct {
	*backend
	spec    hypervisor.Spec
	streams chan io.ReadWriteCloser
	ended   chan struct{}
	end     func()

	state sync.Mutex
	memory
}

func (b *backend) Start(_ context.Context, spec hypervisor.Spec) (hypervisor.Machine, error) {
	m := &vm{backend: b, spec: spec, streams: make(chan io.ReadWriteCloser), ended: make(chan struct{})}
	m.end = sync.OnceFunc(func() { close(m.ended) })
	if err := errors.Join(b.step(), m.load()); err != nil {
		return nil, err
	}
	go func() {
		_ = m.server().Serve(func() (io.ReadWriteCloser, error) {
			select {
			case stream := <-m.streams:
				return stream, nil
			case <-m.ended:
				return nil, io.EOF
			}
		}, m.Secret)
	}()
	if b.name == "forks" {
		return forker{m}, nil
	}
	return m, nil
}

func (m *vm) load() error {
	disk, err := os.ReadFile(m.spec.Scratch)
	if err != nil {
		return err
	}
	if m.spec.Memory == "" {
		initrd, err := os.ReadFile(m.spec.Kernel.Initrd)
		if err != nil {
			return err
		}
		var boot wire.Boot
		_, fields, _ := strings.Cut(string(initrd), "{")
		err = json.NewDecoder(strings.NewReader("{" + fields)).Decode(&boot)
		m.memory = memory{Secret: boot.Secret, Word: "none", Disk: string(disk)}
		return err
	}
	saved, _ := os.ReadFile(filepath.Join(m.spec.Memory, "memory.img"))
	if _, err := os.Stat(filepath.Join(m.home, upgradeFile)); err == nil || json.Unmarshal(saved, &m.memory) != nil {
		return hypervisor.ErrNotRestored
	}
	if m.Disk != string(disk) {
		m.Word = "WRECKED"
	}
	return nil
}

func command[A any](m *vm, s *agent.Server, op wire.Op, do func(A)) {
	agent.Command(s, op, func(_ context.Context, args A) error {
		m.state.Lock()
		defer m.state.Unlock()
		do(args)
		return nil
	})
}

func (m *vm) server() *agent.Server {
	s := agent.NewServer()
	for _, op := range []wire.Op{wire.OpReady, wire.OpNetwork, wire.OpInput, wire.OpScrub} {
		command(m, s, op, func(json.RawMessage) {})
	}
	agent.Command(s, wire.OpFlush, func(context.Context, struct{}) error { return m.step() })
	command(m, s, wire.OpRenew, func(r wire.Renewal) { m.Secret = r.Secret; _ = m.step() })
	command(m, s, wire.OpShutdown, func(struct{}) { m.end() })
	command(m, s, wire.OpFreeze, func(f wire.Freeze) { m.Frozen = f.Frozen })
	command(m, s, wire.OpSetClipboard, func(t wire.Text) { m.Clipboard = t.Text })
	command(m, s, wire.OpConfigure, func(c wire.Configure) {
		if c.Env != nil {
			m.Env = c.Env
		}
	})
	agent.Stream(s, wire.OpScreen, draw)
	agent.Stream(s, wire.OpExec, m.exec)
	m.handleLaunch(s)
	s.HandleConnect(agent.DialLocal) // Its localhost is the test's.
	return s
}

func draw(c *agent.Call, _ struct{}) error {
	screen := image.Rect(0, 0, screenSide, screenSide)
	_ = c.Answer(nil)
	frames := wire.AppendScreenFrame(nil, wire.FrameScreenSize, wire.BoxOf(screen), nil)
	for {
		if _, err := c.Write(frames); err != nil {
			return err
		}
		if _, err := c.Read(make([]byte, 1)); err != nil {
			return err
		}
		frames = wire.AppendScreenFrame(nil, wire.FrameSynced, wire.BoxOf(image.Rectangle{}), nil)
	}
}

// exec writes its command, unless that is "read", to memory and disk. It prints the memory.
func (m *vm) exec(c *agent.Call, req wire.Exec) error {
	m.state.Lock()
	defer m.state.Unlock()
	if req.Command != "read" {
		m.Word, m.Disk = req.Command, req.Command
		if err := os.WriteFile(m.spec.Scratch, []byte(m.Disk), 0o600); err != nil {
			return err
		}
	}
	out, err := json.Marshal(m.memory)
	return errors.Join(err, c.Answer(nil), wire.WriteFrame(c, wire.FrameData, out), wire.WriteJSON(c, wire.FrameExit, wire.Exit{}))
}

func (m *vm) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	host, guest := net.Pipe()
	select {
	case m.streams <- guest:
		return host, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (m *vm) Wait() hypervisor.Exit {
	<-m.ended
	return hypervisor.Exit{Cause: hypervisor.Stopped}
}

func (m *vm) Stop(context.Context) error {
	_ = m.step()
	m.end()
	return nil
}

func (*vm) Pause(context.Context) error  { return nil }
func (*vm) Resume(context.Context) error { return nil }

type forker struct{ *vm }

func (m forker) Save(_ context.Context, to string) error {
	m.state.Lock()
	defer m.state.Unlock()
	data, err := json.Marshal(m.memory)
	return errors.Join(err, m.write(filepath.Join(to, "memory.img"), data))
}

func (m forker) Snapshot(ctx context.Context, to string) (time.Duration, error) {
	return time.Millisecond, errors.Join(m.Save(ctx, to), m.CopyDisk(ctx, m.spec.Dir, to))
}

func (m forker) PrivateBytes() (int64, error) {
	text, _ := os.ReadFile(filepath.Join(m.home, privateFile))
	mb, _ := strconv.Atoi(string(text))
	return int64(mb) << 20, nil
}

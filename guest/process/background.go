package process

import (
	"cmp"
	"context"
	"crypto/rand"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"belljar/guest/wire"
)

const (
	defaultBackground = 64
	defaultKept       = 1 << 20
)

// background is a command that outlives the call that started it.
type background struct {
	id             string
	named          bool
	group          Group
	stop           context.CancelFunc
	stdout, stderr tail
	done           chan struct{}
	exit           wire.Exit // set before done closes
}

func (b *background) ended() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// Spawn serves wire.OpSpawn.
func (r *Runner) Spawn(_ context.Context, req wire.Exec) (wire.ProcessID, error) {
	if err := r.makeRoom(cmp.Or(req.MaxBackground, defaultBackground)); err != nil {
		return wire.ProcessID{}, err
	}
	cmd, err := r.Command(req)
	if err != nil {
		return wire.ProcessID{}, err
	}
	return r.SpawnPrepared(cmd, req)
}

// SpawnPrepared is Spawn for a command of the caller's making. The calling thread starts it.
func (r *Runner) SpawnPrepared(cmd *exec.Cmd, req wire.Exec) (wire.ProcessID, error) {
	j, err := r.startPrepared(cmd, req)
	if err != nil {
		return wire.ProcessID{}, err
	}
	ctx, stop := context.WithCancel(context.Background())
	b := &background{id: cmp.Or(req.ID, strings.ToLower(rand.Text()[:12])), named: req.ID != "", group: j.group, stop: stop, done: make(chan struct{})}
	b.stdout.limit = cmp.Or(req.MaxOutput, defaultKept)
	b.stderr.limit = b.stdout.limit
	go func() {
		b.exit = j.wait(ctx, &b.stdout, &b.stderr)
		close(b.done)
		stop()
		r.retire(j.group)
	}()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.background = append(r.background, b)
	return wire.ProcessID{ID: b.id}, nil
}

// makeRoom forgets the oldest command that has ended, if too many are remembered.
func (r *Runner) makeRoom(maxBackground int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.background) >= maxBackground {
		i := slices.IndexFunc(r.background, func(b *background) bool { return !b.named && b.ended() })
		if i < 0 {
			return wire.Errorf(wire.TooLarge, "The sandbox already runs %d background commands. Stop one first.", len(r.background))
		}
		r.background = slices.Delete(r.background, i, i+1)
	}
	return nil
}

func (r *Runner) find(id string) (*background, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range r.background {
		if b.id == id {
			return b, nil
		}
	}
	return nil, wire.Errorf(wire.NotFound, "There is no background command with the id %q.", id)
}

// Process serves wire.OpProcess.
func (r *Runner) Process(_ context.Context, q wire.ProcessQuery) (wire.Process, error) {
	b, err := r.find(q.ID)
	if err != nil {
		return wire.Process{}, err
	}
	p := wire.Process{Running: !b.ended()}
	if !p.Running {
		p.Exit, p.Left = b.exit, b.group.populated()
	}
	var cutOut, cutErr bool
	p.Stdout, cutOut = b.stdout.last(q.MaxOutput)
	p.Stderr, cutErr = b.stderr.last(q.MaxOutput)
	p.Exit.Truncated = cutOut || cutErr
	return p, nil
}

// Kill serves wire.OpKill. The command's output can still be read afterwards.
func (r *Runner) Kill(ctx context.Context, q wire.ProcessID) error {
	b, err := r.find(q.ID)
	if err != nil {
		return err
	}
	b.stop()
	select {
	case <-b.done:
	case <-ctx.Done():
	}
	// A command that had ended may have left others running.
	b.group.Kill()
	b.group.awaitEmpty()
	return nil
}

// tail keeps the last limit bytes written to it.
type tail struct {
	mu      sync.Mutex
	limit   int
	data    []byte
	written int
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += len(p)
	if t.data = append(t.data, p...); len(t.data) > t.limit {
		t.data = t.data[len(t.data)-t.limit:]
	}
	return len(p), nil
}

// last returns up to n bytes, and whether there were more.
func (t *tail) last(n int) ([]byte, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := slices.Clone(t.data[len(t.data)-min(max(n, 0), len(t.data)):])
	return data, len(data) < t.written
}

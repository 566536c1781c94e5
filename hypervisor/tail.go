package hypervisor

import (
	"strings"
	"sync"
)

const tailBytes = 16 << 10

// Tail keeps the last bytes written to it. A guest can write to its console
// without end, so a console never goes to a file.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(len(p)-tailBytes, 0):]...)
	if len(t.kept) > 2*tailBytes {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-tailBytes:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.kept[max(len(t.kept)-tailBytes, 0):]))
}

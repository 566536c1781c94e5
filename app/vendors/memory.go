package vendors

import (
	"cmp"
	"slices"
	"sync"
)

// Memory is what the vendors' tools keep of one sandbox between calls.
type Memory struct {
	// editing is held through an edit, so that two never undo each other.
	editing sync.Mutex
	// versions are files as they were before edits, oldest first. editing guards it.
	versions []version

	mu  sync.Mutex
	url string
}

type version struct {
	path, content string
	existed       bool
}

// keep drops the oldest versions, until all fit in the budget.
func (m *Memory) keep(v version, budget int) {
	const overhead = 64
	m.versions = append(m.versions, v)
	for i, v := range slices.Backward(m.versions) {
		if budget -= len(v.path) + len(v.content) + overhead; budget < 0 {
			m.versions = slices.Delete(m.versions, 0, i+1)
			return
		}
	}
}

// opened notes a URL, if there is one, and returns the last.
func (m *Memory) opened(url string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.url = cmp.Or(url, m.url, "about:blank")
	return m.url
}

package api

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var sandboxID = regexp.MustCompile(`^sb_[a-z0-9]{1,64}$`)

// sandboxIDOf is the ID of the sandbox that {ref} names, deleted or not.
func sandboxIDOf(ctx context.Context) string {
	p := passOf(ctx)
	if p.sandbox == nil {
		return p.deletedID
	}
	return p.sandbox.ID()
}

// findDeleted returns notFound unless ref is an ID that has a history.
func (s *Server) findDeleted(p *pass, ref string, notFound error) error {
	id := strings.ToLower(strings.TrimSpace(ref))
	if s.HistoryDir == "" || !sandboxID.MatchString(id) {
		return notFound
	}
	if _, err := os.Stat(filepath.Join(s.HistoryDir, id)); err != nil {
		return notFound
	}
	p.deletedID = id
	return nil
}

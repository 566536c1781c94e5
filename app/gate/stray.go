package gate

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// How much of a refused request's body is searched, and for how long.
const (
	refusedBodyBytes = 1 << 20
	refusedBodyTime  = 2 * time.Second
)

// spotText raises an alert for each placeholder in text, and returns the other
// secrets. Case is ignored, as names lose theirs.
func (c *conn) spotText(text string, astray []Secret) (unseen []Secret) {
	text = strings.ToLower(text)
	for _, secret := range astray {
		if strings.Contains(text, strings.ToLower(secret.Placeholder)) {
			c.noteStray(secret.Name)
		} else {
			unseen = append(unseen, secret)
		}
	}
	return unseen
}

func (c *conn) spotHead(r *http.Request, astray []Secret) (unseen []Secret) {
	if len(astray) == 0 {
		return nil
	}
	parts := []string{r.Host, r.RequestURI, r.URL.Path}
	for name, values := range r.Header {
		for _, value := range values {
			login, _ := basicLogin(value)
			parts = append(parts, name, value, login)
		}
	}
	return c.spotText(strings.Join(parts, "\n"), astray)
}

// spotRefused searches a request that goes nowhere. A secret's own host is not elsewhere.
func (c *conn) spotRefused(w http.ResponseWriter, r *http.Request, why *refusal) {
	astray := slices.DeleteFunc(c.secrets(), func(s Secret) bool { return why.host == "" && s.Hosts.Covers(c.host, c.port) })
	astray = c.spotHead(r, astray)
	if len(astray) > 0 && r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(refusedBodyTime))
		_, _ = io.CopyN(io.Discard, c.spotting(r.Body, astray), refusedBodyBytes)
	}
}

// spotting raises an alert the first time that each placeholder is read from r.
func (c *conn) spotting(r io.Reader, astray []Secret) io.Reader {
	if len(astray) == 0 {
		return r
	}
	s := &spotter{c: c, unseen: slices.Clone(astray)}
	for _, secret := range astray {
		s.overlap = max(s.overlap, len(secret.Placeholder))
	}
	return io.TeeReader(r, s)
}

type spotter struct {
	c       *conn
	unseen  []Secret
	overlap int
	tail    []byte // the last bytes, where a placeholder may have begun
}

func (s *spotter) Write(p []byte) (int, error) {
	s.tail = append(s.tail, p[:min(len(p), s.overlap)]...)
	s.unseen = slices.DeleteFunc(s.unseen, func(secret Secret) bool {
		placeholder := []byte(secret.Placeholder)
		seen := bytes.Contains(s.tail, placeholder) || bytes.Contains(p, placeholder)
		if seen {
			s.c.noteStray(secret.Name)
		}
		return seen
	})
	last := s.tail
	if len(p) > s.overlap {
		last = p
	}
	s.tail = append(s.tail[:0], last[max(0, len(last)-s.overlap):]...)
	return len(p), nil
}

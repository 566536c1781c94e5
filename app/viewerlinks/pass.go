package viewerlinks

import (
	"context"
	"slices"
	"sync"
	"time"

	"belljar/app/fault"
	"belljar/app/settings"
)

// reconnectTime is how long a viewer may be away and still count as open.
const reconnectTime = 10 * time.Minute

// session is one viewer that was opened with a link.
type session struct {
	Hash string `json:"hash"`
	// Streams is stored so that a viewer which a crash cut off can come back.
	Streams  int       `json:"streams,omitempty"`
	LastSeen time.Time `json:"last_seen"`
}

func (s *session) alive(now time.Time) bool {
	return s.Streams > 0 || now.Before(s.LastSeen.Add(reconnectTime))
}

// Pass admits one request. Close it when the request is over.
type Pass struct {
	Link

	store   *Store
	entry   *entry
	session *session // nil for a ticket
	secret  string
	close   sync.Once
}

// Admit checks a link's ticket or a viewer's key.
func (s *Store) Admit(secret string) (*Pass, error) {
	hash, now := digest(secret), time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		pass := &Pass{Link: e.Link, store: s, entry: e, secret: secret}
		if i := slices.IndexFunc(e.Sessions, func(s *session) bool { return s.Hash == hash }); i >= 0 {
			pass.session = e.Sessions[i]
		} else if e.Hash != hash {
			continue
		}
		if e.expired(now) && (pass.session == nil || !pass.session.alive(now)) {
			return nil, errExpired
		}
		e.passes++
		return pass, nil
	}
	return nil, errUnknown
}

// Context ends, with a *fault.Error as its cause, when the link is revoked or
// its sandbox's context ends. Expiry does not end it.
func (p *Pass) Context() context.Context { return p.entry.life }

// Close is safe to repeat.
func (p *Pass) Close() {
	p.close.Do(func() {
		p.store.mu.Lock()
		defer p.store.mu.Unlock()
		p.entry.passes--
	})
}

// Key returns a new viewer's key for a ticket. For a key it returns that same
// key, so that no more viewers can be opened once the link has expired.
func (p *Pass) Key(config *settings.Config) (string, error) {
	if p.session != nil {
		return p.secret, nil
	}
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	e := p.entry
	for len(e.Sessions) >= settings.ViewersPerLink.In(config) {
		oldest := slices.IndexFunc(e.Sessions, func(s *session) bool { return s.Streams == 0 })
		if oldest < 0 {
			return "", settings.ViewersPerLink.Refusal(config, fault.Conflict, "The number of viewers open on this link")
		}
		e.Sessions = slices.Delete(e.Sessions, oldest, oldest+1)
	}
	key, hash := newSecret()
	e.Sessions = append(e.Sessions, &session{Hash: hash, LastSeen: time.Now()})
	p.store.trySave()
	return key, nil
}

// KeepOpen marks the pass's viewer as open until leave is called.
func (p *Pass) KeepOpen() (leave func()) {
	if p.session == nil {
		return func() {}
	}
	p.countStream(1)
	return sync.OnceFunc(func() { p.countStream(-1) })
}

func (p *Pass) countStream(change int) {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	p.session.Streams += change
	p.session.LastSeen = time.Now()
	p.store.trySave()
}

// Package viewerlinks makes, checks and revokes the links that open the viewer.
//
// A link's ticket works until it expires. Each viewer trades it for a key of
// its own, which goes on working while that viewer stays open. Only hashes of
// either are kept.
package viewerlinks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/app/tokens"
)

const formatVersion = 1

const askAgain = "Choose View in Belljar's menu, or ask for a new link."

var (
	errRevoked = fault.New(fault.Unauthorized, "This link was withdrawn.").WithHint(askAgain)
	errExpired = fault.New(fault.Unauthorized, "This link has expired.").WithHint(askAgain)
	errUnknown = fault.New(fault.Unauthorized, "This link does not work.").
			WithHint("It may be incomplete, expired or withdrawn, or its sandbox may be gone. " + askAgain)
)

type file struct {
	Version int      `json:"version"`
	Links   []*entry `json:"links"`
}

// LifeOf returns a sandbox's context, whose cause has the code cancelled if the
// sandbox was deleted, or nil if there is no such sandbox.
type LifeOf func(sandboxID string) context.Context

// Store holds the viewer links of one home.
type Store struct {
	path   string
	lifeOf LifeOf
	log    *slog.Logger

	mu      sync.Mutex
	entries []*entry
}

// Open reads the links kept at path, but for those whose sandbox does not exist.
func Open(path string, lifeOf LifeOf, log *slog.Logger) (*Store, error) {
	var stored file
	err := home.ReadJSON(path, formatVersion, &stored)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read: %w. Deleting it withdraws every viewer link, and loses nothing else", path, err)
	}
	s := &Store{path: path, lifeOf: lifeOf, log: log}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range stored.Links {
		if e == nil || !s.add(e) {
			continue
		}
		e.Sessions = slices.DeleteFunc(e.Sessions, func(s *session) bool { return s == nil })
		for _, cutOff := range e.Sessions {
			if cutOff.Streams > 0 {
				cutOff.Streams, cutOff.LastSeen = 0, time.Now()
			}
		}
	}
	s.trySave()
	return s, nil
}

// Create makes a link. Its ticket is returned once and never stored.
func (s *Store) Create(sandboxID string, maker *tokens.Caller, req client.ViewerLinkRequest, config *settings.Config) (Link, string, error) {
	return s.create(sandboxID, false, maker, req, config)
}

// CreatePast makes a link to a deleted sandbox's timeline, and leaves out the grants for a guest.
func (s *Store) CreatePast(sandboxID string, maker *tokens.Caller, req client.ViewerLinkRequest, config *settings.Config) (Link, string, error) {
	if !req.Owner {
		return Link{}, "", fault.New(fault.NotFound, "The sandbox is gone.").WithHint("A link with owner shows its timeline.")
	}
	return s.create(sandboxID, true, maker, client.ViewerLinkRequest{TTLS: req.TTLS, Owner: true, ViewOnly: true}, config)
}

func (s *Store) create(sandboxID string, past bool, maker *tokens.Caller, req client.ViewerLinkRequest, config *settings.Config) (Link, string, error) {
	grants, ttl, err := check(req, maker.Owner)
	if err != nil {
		return Link{}, "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	// Counted for each maker, so that an agent cannot use up the owner's.
	others := slices.DeleteFunc(slices.Clone(s.entries), func(e *entry) bool {
		return e.SandboxID != sandboxID || e.MakerID != maker.ID || !e.inUse(now)
	})
	if len(others) >= settings.ViewerLinks.In(config) {
		return Link{}, "", settings.ViewerLinks.Refusal(config, fault.NoCapacity, "The number of viewer links")
	}
	ticket, hash := newSecret()
	e := &entry{Hash: hash, Link: Link{
		ID: "vl_" + strings.ToLower(rand.Text()[:16]), SandboxID: sandboxID, MakerID: maker.ID,
		Past: past, Grants: grants, ExpiresAt: now.Add(ttl).UTC().Truncate(time.Second),
	}}
	if !s.add(e) {
		return Link{}, "", fault.New(fault.NotFound, "The sandbox is gone.")
	}
	if err := s.save(); err != nil {
		s.remove(err, func(other *entry) bool { return other == e })
		return Link{}, "", err
	}
	return e.Link, ticket, nil
}

// Revoke ends a link and all that is open on it. The owner may revoke any link,
// and an agent its own.
func (s *Store) Revoke(sandboxID, id string, caller *tokens.Caller) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.remove(errRevoked, func(e *entry) bool {
		return e.SandboxID == sandboxID && strings.EqualFold(e.ID, strings.TrimSpace(id)) && (caller.Owner || caller.ID == e.MakerID)
	})
	if !found {
		return fault.New(fault.NotFound, "This sandbox has no viewer link %.80q.", id).WithHint("It may have expired or been revoked already.")
	}
	if s.save() == nil {
		return nil
	}
	// On a full disk, better to lose every link at the next start than to revive this one.
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return home.WriteFailure(err)
	}
	return nil
}

// add keeps a link for as long as its sandbox exists, if that does, or one to the past
// until it expires. It needs mu.
func (s *Store) add(e *entry) bool {
	life := s.lifeOf(e.SandboxID)
	if e.Past {
		life = context.Background()
	} else if life == nil {
		return false
	}
	e.life, e.end = context.WithCancelCause(life)
	s.entries = append(s.entries, e)
	context.AfterFunc(e.life, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		// A persistent sandbox's context also ends on a quit, which its links outlast.
		if cause := context.Cause(e.life); fault.Is(cause, fault.Cancelled) && s.remove(cause, e.sharesSandbox) {
			s.trySave()
		}
	})
	return true
}

// remove needs mu.
func (s *Store) remove(cause error, matches func(*entry) bool) (found bool) {
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool {
		if !matches(e) {
			return false
		}
		found = true
		e.end(cause)
		return true
	})
	return found
}

// save drops what is past use and writes the rest. It needs mu.
func (s *Store) save() error {
	now := time.Now()
	s.remove(errExpired, func(e *entry) bool { return !e.inUse(now) })
	var err error
	if len(s.entries) > 0 {
		err = home.WriteJSON(s.path, file{Version: formatVersion, Links: s.entries})
	} else if err = os.Remove(s.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return home.WriteFailure(err)
	}
	return nil
}

// trySave is for changes that matter only after a restart, and so must not keep
// a person from the viewer when the disk is full.
func (s *Store) trySave() {
	if err := s.save(); err != nil {
		s.log.Warn("cannot save the viewer links", "error", err)
	}
}

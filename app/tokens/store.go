// Package tokens makes, checks and revokes the API's bearer tokens.
package tokens

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
)

// FirstAgent is the name of the token in agent.token.
const FirstAgent = "agent"

// Store holds the tokens of one home.
type Store struct {
	home home.Home

	mu     sync.Mutex
	owner  *Caller
	first  *Caller
	others []*Caller
	lent   []*Caller
}

// Open reads the home's tokens, and makes owner.token and agent.token if they
// are missing.
func Open(h home.Home) (*Store, error) {
	s := &Store{home: h}
	var err error
	if s.others, err = readHashes(h.Tokens()); err != nil {
		return nil, err
	}
	if s.owner, err = openTokenFile(h.OwnerToken(), OwnerID); err != nil {
		return nil, err
	}
	s.owner.ID, s.owner.Owner = OwnerID, true
	if s.first, err = openTokenFile(h.AgentToken(), FirstAgent); err != nil {
		return nil, err
	}
	if s.first.hash == s.owner.hash {
		return nil, errors.New("agent.token holds the owner token, which would give agents the owner's rights. Delete it, and a new one is made")
	}
	return s, nil
}

// Verify returns the holder of a token, or nil.
func (s *Store) Verify(secret string) *Caller {
	hash := []byte(digest(secret))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range slices.Concat(s.agents(), s.lent, []*Caller{s.owner}) {
		if subtle.ConstantTimeCompare(hash, []byte(c.hash)) == 1 {
			return c
		}
	}
	return nil
}

// Owner is the holder of the owner token.
func (s *Store) Owner() *Caller { return s.owner }

// FirstAgentSecret is the token in agent.token.
func (s *Store) FirstAgentSecret() (string, error) {
	secret, err := home.ReadText(s.home.AgentToken())
	if c := s.Verify(strings.TrimSpace(secret)); err != nil || c == nil || c.Owner {
		return "", fault.New(fault.Unavailable, "agent.token was changed after Belljar started.").WithHint("Restart Belljar.").WithCause(err)
	}
	return secret, nil
}

// Agents lists the agent tokens, oldest first after FirstAgent.
func (s *Store) Agents() []*Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.agents()
}

func (s *Store) agents() []*Caller { return append([]*Caller{s.first}, s.others...) }

func (s *Store) named(name string) *Caller {
	for _, c := range s.agents() {
		if strings.EqualFold(c.Name, strings.TrimSpace(name)) {
			return c
		}
	}
	return nil
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// Create makes an agent token. Its secret is returned once and never stored.
func (s *Store) Create(name, profile string, config *settings.Config) (caller *Caller, secret string, err error) {
	name = strings.TrimSpace(name)
	if !validName.MatchString(name) || strings.EqualFold(name, OwnerID) {
		return nil, "", fault.New(fault.Invalid, "A token cannot be named %.80q.", name).
			WithHint(`Use 1 to 63 letters, digits, - and _, other than "owner".`)
	}
	p, exists := config.Profile(profile)
	if !exists && strings.TrimSpace(profile) != "" {
		return nil, "", fault.New(fault.Invalid, "There is no profile named %.80q.", profile).WithHint("`belljar profile ls` lists them.")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.named(name) != nil {
		return nil, "", fault.New(fault.Exists, "There is already a token named %s.", name).WithHint("Choose another name, or delete that token.")
	}
	if len(s.agents()) >= settings.Tokens.In(config) {
		return nil, "", settings.Tokens.Refusal(config, fault.NoCapacity, "The number of tokens")
	}
	secret = newSecret()
	caller = newCaller(name, digest(secret), time.Now())
	caller.Profile = p.Name
	if err := s.replaceOthers(append(slices.Clone(s.others), caller)); err != nil {
		return nil, "", err
	}
	return caller, secret, nil
}

// Delete revokes an agent token. A home always has a FirstAgent, so a new one
// takes its place in agent.token.
func (s *Store) Delete(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	caller := s.named(name)
	switch caller {
	case nil:
		return fault.New(fault.NotFound, "There is no token named %.80q.", name).WithHint("GET /v1/tokens lists them.")
	case s.first:
		err = s.replaceFirst()
	default:
		err = s.replaceOthers(slices.DeleteFunc(slices.Clone(s.others), func(c *Caller) bool { return c == caller }))
	}
	if err == nil {
		caller.revoke(errRevoked)
	}
	return err
}

func (s *Store) replaceFirst() error {
	first, err := makeTokenFile(s.home.AgentToken(), FirstAgent)
	if err != nil {
		return home.WriteFailure(err)
	}
	s.first = first
	return nil
}

func (s *Store) replaceOthers(others []*Caller) error {
	if err := writeHashes(s.home.Tokens(), others); err != nil {
		return home.WriteFailure(fmt.Errorf("saving tokens: %w", err))
	}
	s.others = others
	return nil
}

// Package remotes attaches the daemons of other machines, and lets them reach this one.
//
// Each local token has a Seat at a machine, with a token of its own there, so that
// machine's daemon holds an agent to an agent's rights. What a machine sends is
// hostile: it is capped, and all that it names is put under its location.
package remotes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/secrets"
	"belljar/app/settings"
	"belljar/app/tokens"
)

const formatVersion = 1

type file struct {
	Version int      `json:"version"`
	Remotes []record `json:"remotes"`
}

type record struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Owner is set if the token is the machine's owner token.
	Owner  bool `json:"owner"`
	Agents bool `json:"agents"`
}

// Options are what a Registry works with.
type Options struct {
	Home     home.Home
	Tokens   *tokens.Store
	Events   *events.Bus
	Settings *settings.Source
	Log      *slog.Logger
}

// Registry holds the attached machines.
type Registry struct {
	Options
	vault   *secrets.Tokens
	working sync.WaitGroup

	// changing is held through an add, an update or a removal.
	changing sync.Mutex

	mu       sync.Mutex
	machines []*machine
	// answerers counts those who are there to answer approvals. mood ends when
	// the first comes or the last goes.
	answerers int
	mood      context.Context
	endMood   context.CancelFunc
}

// Open reads the list of machines, and waits for none of them.
func Open(options Options) (*Registry, error) {
	var stored file
	if err := home.ReadJSON(options.Home.Remotes(), formatVersion, &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read: %w. Restore it, or delete it and attach the machines again", options.Home.Remotes(), err)
	}
	vault, err := secrets.OpenTokens(options.Home.RemoteTokens(), options.Settings, options.Log)
	if err != nil {
		return nil, err
	}
	r := &Registry{Options: options, vault: vault}
	r.mood, r.endMood = context.WithCancel(context.Background())
	for _, rec := range stored.Remotes {
		r.machines = append(r.machines, r.newMachine(rec))
	}
	for _, m := range r.machines {
		m.start()
	}
	return r, nil
}

// Close ends every call to another machine.
func (r *Registry) Close() {
	r.changing.Lock()
	defer r.changing.Unlock()
	for _, m := range r.all() {
		m.stop(fault.New(fault.Unavailable, "Belljar has quit."))
	}
	r.working.Wait()
}

func (r *Registry) all() []*machine {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.machines
}

func (r *Registry) named(name string) *machine {
	for _, m := range r.all() {
		if m.Name == nameOf(name) {
			return m
		}
	}
	return nil
}

func (r *Registry) seconds(option settings.Option[int]) time.Duration {
	return time.Duration(option.In(r.Settings.Latest())) * time.Second
}

func noMachine(name string) error {
	return fault.New(fault.NotFound, "There is no machine %.80q.", nameOf(name)).WithHint("`belljar remote ls` or GET /v1/remotes lists those that you can use.")
}

// Seats are the caller's, at every machine that it may use.
func (r *Registry) Seats(caller *tokens.Caller) (seats []*Seat) {
	for _, m := range r.all() {
		if m.admits(caller) {
			seats = append(seats, m.seat(caller))
		}
	}
	return seats
}

// Seat is the caller's at one machine. One that it may not use is not found.
func (r *Registry) Seat(caller *tokens.Caller, location string) (*Seat, error) {
	m := r.named(location)
	if m == nil || !m.admits(caller) {
		return nil, noMachine(location)
	}
	return m.seat(caller), nil
}

// Place is Seat for the on of a create.
func (r *Registry) Place(caller *tokens.Caller, on string) (*Seat, error) {
	if m := r.named(on); m != nil && client.IsRemote(on) {
		if !m.admits(caller) {
			return nil, tokens.OwnerOnly("the machine "+m.Name).WithHint("The owner can offer it to agents with `belljar remote update %s --agents`.", m.Name)
		}
		return m.seat(caller), nil
	}
	valid := []string{client.Local}
	for _, seat := range r.Seats(caller) {
		valid = append(valid, seat.Location())
	}
	return nil, fault.New(fault.InvalidPlacement, "There is no machine %.80q to run on. The valid values of on are: %s.", on, strings.Join(valid, ", "))
}

// Add attaches a machine, once it has taken the token.
func (r *Registry) Add(ctx context.Context, req client.RemoteRequest) (client.Remote, error) {
	name := nameOf(req.Name)
	r.changing.Lock()
	defer r.changing.Unlock()
	switch config := r.Settings.Latest(); {
	case !validName.MatchString(name) || name == client.Local:
		return client.Remote{}, fault.New(fault.Invalid, "A machine cannot be named %.80q.", req.Name).WithHint(`Use 1 to 63 letters, digits, - and _, other than "local".`)
	case r.named(name) != nil:
		return client.Remote{}, fault.New(fault.Exists, "There is already a machine named %s.", name).WithHint("`belljar remote update %s` changes it.", name)
	case len(r.all()) >= settings.Remotes.In(config):
		return client.Remote{}, settings.Remotes.Refusal(config, fault.NoCapacity, "The number of machines")
	}
	rec, token, err := r.meet(ctx, record{Name: name}, req.RemoteSettings)
	if err == nil {
		// What a crash left of an earlier machine of this name must not go to this one.
		err = r.vault.Forget(ctx, vaultPrefix(name))
	}
	if err != nil {
		return client.Remote{}, err
	}
	return r.attach(ctx, nil, rec, token)
}

// Update changes what req gives. Taking a machine back from agents needs no answer from it.
func (r *Registry) Update(ctx context.Context, name string, req client.RemoteSettings) (client.Remote, error) {
	r.changing.Lock()
	defer r.changing.Unlock()
	old := r.named(name)
	if old == nil {
		return client.Remote{}, noMachine(name)
	}
	rec, token, err := old.record, "", error(nil)
	if req == (client.RemoteSettings{Agents: req.Agents}) {
		rec, err = offered(rec, req.Agents)
	} else {
		if req.Token == "" {
			req.Token, err = old.storedToken(ctx, r.Tokens.Owner())
		}
		if req.URL == "" || !strings.HasPrefix(fold(req.URL), "http://") {
			req.Fingerprint = cmp.Or(req.Fingerprint, old.Fingerprint)
		}
		if req.URL = cmp.Or(req.URL, old.URL); err == nil {
			rec, token, err = r.meet(ctx, rec, req)
		}
	}
	if err != nil {
		return client.Remote{}, err
	}
	if rec != old.record || token != "" {
		if _, err := r.attach(ctx, old, rec, token); err != nil {
			return client.Remote{}, err
		}
	}
	m := r.named(name)
	return m.view(r.Tokens.Owner(), m.seat(r.Tokens.Owner()).ping(ctx)), nil
}

func offered(rec record, agents *bool) (record, error) {
	if agents != nil {
		rec.Agents = *agents
	}
	if rec.Agents && !rec.Owner {
		return rec, fault.New(fault.Invalid, "%s cannot be offered to agents, because its token is an agent's, and they would all share it.", rec.Name).
			WithHint("Attach it with its owner token, with which each agent gets a token of its own there.")
	}
	return rec, nil
}

// meet checks the settings against the machine itself.
func (r *Registry) meet(ctx context.Context, rec record, req client.RemoteSettings) (_ record, token string, err error) {
	if rec.Fingerprint, err = parseFingerprint(req.Fingerprint); err != nil {
		return rec, "", err
	}
	if rec.URL, err = parseURL(req.URL, rec.Fingerprint != ""); err != nil {
		return rec, "", err
	}
	if token, err = parseToken(req.Token); err != nil {
		return rec, "", err
	}
	switch {
	case rec.Fingerprint != "" && !strings.HasPrefix(rec.URL, "https:"):
		return rec, "", fault.New(fault.Invalid, "An http address has no certificate to pin.").WithHint("Use https, or leave the fingerprint out.")
	case r.Tokens.Verify(token) != nil:
		return rec, "", fault.New(fault.Invalid, "That token is one of this daemon's own, and was not sent.").WithHint(tokenHint)
	}
	m := r.newMachine(rec)
	defer m.stop(nil)
	if rec.Owner, err = m.isOwner(ctx, token); err != nil {
		return rec, "", err
	}
	rec, err = offered(rec, req.Agents)
	return rec, token, err
}

// attach puts a machine in the place of old, which may be nil. An empty token keeps the one stored.
func (r *Registry) attach(ctx context.Context, old *machine, rec record, token string) (client.Remote, error) {
	owner := r.Tokens.Owner()
	if token != "" {
		if err := r.vault.Set(ctx, vaultName(rec.Name, owner), token); err != nil {
			return client.Remote{}, err
		}
	}
	m := r.newMachine(rec)
	if err := r.replace(old, m); err != nil {
		return client.Remote{}, err
	}
	if old != nil {
		old.stop(fault.New(fault.Unavailable, "The owner changed how %s is attached.", rec.Name).WithHint("Try again."))
	}
	m.start()
	r.Log.Info("machine attached", "name", rec.Name, "url", rec.URL, "agents", rec.Agents)
	if old != nil && old.Agents && !rec.Agents {
		return m.view(owner, nil), m.dismiss(ctx, r.Tokens.Agents()...)
	}
	return m.view(owner, nil), nil
}

// Remove detaches a machine, whether or not it answers.
func (r *Registry) Remove(ctx context.Context, name string) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	m := r.named(name)
	if m == nil {
		return noMachine(name)
	}
	if err := r.replace(m, nil); err != nil {
		return err
	}
	r.Log.Info("machine detached", "name", m.Name)
	err := m.dismiss(ctx, r.Tokens.Agents()...)
	m.stop(fault.New(fault.NotFound, "The owner detached the machine %s.", m.Name))
	return cmp.Or(err, r.vault.Forget(ctx, vaultPrefix(m.Name)))
}

// replace stores the list, on disk first. Either machine may be nil. It needs r.changing.
func (r *Registry) replace(old, next *machine) error {
	machines := slices.DeleteFunc(append(slices.Clone(r.all()), next), func(m *machine) bool { return m == old || m == nil })
	slices.SortFunc(machines, func(a, b *machine) int { return strings.Compare(a.Name, b.Name) })
	stored := file{Version: formatVersion, Remotes: []record{}}
	for _, m := range machines {
		stored.Remotes = append(stored.Remotes, m.record)
	}
	if err := home.WriteJSON(r.Home.Remotes(), stored); err != nil {
		return home.WriteFailure(err)
	}
	r.mu.Lock()
	r.machines = machines
	r.mu.Unlock()
	if old != nil {
		old.announce()
	}
	return nil
}

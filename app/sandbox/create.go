package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// Order is a request for a sandbox, and who made it.
type Order struct {
	Caller  *tokens.Caller
	Request client.CreateRequest
	// RetryKey is the Idempotency-Key, if there is one.
	RetryKey string

	// origin is what Request.From names.
	origin *origin
	// hasty says not to wait for an approval.
	hasty bool
}

// retry returns the digests by which a repeat of the order is known.
func (o Order) retry() (key, request string) {
	if o.RetryKey == "" {
		return "", ""
	}
	o.Request.Credentials = nil // The digest is stored.
	return digest([]string{o.Caller.ID, o.RetryKey}), digest(tidy(o.Request))
}

// Create makes a sandbox and returns when it is ready. If that fails, or ctx
// ends, none is left behind: the caller never learned its ID. Only an order
// with a RetryKey goes on without its caller, for the retry to pick up.
func (m *Manager) Create(ctx context.Context, order Order) (*Sandbox, error) {
	s, fresh, err := m.place(ctx, order)
	if err != nil {
		return nil, err
	}
	if err = s.waitReady(ctx); err == nil {
		return s, nil
	}
	if fresh && (ctx.Err() == nil || order.RetryKey == "") {
		// Its own failure is logged, and the next start finishes the job.
		_ = s.Delete(context.WithoutCancel(ctx))
	}
	return nil, err
}

// CreateAsync returns as soon as the sandbox is listed. If it then fails to
// boot, it stays listed with the reason.
func (m *Manager) CreateAsync(ctx context.Context, order Order) (*Sandbox, error) {
	order.hasty = true
	s, _, err := m.place(ctx, order)
	return s, err
}

// place starts a sandbox, or finds the one that an earlier try started.
func (m *Manager) place(ctx context.Context, order Order) (s *Sandbox, fresh bool, err error) {
	if strings.TrimSpace(order.Request.From) != "" && order.origin == nil {
		return m.placeCopy(ctx, order)
	}
	config, err := m.settings.Current()
	if err != nil {
		return nil, false, err
	}
	rec, queue, err := m.describe(ctx, order, config)
	if err != nil {
		return nil, false, err
	}
	undo, err := m.furnish(ctx, order.origin, rec.ID)
	defer func() {
		if !fresh {
			undo()
		}
	}()
	if err == nil && order.origin != nil {
		// Copying a disk can take minutes, in which the owner cannot see the fork to revoke anything.
		rec.Grants, err = m.grantsFor(ctx, order, config)
	}
	if err != nil {
		return nil, false, err
	}

	m.creating.Lock()
	defer m.creating.Unlock()
	if s, err := m.admit(&rec, order.Caller, config); s != nil || err != nil {
		return s, false, err
	}
	opening := m.open(&rec, order.Request)
	claim, err := m.claimFor(rec, order.origin.restores(order.Request) || opening.shares(), queue)
	if err != nil {
		opening.abandon()
		return nil, false, err
	}
	s = m.newSandbox(rec, client.Provisioning)
	s.opening, s.fresh, s.credentials = opening, true, order.Request.Credentials
	if err := s.makeFolder(); err != nil {
		opening.abandon()
		m.capacity.release(rec.ID)
		return nil, false, err
	}
	s.log.Info("created", "name", rec.Name, "by", order.Caller.Name, "persistent", rec.Persistent)
	s.opened()
	s.noteLife(order.Caller.Name, "Created as "+rec.Name+" with the profile "+rec.Grants.Profile, "")
	order.origin.bear(s, order)
	s.turn <- struct{}{}
	s.change(func() { m.sandboxes[s.id], s.progress = s, firstStep(claim) })
	m.work.Go(func() {
		defer s.endTurn()
		_ = s.boot(claim) // It becomes the stop reason.
	})
	return s, true, nil
}

// describe checks an order and turns it into a record.
func (m *Manager) describe(ctx context.Context, order Order, config *settings.Config) (rec record, queue time.Duration, err error) {
	if order.Request.Agents && !order.Caller.Owner {
		return rec, 0, tokens.OwnerOnly("the field agents").WithHint("Leave it out.")
	}
	if order.Request.Pool != "" {
		return m.describeFromPool(ctx, order, config)
	}
	if err := settings.LabelBytes.Check(config, "The size of the Idempotency-Key", len(order.RetryKey)); err != nil {
		return rec, 0, err
	}
	req, err := order.origin.shape(tidy(order.Request))
	if err == nil {
		req, err = withImage(req, order.origin, config)
	}
	if err == nil {
		req, err = m.withDefaults(req, config)
	}
	if err != nil {
		return rec, 0, err
	}
	if err := checkRequest(req, config); err != nil {
		return rec, 0, err
	}
	grants, err := m.grantsFor(ctx, order, config)
	if err != nil {
		return rec, 0, err
	}
	placed, err := m.launcher.Place(ctx, req.Runtime, req.Image)
	if err != nil {
		return rec, 0, err
	}
	rec = record{
		Version: recordVersion, ID: newID(), Name: req.Name, CreatedAt: time.Now().UTC(),
		Maker: order.Caller.ID, Agents: req.Agents, Labels: req.Labels, Env: req.Env, Grants: grants,
		Image: req.Image, Runtime: placed.Runtime, RuntimeReason: placed.Reason, CPUs: req.CPUs, MemoryMB: req.MemoryMB, DiskGB: req.DiskGB,
		ScreenWidth: req.Screen.Width, ScreenHeight: req.Screen.Height,
		Persistent: *req.Persistent, IdleS: *req.IdleS, ExpiresAt: deadline(*req.LifetimeS), OnExpire: req.OnExpire,
	}
	if rec.Launch, err = m.launchFor(order, req, config); err != nil {
		return rec, 0, err
	}
	if rec.Recipe, err = m.recipeOf(req, config); err != nil {
		return rec, 0, err
	}
	if err := m.allowImages(ctx, order, &rec, config); err != nil {
		return rec, 0, err
	}
	rec.RetryKey, rec.Request = order.retry()
	order.origin.mark(&rec, req)
	return rec, seconds(req.QueueS), nil
}

// digest is for plain data, which always marshals.
func digest(v any) string {
	data, _ := json.Marshal(v)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// admit names the new sandbox and checks it against those that there are. It
// returns the one that already answers the order, if any.
func (m *Manager) admit(rec *record, caller *tokens.Caller, config *settings.Config) (*Sandbox, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, errQuitting
	}
	if s, err := m.retry(rec.RetryKey, rec.Request); s != nil || err != nil {
		return s, err
	}
	made := 0
	for _, s := range m.sandboxes {
		if s.rec.Maker == caller.ID {
			made++
		}
	}
	const hint = "Delete one; stopped and suspended ones count too. Or the owner can raise the limit with `belljar config set`."
	switch {
	case rec.Name != "" && m.named(rec.Name) != nil:
		return nil, fault.New(fault.Exists, "There is already a sandbox named %s.", rec.Name).WithHint("Choose another name, or delete that sandbox.")
	case !caller.Owner && made >= settings.SandboxesPerToken.In(config):
		return nil, settings.SandboxesPerToken.Refusal(config, fault.NoCapacity, "The number of this token's sandboxes").WithHint(hint)
	case len(m.sandboxes) >= settings.Sandboxes.In(config):
		return nil, settings.Sandboxes.Refusal(config, fault.NoCapacity, "The number of sandboxes").WithHint(hint)
	case rec.Name == "":
		rec.Name = m.makeUpName()
	}
	return nil, nil
}

// retry returns the sandbox that an earlier try made, if any. It needs m.mu.
func (m *Manager) retry(key, request string) (*Sandbox, error) {
	for _, s := range m.sandboxes {
		if key != "" && s.rec.RetryKey == key && !s.deleting {
			return s.retried(request)
		}
	}
	return nil, nil
}

// retried needs m.mu.
func (s *Sandbox) retried(request string) (*Sandbox, error) {
	if s.rec.Request != request {
		return nil, fault.New(fault.Conflict, "This Idempotency-Key made sandbox %s, from a different request.", s.rec.Name).
			WithHint("Use a new key for each new sandbox.")
	}
	return s, nil
}

func (s *Sandbox) makeFolder() error {
	if err := os.MkdirAll(s.dir(), 0o700); err != nil {
		return home.WriteFailure(err)
	}
	err := s.write(s.rec)
	if err != nil {
		_ = os.RemoveAll(s.dir()) // If it stays, the next start removes it.
	}
	return err
}

// waitReady returns when a boot has ended, with its failure if it had one.
func (s *Sandbox) waitReady(ctx context.Context) error {
	for {
		view, changed := s.Watch()
		switch {
		case s.life.Err() != nil:
			return s.ended()
		case view.Phase == client.Ready:
			return nil
		case view.Phase == client.Stopped:
			return s.bootFailure()
		}
		select {
		case <-changed:
		case <-s.life.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *Sandbox) bootFailure() error {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	if s.failure != nil {
		return s.failure
	}
	return s.notUsable()
}

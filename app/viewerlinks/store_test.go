package viewerlinks

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/app/tokens"
)

const box = "box"

var (
	owner      = &tokens.Caller{ID: tokens.OwnerID, Owner: true}
	agent      = &tokens.Caller{ID: "one"}
	otherAgent = &tokens.Caller{ID: "two"}
	quiet      = slog.New(slog.DiscardHandler)
	oneMinute  = client.ViewerLinkRequest{TTLS: 60}
)

type fixture struct {
	*Store
	t          *testing.T
	config     *settings.Config
	endSandbox context.CancelCauseFunc
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	config, err := settings.Load(filepath.Join(dir, "config.toml"))
	require.NoError(t, err)
	f := &fixture{Store: &Store{path: filepath.Join(dir, "links.json")}, t: t, config: config}
	f.restart()
	return f
}

func (f *fixture) restart() {
	life, end := context.WithCancelCause(context.Background())
	store, err := Open(f.path, func(id string) context.Context { return map[string]context.Context{box: life}[id] }, quiet)
	require.NoError(f.t, err)
	f.Store, f.endSandbox = store, end
}

func (f *fixture) link(maker *tokens.Caller) (Link, string) {
	link, ticket, err := f.Create(box, maker, oneMinute, f.config)
	require.NoError(f.t, err)
	return link, ticket
}

// view does what the page does: it trades the ticket, and opens a stream.
func (f *fixture) view(ticket string) (key string, stream *Pass, leave func()) {
	pass, err := f.Admit(ticket)
	require.NoError(f.t, err)
	defer pass.Close()
	key, err = pass.Key(f.config)
	require.NoError(f.t, err)
	stream, err = f.Admit(key)
	require.NoError(f.t, err)
	stop := stream.KeepOpen()
	return key, stream, func() { stop(); stream.Close() }
}

func (f *fixture) try(secret string) error {
	pass, err := f.Admit(secret)
	if err == nil {
		pass.Close()
	}
	return err
}

func TestBadRequestsAreRefused(t *testing.T) {
	f := newFixture(t)
	for req, want := range map[client.ViewerLinkRequest]fault.Code{
		{TTLS: 59}:                        fault.Invalid,
		{TTLS: -1}:                        fault.Invalid,
		{TTLS: 86401}:                     fault.Invalid,
		{ViewOnly: true, Clipboard: true}: fault.Invalid,
		{ViewOnly: true, Files: true}:     fault.Invalid,
		{ViewOnly: true, Terminal: true}:  fault.Invalid,
		{Owner: true}:                     fault.Forbidden,
	} {
		_, _, err := f.Create(box, agent, req, f.config)
		require.True(t, fault.Is(err, want), "%+v gave %v", req, err)
	}
	require.NoFileExists(t, f.path)
}

func TestALinkLastsAnHourAndGrantsNothingByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		link, _, err := f.Create(box, agent, client.ViewerLinkRequest{}, f.config)
		require.NoError(t, err)
		require.Equal(t, time.Hour, time.Until(link.ExpiresAt))
		require.Zero(t, link.Grants)
	})
}

func TestOnlyAnOpenViewerOutlastsTheExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		_, ticket := f.link(owner)
		key, stream, leave := f.view(ticket)
		closedKey, _, leaveAtOnce := f.view(ticket)
		leaveAtOnce()

		time.Sleep(48 * time.Hour)
		require.ErrorIs(t, f.try(ticket), errExpired)
		require.ErrorIs(t, f.try(closedKey), errExpired)
		require.NoError(t, f.try(key))
		require.NoError(t, stream.Context().Err())
		same, err := stream.Key(f.config)
		require.NoError(t, err)
		require.Equal(t, key, same, "a key must not open more viewers")

		leave()
		time.Sleep(reconnectTime - time.Second)
		require.NoError(t, f.try(key))
		time.Sleep(time.Second)
		require.ErrorIs(t, f.try(key), errExpired)
	})
}

func TestRevokingEndsWhatIsOpenEvenAfterTheExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		link, ticket := f.link(agent)
		stream, err := f.Admit(ticket)
		require.NoError(t, err)
		time.Sleep(time.Hour)
		f.link(owner) // This clears away what is past use.

		require.True(t, fault.Is(f.Revoke(box, link.ID, otherAgent), fault.NotFound))
		require.True(t, fault.Is(f.Revoke("another", link.ID, owner), fault.NotFound))
		require.NoError(t, stream.Context().Err())
		require.NoError(t, f.Revoke(box, link.ID, agent))
		require.ErrorIs(t, context.Cause(stream.Context()), errRevoked)
	})
}

func TestLinksSurviveARestartAsHashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		_, ticket := f.link(owner)
		key, _, _ := f.view(ticket)
		revoked, revokedTicket := f.link(agent)
		revokedKey, _, _ := f.view(revokedTicket)
		require.NoError(t, f.Revoke(box, revoked.ID, owner))
		f.endSandbox(fault.New(fault.Unavailable, "Belljar is quitting."))
		synctest.Wait()

		stored, err := os.ReadFile(f.path)
		require.NoError(t, err)
		require.NotContains(t, string(stored), ticket[len(secretPrefix):])
		require.NotContains(t, string(stored), key[len(secretPrefix):])

		f.restart()
		require.NoError(t, f.try(ticket))
		for _, secret := range []string{revokedTicket, revokedKey, digest(ticket), ""} {
			require.ErrorIs(t, f.try(secret), errUnknown)
		}
	})
}

func TestAViewerCutOffByACrashHasOneChanceToReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		_, ticket := f.link(owner)
		key, _, _ := f.view(ticket)
		time.Sleep(time.Hour)
		f.restart()
		require.NoError(t, f.try(key))
		time.Sleep(reconnectTime)
		f.restart()
		require.Error(t, f.try(key))
		require.NoFileExists(t, f.path)
	})
}

func TestLinksAreCappedForEachMaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.config = f.config.With(settings.ViewerLinks.Setting, 2)
		f.link(agent)
		f.link(agent)
		_, _, err := f.Create(box, agent, oneMinute, f.config)
		require.ErrorContains(t, err, "limits.viewer_links")
		f.link(owner)
		time.Sleep(time.Minute)
		f.link(agent)
	})
}

func TestAClosedViewerMakesRoomForANewOne(t *testing.T) {
	f := newFixture(t)
	f.config = f.config.With(settings.ViewersPerLink.Setting, 2)
	_, ticket := f.link(owner)
	kept, _, _ := f.view(ticket)
	dropped, _, leave := f.view(ticket)
	pass, err := f.Admit(ticket)
	require.NoError(t, err)
	_, err = pass.Key(f.config)
	require.ErrorContains(t, err, "limits.viewers_per_link")

	leave()
	f.view(ticket)
	require.NoError(t, f.try(kept))
	require.ErrorIs(t, f.try(dropped), errUnknown)
}

func TestLinksGoWithTheirSandbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		_, ticket := f.link(owner)
		_, stream, leave := f.view(ticket)
		deleted := fault.New(fault.Cancelled, "It was deleted.")
		f.endSandbox(deleted)
		synctest.Wait()
		require.ErrorIs(t, context.Cause(stream.Context()), deleted)
		leave()
		require.NoFileExists(t, f.path)

		f.restart()
		f.link(owner)
		_, err := Open(f.path, func(string) context.Context { return nil }, quiet)
		require.NoError(t, err)
		require.NoFileExists(t, f.path, "the sandbox went with a daemon that crashed")
	})
}

func TestANewerFileIsRefusedAndKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "links.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"version":2}`), 0o600))
	_, err := Open(path, nil, quiet)
	require.ErrorIs(t, err, home.ErrNewer)
	require.FileExists(t, path)
}

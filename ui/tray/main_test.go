package tray

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/app/settings"
)

// householder uses the main window on a real daemon, whose one sandbox is stopped.
type householder struct {
	Shell
	*testing.T
	c        *client.Client
	tray     *Tray
	model    atomic.Pointer[Main]
	main     recorded[MainView]
	form     recorded[Form]
	fillings chan *Filling
	opened   chan string
	// agrees is the answer to every question.
	agrees atomic.Bool
}

func (*householder) Show(Menu)             {}
func (*householder) Notify(string, string) {}
func (*householder) ApprovalsWindow(*Approvals) Window[ApprovalsView] {
	return &recorded[ApprovalsView]{}
}
func (h *householder) Ask(Dialog) bool       { return h.agrees.Load() }
func (h *householder) Open(url string) error { h.opened <- url; return nil }
func (h *householder) MainWindow(m *Main) Window[MainView] {
	h.model.CompareAndSwap(nil, m)
	return &h.main
}
func (h *householder) FormWindow(f *Filling) Window[Form] {
	h.form.Draw(Form{})
	h.fillings <- f
	return &h.form
}

const taxes = "sb_aaaaaaaaaaaaaaaa"

func newHouseholder(t *testing.T) *householder {
	home := t.TempDir()
	t.Setenv("PATH", "") // The tray would restart a daemon that is not the version of a belljar found there.
	t.Setenv("BELLJAR_IMAGES", filepath.Join(home, "images"))
	require.NoError(t, settings.Set(filepath.Join(home, "config.toml"), "secrets.store", "file"))
	require.NoError(t, os.MkdirAll(filepath.Join(home, "sandboxes", taxes), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, "sandboxes", taxes, "sandbox.json"), fmt.Appendf(nil, `{"version":1,"id":%q,"name":"taxes",
		"grants":{"profile":"ask","network":{"default":"ask"},"refused":{"host":["ads.test:443"]}},
		"cpus":1,"memory_mb":512,"disk_gb":2,"persistent":true,"on_expire":"delete","stop_reason":"Belljar quit."}`, taxes), 0o600))
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- daemon.Run(t.Context(), daemon.Options{Home: home, Listen: ":0", Ready: func(url string) { ready <- url }})
	}()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { require.NoError(t, <-ended) })
	connect := func(ctx context.Context, _ bool) (*client.Client, error) {
		return client.Connect(ctx, client.Options{Home: home})
	}
	h := &householder{T: t, fillings: make(chan *Filling, 1), opened: make(chan string, 1)}
	h.c, h.tray = got(connect(t.Context(), false))(t), New(h, connect)
	h.agrees.Store(true)
	go h.tray.Run(t.Context())
	h.tray.showMain(t.Context(), "")
	return h
}

func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func (h *householder) await(what string, done func(MainView) bool) {
	h.Helper()
	require.Eventually(h, func() (ok bool) {
		h.main.with(func() { ok = done(h.main.view) })
		return ok
	}, 10*time.Second, 2*time.Millisecond, what)
}

// presses the button with that label on the card with that key, or for "" anywhere.
func (h *householder) presses(key, label string) {
	h.Helper()
	var found Control
	h.await(label, func(view MainView) bool {
		for _, card := range slices.Concat(view.Banners, view.Cards, []Card{{Buttons: view.Buttons, Switch: view.Stop}}) {
			for _, control := range append([]Control{card.Switch}, card.Buttons...) {
				if control.Label == label && control.Enabled && (key == "" || key == card.Key) {
					found = control
					return true
				}
			}
		}
		return false
	})
	h.model.Load().Press(found)
}

func (h *householder) reads(outcome string) {
	h.Helper()
	h.await(outcome, func(view MainView) bool { return view.Outcome.Text == outcome })
}

// fills in the form that opens, once for each set of answers, and returns why all but the last were refused.
func (h *householder) fills(attempts ...map[string]string) (failures []string) {
	h.Helper()
	filling := <-h.fillings
	var form Form
	awaitForm := func() {
		require.Eventually(h, func() bool {
			h.form.with(func() { form = h.form.view })
			return form.Fields != nil && !form.Busy
		}, 10*time.Second, time.Millisecond)
	}
	awaitForm()
	for i, answers := range attempts {
		for _, field := range form.Fields {
			if answer, given := answers[field.Label]; given {
				field.Text, field.Picked = answer, []string{answer}
			}
		}
		h.form.Draw(Form{})
		if filling.Submit(); i < len(attempts)-1 {
			awaitForm()
			failures = append(failures, form.Failure)
		}
	}
	return failures
}

func TestSettingsFromTheMainWindow(t *testing.T) {
	h, ctx := newHouseholder(t), t.Context()
	show := h.model.Load().Show

	show(SecretsTopic)
	h.presses("", "Add a secret…")
	failures := h.fills(map[string]string{"Key": "value-of-the-key\r\n"}, map[string]string{"Name": " Git Hub "},
		map[string]string{"Goes only to": "*"}, map[string]string{"Goes only to": "\ufeffhttps://API.git.test/\r\n"})
	require.Equal(t, []string{
		"Give it a name.", "Name at least one site that git-hub may go to.",
		`The rule "*" is refused: it names no site. Sites look like example.com or *.example.org.`,
	}, failures)
	h.reads("The secret “git-hub” is saved.")
	require.Equal(t, []string{"api.git.test"}, got(h.c.Secrets(ctx))(t).Secrets[0].Hosts)

	show(ProfilesTopic)
	h.presses("", "New profile…")
	failures = h.fills(map[string]string{"Name": "Ask"}, map[string]string{"Name": "Shop", "Allowed sites": "not a site"},
		map[string]string{"Allowed sites": "HTTPS://Shop.test/, pay.test\r\n\r\n", "Other sites": "Block them", "Secrets": "git-hub"})
	require.Contains(t, failures[0], "already")
	require.Equal(t, `The rule "not a site" is refused: write one site on each line. Sites look like example.com or *.example.org.`, failures[1])
	h.reads("The profile “shop” is saved.")
	show(SignInsTopic)
	h.presses("shop", "Keep me signed in")
	h.await("the tick", func(view MainView) bool { return slices.ContainsFunc(view.Cards, func(c Card) bool { return c.On }) })
	show(ProfilesTopic)
	h.presses("shop", "Edit…")
	h.fills(map[string]string{"Blocked sites": "ads.test,spam.test"})
	h.reads("The profile “shop” is saved.")
	shop := got(h.c.Profile(ctx, "shop"))(t)
	require.Equal(t, client.Network{Default: client.NetworkDeny, Allow: []string{"shop.test", "pay.test"}, Deny: []string{"ads.test", "spam.test"}}, shop.Network)
	require.True(t, shop.Remember && !shop.Agents && slices.Equal(shop.Secrets, []string{"git-hub"}), "%+v", shop)

	h.agrees.Store(false)
	h.presses("shop", "Delete…")
	h.presses("shop", "Edit…")
	(<-h.fillings).Closed()
	require.Len(t, got(h.c.Profiles(ctx))(t).Profiles, 4)
	h.agrees.Store(true)
	h.presses("shop", "Delete…")
	h.reads("The profile “shop” is deleted.")

	show(KeysTopic)
	h.presses("OpenAI", "Add a key…")
	h.fills(map[string]string{"Key": " sk-0123456789abcdef\n"})
	h.presses("OpenAI", "Remove…")
	h.reads("The key is removed.")

	show(StorageTopic)
	h.presses("", "Clean up…")
	h.reads("There was nothing to clean up.")
}

func TestASandboxFromTheMainWindow(t *testing.T) {
	h, ctx := newHouseholder(t), t.Context()
	h.presses("", "Stop all agents")
	h.presses("", "Let agents work again")
	h.await("the banner to go", func(view MainView) bool { return view.Stop.Enabled && len(view.Banners) == 0 })

	h.presses(taxes, "More…")
	h.presses("", "Take back a “no”…")
	h.reads("The sandbox may ask you again.")
	h.presses("", "Change sites…")
	h.fills(map[string]string{"Allowed sites": "tax.test"})
	h.reads("The sites are saved.")
	sandbox := got(h.c.Get(ctx, taxes))(t)
	require.Empty(t, sandbox.Refused)
	require.Equal(t, []string{"tax.test"}, sandbox.Network.Allow)

	h.presses(taxes, "Delete…")
	h.await("the list", func(view MainView) bool { return view.Title == string(SandboxesTopic) })
	h.model.Load().Show(HistoryTopic)
	h.presses(taxes, "Show timeline")
	require.Contains(t, <-h.opened, taxes+"?show=timeline#ticket=")
	h.presses(taxes, "Erase timeline…")
	h.reads("The timeline is erased.")
}

func TestEditsOfSitesKeepWhatChangedMeanwhile(t *testing.T) {
	rules := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		now, before, after := rules.Draw(t, "now"), rules.Draw(t, "before"), rules.Draw(t, "after")
		for _, rule := range []string{"a", "b", "c", "d"} {
			want := slices.Contains(now, rule)
			if slices.Contains(before, rule) != slices.Contains(after, rule) {
				want = slices.Contains(after, rule)
			}
			require.Equal(t, want, slices.Contains(withEdits(now, before, after), rule), rule)
		}
	})
}

func TestWhoIsDriving(t *testing.T) {
	now := time.Date(2030, 1, 2, 14, 30, 0, 0, time.UTC)
	for want, step := range map[string]client.TimelineEvent{
		"Nobody is driving":                               {},
		"You are driving":                                 {Actor: "owner", Time: now},
		"The built-in agent is driving":                   {Actor: "built-in agent", Time: now},
		"The agent “a b” is driving":                      {Actor: "a\nb", Time: now},
		"Nobody is driving. An agent last acted at 13:30": {Actor: "agent", Time: now.Add(-time.Hour)},
	} {
		require.Equal(t, want, (&glance{step: step}).driver(now))
	}
}

func TestAFloodOfRequestsIsOneNotificationASandbox(t *testing.T) {
	s := &screen{}
	approvals := New(s, nil).approvals
	image := client.Approval{ID: "i", SandboxName: "cursor", Kind: client.ApprovalImage, Subject: "<b>", Scopes: anyScope}
	approvals.set(t.Context(), []client.Approval{host("a", "x.test:443", "x.test")}, nil)
	approvals.set(t.Context(), []client.Approval{host("a", "x.test:443", "x.test"), host("a", "y.test:443", "y.test"), image}, nil)
	require.Equal(t, []string{
		"Sandbox a wants to reach a new site. Answer in Belljar's Requests window.", "An agent wants to download an image. Answer in Belljar's Requests window.",
	}, s.notified)
	request := newRequest("i", []client.Approval{image}, false)
	require.Equal(t, "The agent cursor wants to download an image", request.Title)
	require.Equal(t, []string{"Allow once", "Always allow", "No"}, labels(request.Choices))
}

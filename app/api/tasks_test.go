package api_test

import (
	"log/slog"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/api"
	"belljar/app/events"
	"belljar/app/halt"
	"belljar/app/machine"
	"belljar/app/remotes"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tokens"
)

func TestModelKeysAreNeverShownNorGranted(t *testing.T) {
	s := newSite(t)
	const key = "sk-0123456789"
	s.call(s.owner, "PUT /v1/model-keys/OpenAI", `{"value":"\ufeff \"`+key+`\"\r\n"}`).is(t, "as pasted", 200, `"vendor":"openai","stored":true,"store":"file","default":true`)
	for body, want := range map[string]string{`{"value":""}`: "not a key", `{"value":"two words in it"}`: "not a key"} {
		s.call(s.owner, "PUT /v1/model-keys/openai", body).is(t, body, 422, want)
	}
	for _, call := range []string{"GET /v1/model-keys", "GET /v1/secrets", "DELETE /v1/model-keys/" + key} {
		if got := s.call(s.owner, call, ""); strings.Contains(got.body, key) {
			t.Errorf("%s: %s", call, got.body)
		}
	}
	if stored, _ := os.ReadFile(s.home.ModelKeys()); !strings.Contains(string(stored), `"value": "`+key+`"`) {
		t.Errorf("stored %s", stored)
	}
	s.call(s.owner, "GET /v1/secrets", "").is(t, "the secrets", 200, `{"secrets":[]}`)
	s.call(s.owner, "PUT /v1/sandboxes/mine/secrets/openai-model-key", "").is(t, "granting it", 404)
	s.call(s.owner, "DELETE /v1/model-keys/openai", "").is(t, "removing", 204)
	s.call(s.owner, "DELETE /v1/model-keys/openai", "").is(t, "removing again", 404)
}

func TestABadTaskIsRefusedAtOnce(t *testing.T) {
	s := newSite(t)
	s.set("limits.task_text_bytes", 20)
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{`{"prompt":"\ufeff \r\n"}`, 422, "prompt is empty"},
		{`{"prompt":"` + strings.Repeat("x", 21) + `"}`, 413, "limits.task_text_bytes"},
		{`{"prompt":"Go","max_steps":2001}`, 413, "limits.task_steps"},
		{`{"prompt":"Go","max_tokens":-1}`, 422, "max_tokens"},
		{`{"prompt":"Go","vendor":"other"}`, 422, "anthropic, openai or gemini"},
		{`{"prompt":"Go","model":"two words"}`, 422, "The task's model must be"},
		{`{"prompt":"Go","base_url":"http://models.test"}`, 422, "The task's base_url must be an https URL"},
		{`{"prompt":"Go","base_url":"https://me:secret@models.test"}`, 422, "without a password"},
		{`{"prompt":"Go","vendor":" Gemini"}`, 422, "belljar model-key set gemini"},
	} {
		s.call(s.owner, "POST /v1/sandboxes/mine/tasks", c.body).is(t, c.body, c.status, c.want)
	}
	s.call(s.owner, "GET /v1/sandboxes/mine/tasks", "").is(t, "the list", 200, `{"tasks":[]}`)
	s.call(s.owner, "DELETE /v1/sandboxes/mine/tasks/task_1", "").is(t, "stopping none", 404)
}

func TestDeletingAProfileErasesWhatItRemembers(t *testing.T) {
	s := newSite(t)
	s.call(s.owner, "PUT /v1/profiles/shop", `{"agents":true,"remember":true,"network":{"default":"allow"}}`).is(t, "making it", 200, `"remember":true`, "send your sign-ins")
	s.must(os.Mkdir(s.home.Browsers(), 0o700))
	s.must(os.WriteFile(filepath.Join(s.home.Browsers(), "profile-shop.bin"), []byte("data"), 0o600))
	s.call(s.owner, "GET /v1/profiles", "").is(t, "the owner's list", 200, `"remembered":{"bytes":4`)
	if got := s.call(s.agent, "GET /v1/profiles/shop", ""); strings.Contains(got.body, "remembered") {
		t.Errorf("an agent reads %s", got.body)
	}
	s.call(s.owner, "DELETE /v1/profiles/..%2Fshop/browser", "").is(t, "a path for a name", 404)
	s.call(s.owner, "DELETE /v1/profiles/shop", "").is(t, "deleting it", 204)
	if left, _ := os.ReadDir(s.home.Browsers()); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestALentTokenHasOneSandboxAndNothingElse(t *testing.T) {
	s := newSite(t)
	s.call(s.owner, "PATCH /v1/sandboxes/mine", `{"agents":true}`).is(t, "opening one to agents", 200)
	// A second server on the same files, since only a daemon's own code can lend.
	store, err := tokens.Open(s.home)
	s.must(err)
	source, err := settings.Open(s.home.Config())
	s.must(err)
	log := slog.New(slog.DiscardHandler)
	sandboxes, err := sandbox.Open(t.Context(), sandbox.Options{
		Dir: s.home.Sandboxes(), Launcher: machine.NewLauncher(machine.Options{}), Settings: source, Events: events.NewBus(func() int { return 10 }), Log: log,
	})
	s.must(err)
	defer sandboxes.Close()
	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = api.New(api.Options{
		Address: netip.MustParseAddrPort(server.Listener.Addr().String()), Sandboxes: sandboxes, Tokens: store, Settings: source, Log: log,
		Halt: halt.Open(halt.Options{Path: s.home.AgentsStopped()}), Remotes: new(remotes.Registry),
	})
	server.Start()
	defer server.Close()
	s.url = server.URL

	lent, revoke := store.Lend("built-in agent", privateID)
	s.call(lent, "GET /v1/sandboxes/private", "").is(t, "its own", 200)
	s.call(lent, "GET /v1/sandboxes/mine", "").is(t, "one that is open to agents", 404)
	for _, route := range routeTable() {
		if route.Role == api.RoleOwner || route.Role == api.RoleAgent && !strings.Contains(route.Path, "{ref}") && !strings.HasPrefix(route.Path, "/cua/") {
			s.call(lent, callTo(route, privateID), "").is(t, route.Method+" "+route.Path, 403)
		}
	}
	revoke()
	s.call(lent, "GET /v1/sandboxes/private", "").is(t, "afterwards", 401)
}

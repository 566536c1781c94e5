package api_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/app/api"
	"belljar/app/client"
)

const mine = " /v1/sandboxes/mine"

func TestChangingTheNetwork(t *testing.T) {
	s := newSite(t)
	s.call(s.owner, "PUT"+mine+"/network", `{"allow":[" HTTPS://Example.com./ ","bücher.test"],"host_ports":[5173]}`).
		is(t, "rules as typed", 200, `"default":"deny"`, `"example.com"`, `"xn--bcher-kva.test"`)
	for body, words := range map[string]string{
		`{"allow":[""]}`: "empty", `{"allow":["*.com"]}`: "*.com", `{"default":"maybe"}`: "maybe", `{"host_ports":[0]}`: "port", `{"alow":[]}`: "unknown field",
	} {
		s.call(s.owner, "PUT"+mine+"/network", body).is(t, body, 422, words)
	}
	s.call(s.owner, "PATCH"+mine+"/network", `{"deny":["EXAMPLE.com"],"remove":["5173"]}`).
		is(t, "a change", 200, `"network":{"default":"deny","allow":["xn--bcher-kva.test"],"deny":["example.com"]}`)
	s.call(s.owner, "PATCH"+mine+"/network", `{"remove":["b.test"]}`).is(t, "removing what is not there", 422, "b.test")
	s.call(s.owner, "PUT"+mine+"/network", `{}`).is(t, "no rules", 200, `"network":{"default":"deny"}`)
}

func (s *site) ask(kind, subject string) *client.Approval {
	s.t.Helper()
	approval, err := s.client(s.agent).RequestApproval(s.t.Context(), "mine", client.ApprovalRequest{Kind: kind, Subject: subject})
	s.must(err)
	return approval
}

func (s *site) answer(approval *client.Approval, body string) answer {
	s.t.Helper()
	return s.call(s.owner, "POST /v1/approvals/"+approval.ID, body)
}

func TestAnAgentAsksForHosts(t *testing.T) {
	s := newSite(t)
	first, second := s.ask("host", "https://WWW.b.test/page"), s.ask("host", "cdn.b.test")
	s.call(s.owner, "GET /v1/approvals", "").is(t, "the list", 200, `"sandbox":"`+mineID, `"kind":"host","subject":"www.b.test:443"`, `"site":"b.test"`)
	s.call(s.owner, "GET /v1/sandboxes/private/approvals/"+first.ID, "").is(t, "through another sandbox", 404)
	s.answer(first, `{}`).is(t, "neither yes nor no", 422, "allow")
	s.answer(first, `{"allow":true,"scope":"forever"}`).is(t, "a bad scope", 422, "once or sandbox or always")

	waiting := make(chan answer)
	go func() { waiting <- s.call(s.agent, "GET"+mine+"/approvals/"+second.ID+"?wait_s=50", "") }()
	s.answer(first, `{"allow":true,"scope":"always","subdomains":true}`).is(t, "always", 200, "The profile ask was changed", `"settled":["`+second.ID)
	(<-waiting).is(t, "the one that waited", 200, `"status":"allowed"`)
	s.answer(first, `{"allow":false}`).is(t, "a second answer", 409)
	s.call(s.agent, "GET /v1/profiles/ask", "").is(t, "the profile", 200, `"default":"ask"`, `"*.b.test"`)
	s.call(s.owner, "GET /v1/sandboxes/private", "").is(t, "another of that profile", 200, `"network":{"default":"ask"}`)

	s.answer(s.ask("host", "c.test"), `{"allow":false}`).is(t, "a no", 200, `"status":"denied"`)
	if again := s.ask("host", "C.test:443"); again.Status != client.ApprovalDenied {
		t.Errorf("after a no: %+v", again)
	}
	s.call(s.owner, "PATCH"+mine+"/network", `{"allow":["c.test"]}`).is(t, "a change of mind", 200)
	if again := s.ask("host", "c.test"); again.Status != client.ApprovalAllowed {
		t.Errorf("after a rule: %+v", again)
	}

	s.ask("host", "d.test")
	s.call(s.agent, "DELETE"+mine, "").is(t, "deleting", 204)
	s.call(s.owner, "GET /v1/approvals", "").is(t, "the list afterwards", 200, `{"approvals":[]}`)
}

func TestSecretsAreGrantedAndRevoked(t *testing.T) {
	s := newSite(t)
	asked := s.ask("secret", "GitHub")
	s.answer(asked, `{"allow":true}`).is(t, "a secret that is not stored", 404, "belljar secret set")
	for _, step := range []struct {
		call, body string
		status     int
		words      string
	}{
		{"PUT /v1/secrets/github", `{"value":"long-s3cret"}`, 422, "hosts"},
		{"PUT /v1/secrets/github", `{"value":"long-s3cret","hosts":"a.test"}`, 422, "hosts"},
		{"PUT /v1/secrets/github", `{"value":s3cret}`, 400, "invalid character"},
		{"PUT /v1/secrets/GitHub", `{"value":"long-s3cret\r\n","hosts":["HTTPS://A.test/"],"env":"TOKEN"}`, 200, `"hosts":["a.test"]`},
		{"PUT /v1/secrets/other", `{"value":"long-s3cret","hosts":["b.test"],"env":"TOKEN"}`, 200, `"store":"file"`},
		{"GET /v1/secrets", "", 200, `"name":"github"`},
		{"GET /v1/secrets/github", "", 405, "PUT or DELETE"},
		{"GET /v1/doctor", "", 200, "only you can read"},
		{"POST /v1/approvals/" + asked.ID, `{"allow":true}`, 200, "in TOKEN"},
		{"GET" + mine, "", 200, `"network":{"default":"ask"},"secrets":["github"]`},
		{"PUT" + mine + "/secrets/other", "", 409, "cannot both be TOKEN"},
		{"PUT" + mine + "/network", `{"default":"allow"}`, 200, "what a secret lets it read"},
		{"DELETE /v1/secrets/github", "", 204, ""},
		{"GET" + mine, "", 200, `"secrets":[]`},
		{"PUT" + mine + "/secrets/other", "", 200, `"secrets":["other"]`},
		{"DELETE" + mine + "/secrets/other", "", 200, `"secrets":[]`},
		{"DELETE" + mine + "/secrets/other", "", 404, "no secret"},
		{"POST /v1/sandboxes", `{"secrets":["github"]}`, 422, "no secret named"},
	} {
		got := s.call(s.owner, step.call, step.body)
		got.is(t, step.call+" "+step.body, step.status, step.words)
		if strings.Contains(got.body, "s3cret") {
			t.Errorf("%s gave the value away: %s", step.call, got.body)
		}
	}
}

func TestProfiles(t *testing.T) {
	s := newSite(t)
	names := func(token string) (text string) {
		list, err := s.client(token).Profiles(t.Context())
		s.must(err)
		for _, p := range list.Profiles {
			text += p.Name + ":" + p.Network.Default + " "
		}
		return text
	}
	s.call(s.owner, "PUT /v1/profiles/Work", `{"network":{"allow":["A.test"]},"secrets":["GitHub"],"folders":[{"path":"~/clients/Taxes"}]}`).
		is(t, "the owner's own", 200, `"allow":["a.test"]`, `"secrets":["github"]`, `"warnings":[]`)
	s.call(s.owner, "PUT /v1/profiles/work", `{"network":{"allow":["*.co.uk"]}}`).is(t, "a bad rule", 422, "*.co.uk")
	s.call(s.owner, "PUT /v1/profiles/work", `{"folders":[{"path":"Taxes"}]}`).is(t, "a relative folder", 422, "full path")
	s.call(s.owner, "PUT /v1/profiles/a%22b", `{}`).is(t, "a bad name", 422)
	if agents, owners := names(s.agent), names(s.owner); agents != "offline:deny ask:ask " || owners != agents+"web:allow work:deny " {
		t.Errorf("an agent can name %q, and the owner %q", agents, owners)
	}
	s.call(s.agent, "GET /v1/profiles/work", "").is(t, "a closed one", 404)

	token, err := s.client(s.owner).CreateToken(t.Context(), client.TokenRequest{Name: "editor", Profile: "work"})
	s.must(err)
	s.call(token.Token, "GET /v1/profiles/work", "").is(t, "a token's own", 200, `"path":"Taxes"`)
	s.call(s.owner, "DELETE /v1/profiles/work", "").is(t, "deleting one in use", 409, "editor")

	s.call(s.owner, "PUT /v1/profiles/web", `{"network":{"default":"allow"},"secrets":["github"],"folders":[{"path":"~/Taxes"}]}`).
		is(t, "web with more", 200, "send the shared files anywhere", "what a secret lets it read")
	s.call(s.owner, "DELETE /v1/profiles/web", "").is(t, "resetting", 204)
	s.call(s.owner, "GET /v1/profiles/web", "").is(t, "web again", 200, `"secrets":[],"folders":[],"built_in":true,"warnings":[]`)
}

// Each attempt has a daemon to itself, as alerts of one kind are gathered.
func TestAnAgentThatTriesToWidenItsReachRaisesAnAlert(t *testing.T) {
	for _, attempt := range [][2]string{
		{"PUT" + mine + "/network", `{"default":"allow"}`},
		{"PUT /v1/sandboxes/private/network", `{"default":"allow"}`},
		{"PUT" + mine + "/secrets/github"},
		{"PATCH" + mine, `{"agents":true}`},
		{"POST" + mine + "/exec", `{"command":"id","root":true}`},
		{"POST" + mine + "/viewer-links", `{"owner":true}`},
		{"POST /v1/approvals/ap_1", `{"allow":true}`},
		{"GET /v1/events?answering=true"},
		{"PUT /v1/profiles/ask", `{"network":{"default":"allow"}}`},
		{"PUT /v1/secrets/github", `{"hosts":["b.test"]}`},
		{"POST /v1/tokens", `{"name":"x","profile":"web"}`},
		{"POST /v1/sandboxes", `{"profile":" WEB "}`},
		{"POST /v1/sandboxes", `{"network":{}}`},
		{"POST /v1/sandboxes", `{"secrets":["github"]}`},
		{"POST /v1/sandboxes", `{"folders":[{"path":"/"}]}`},
		{"POST /v1/sandboxes", `{"record":true}`},
		{"POST /v1/sandboxes", `{"agents":true}`},
	} {
		t.Run(attempt[0]+attempt[1], func(t *testing.T) {
			s := newSite(t)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			events, err := s.client(s.owner).Events(ctx)
			s.must(err)
			before := s.call(s.owner, "GET /v1/sandboxes", "").body
			s.call(s.agent, attempt[0], attempt[1]).is(t, "the attempt", 403, `"forbidden"`)
			s.call(s.owner, "GET /v1/sandboxes", "").is(t, "the sandboxes", 200, before)
			event, err := events.Next()
			s.must(err)
			if event.Alert == nil || event.Alert.Alert != client.AlertForbiddenRequest || event.Alert.Actor != "agent" || event.Sandbox.ID != mineID {
				t.Errorf("got %+v with %+v", event, event.Alert)
			}
		})
	}
}

func TestOnlyTheOwnerGrants(t *testing.T) {
	open := []string{"GET /v1/profiles", "GET /v1/profiles/{name}", "POST /v1/sandboxes/{ref}/approvals", "GET /v1/sandboxes/{ref}/approvals/{id}"}
	for _, route := range routeTable() {
		call := route.Method + " " + route.Path
		grants := slices.ContainsFunc([]string{"/network", "/approvals", "/secrets", "/profiles"}, func(part string) bool { return strings.Contains(call, part) })
		if grants && (route.Grant != "" || route.Role != api.RoleOwner && !slices.Contains(open, call)) {
			t.Errorf("%+v is not the owner's alone", route)
		}
	}
}

func TestABrokenConfigStillLetsRulesBeTightened(t *testing.T) {
	s := newSite(t)
	asked := s.ask("host", "b.test")
	s.must(os.WriteFile(s.home.Config(), []byte("[profiles.ask]\nnetwork.alow = []\n"), 0o600))
	s.call(s.owner, "PUT /v1/profiles/work", `{}`).is(t, "storing a profile", 422, "config.toml")
	s.answer(asked, `{"allow":true,"scope":"always"}`).is(t, "always", 422, "config.toml")
	s.call(s.owner, "GET"+mine, "").is(t, "nothing of it was done", 200, `"network":{"default":"ask"}`)
	s.call(s.owner, "PUT"+mine+"/network", `{}`).is(t, "no rules", 200, `"network":{"default":"deny"}`)
}

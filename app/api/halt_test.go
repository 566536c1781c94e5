package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"belljar/app/api"
	"belljar/app/client"
)

func TestStoppedAgentsCanOnlyList(t *testing.T) {
	s := newSite(t)
	ticket := s.ticket(s.agent, client.ViewerLinkRequest{Clipboard: true, Files: true, Terminal: true})
	for range 2 {
		s.call(s.owner, "PUT /v1/agents/stop", "").is(t, "stopping", 204)
	}
	// Handing one sandbox back does not undo the stop.
	s.call(s.owner, "DELETE /v1/sandboxes/mine/takeover", "").is(t, "handing back", 204)
	for _, route := range routeTable() {
		call, ofSandbox := route.Method+" "+route.Path, strings.Contains(route.Path, "{ref}")
		if route.Role != api.RoleAgent || slices.Contains(statusRoutes, call) || !ofSandbox && (route.Method == http.MethodGet || !strings.HasPrefix(route.Path, "/v1/")) {
			continue
		}
		s.call(s.agent, callTo(route, mineID), "").is(t, call, 403, "stopped all agents")
		if route.Grant != "" && route.Grant != api.GrantOwner {
			s.call(ticket, callTo(route, mineID), "").is(t, call+" by a link", 403)
		}
	}
	s.call(s.owner, "POST /v1/sandboxes/mine/tasks", `{"prompt":"Go"}`).is(t, "the built-in agent", 403, "stopped all agents")
	s.call(s.agent, "GET /v1/agents/stop", "").is(t, "the state", 200, `{"stopped":true}`)
	s.call(s.agent, "GET /v1/sandboxes", "").is(t, "the list", 200, client.AgentsStopped)
	s.call(s.owner, "GET /v1/sandboxes/mine/cursor", "").is(t, "the owner", 409, "not_ready")

	s.call(s.owner, "DELETE /v1/agents/stop", "").is(t, "releasing", 204)
	s.call(s.agent, "GET /v1/sandboxes/mine/cursor", "").is(t, "afterwards", 409, "not_ready")
}

func TestTakingBackANo(t *testing.T) {
	s := newSite(t)
	owner, agent := s.client(s.owner), s.client(s.agent)
	ask := func(kind, subject string) *client.Approval {
		approval, err := agent.RequestApproval(t.Context(), mineID, client.ApprovalRequest{Kind: kind, Subject: subject})
		s.must(err)
		return approval
	}
	for subject, kind := range map[string]string{"a.test:443": client.ApprovalHost, "b.test:22": client.ApprovalHost, "receipts": client.ApprovalFolder} {
		_, err := owner.Answer(t.Context(), ask(kind, subject).ID, client.Answer{Scope: client.ScopeSandbox})
		s.must(err)
	}
	const route = "DELETE /v1/sandboxes/mine/refused"
	s.call(s.owner, route+"?host=c.test", "").is(t, "one that was not refused", 422, "not said no")
	s.call(s.owner, route+"?host=%20", "").is(t, "a blank", 422)
	s.call(s.owner, route+"?host=HTTPS://A.test/", "").is(t, "as pasted", 200, `"refused":["b.test:22"]`, `"network":{"default":"ask"}`)
	if a, b := ask(client.ApprovalHost, "a.test:443").Status, ask(client.ApprovalFolder, "receipts").Status; a != client.ApprovalPending || b != client.ApprovalDenied {
		t.Errorf("the host is %s and the folder %s", a, b)
	}
	s.call(s.owner, route, "").is(t, "all", 200, `"refused":[]`)
	if status := ask(client.ApprovalFolder, "receipts").Status; status != client.ApprovalPending {
		t.Errorf("the folder is %s", status)
	}
}

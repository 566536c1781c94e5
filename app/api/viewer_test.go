package api_test

import (
	"testing"

	"belljar/app/client"
)

func TestWhoMayChangeTheScreenAndToWhat(t *testing.T) {
	s := newSite(t)
	const put, size = "PUT /v1/sandboxes/" + mineID + "/screen", `{"width":1024,"height":768}`
	s.call(s.ticket(s.owner, client.ViewerLinkRequest{ViewOnly: true, Owner: true}), put, size).is(t, "a view-only link", 403)
	s.call(s.ticket(s.agent, client.ViewerLinkRequest{}), put, size).is(t, "while it is stopped", 409, "not_ready")
	for _, bad := range []string{`{}`, `{"width":1024}`, `{"width":-1,"height":768}`, `{"width":1024,"height":5000}`} {
		s.call(s.agent, put, bad).is(t, bad, 422)
		s.call(s.agent, "POST /v1/sandboxes/mine/resize", `{"screen":`+bad+`}`).is(t, bad, 422)
	}
	s.call(s.agent, "POST /v1/sandboxes/mine/resize", `{"screen":`+size+`}`).is(t, "for its next start", 200, size, `"stopped"`)
}

func TestALinkToADeletedSandboxOpensItsTimelineAlone(t *testing.T) {
	s := newSite(t)
	on := func(method, route string) string { return method + " /v1/sandboxes/" + mineID + route }
	every := client.ViewerLinkRequest{Files: true, Terminal: true, Owner: true}
	earlier := s.ticket(s.owner, every)
	s.call(s.agent, "DELETE /v1/sandboxes/mine", "").is(t, "deleting", 204)
	if got := s.call(earlier, on("GET", "/timeline"), ""); got.status != 401 && got.status != 404 {
		t.Errorf("a link made before the deletion got %d", got.status)
	}
	s.call(s.agent, on("POST", "/viewer-links"), "").is(t, "an agent's link", 404)
	s.call(s.owner, on("POST", "/viewer-links"), "").is(t, "a link without owner", 404, "timeline")

	ticket := s.ticket(s.owner, every)
	s.call(ticket, on("POST", "/viewer/sessions"), "").is(t, "opening", 200, `"files":false`, `"owner":true`)
	s.call(ticket, on("GET", "/timeline"), "").is(t, "the timeline", 200, `"summary":"Deleted"`)
	s.call(ticket, on("GET", "/changes"), "").is(t, "the changes", 403)
	s.call(ticket, on("POST", "/viewer-links"), `{"owner":true}`).is(t, "another link", 403)
	s.call(ticket, "GET /v1/sandboxes/"+privateID+"/timeline", "").is(t, "another sandbox", 403)

	link, err := s.client(s.owner).ViewerLink(t.Context(), mineID, every)
	s.must(err)
	s.must(s.client(s.owner).RevokeViewerLink(t.Context(), mineID, link.ID))
	s.call(s.owner, "DELETE /v1/history/"+mineID, "").is(t, "removing", 204)
	s.call(ticket, on("POST", "/viewer/sessions"), "").is(t, "once removed", 404)
}

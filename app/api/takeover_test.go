package api_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belljar/app/api"
	"belljar/app/client"
)

func (s *site) ticket(token string, req client.ViewerLinkRequest) string {
	link, err := s.client(token).ViewerLink(s.t.Context(), mineID, req)
	s.must(err)
	_, ticket, _ := strings.Cut(link.URL, "#ticket=")
	return ticket
}

// statusRoutes touch nothing of the guest. A route is added here only if that is so.
var statusRoutes = []string{
	"GET /v1/sandboxes/{ref}", "GET /v1/sandboxes/{ref}/approvals/{id}",
	"POST /v1/sandboxes/{ref}/viewer/sessions", "GET /v1/sandboxes/{ref}/viewer/state",
}

func TestATakeoverClosesEveryRouteToAgents(t *testing.T) {
	s := newSite(t)
	ticket := s.ticket(s.agent, client.ViewerLinkRequest{Clipboard: true, Files: true, Terminal: true})
	for range 2 {
		s.call(s.owner, "PUT /v1/sandboxes/mine/takeover", "").is(t, "taking over", 204)
	}
	for _, route := range routeTable() {
		if !strings.Contains(route.Path, "{ref}") {
			continue
		}
		callers := []string{s.agent}
		if route.Grant != "" {
			callers = append(callers, ticket)
		}
		for _, token := range callers {
			switch got := s.call(token, callTo(route, mineID), ""); {
			case route.Role == api.RoleOwner:
				got.is(t, route.Path, 403)
			case !slices.Contains(statusRoutes, route.Method+" "+route.Path):
				got.is(t, route.Method+" "+route.Path, 423, `"taken_over"`)
			case got.status == 423:
				t.Errorf("%s is closed", route.Path)
			}
		}
	}
	s.call(s.agent, "GET /v1/sandboxes/mine", "").is(t, "its state", 200, `"taken_over":true`)
	s.call(s.owner, "GET /v1/sandboxes/mine/cursor", "").is(t, "the owner", 409, "stopped")
	if record, _ := os.ReadFile(filepath.Join(s.home.Sandboxes(), mineID, "sandbox.json")); !strings.Contains(string(record), `"taken_over": true`) {
		t.Errorf("the next daemon would read %s", record)
	}

	for range 2 {
		s.call(s.owner, "DELETE /v1/sandboxes/mine/takeover", "").is(t, "handing back", 204)
	}
	s.call(ticket, "GET /v1/sandboxes/mine/clipboard", "").is(t, "afterwards", 409, "stopped")
	page, err := s.client(s.owner).Timeline(t.Context(), mineID, client.TimelineQuery{Kinds: []string{" Takeover"}})
	s.must(err)
	if len(page.Events) != 2 || page.Events[0].Actor != "owner" {
		t.Errorf("the timeline has %+v", page.Events)
	}
}

func TestOnlyALinkWithOwnerReadsTheTimelineOrTakesOver(t *testing.T) {
	s := newSite(t)
	with, without := s.ticket(s.owner, client.ViewerLinkRequest{Owner: true}), s.ticket(s.owner, client.ViewerLinkRequest{Files: true})
	for call, status := range map[string]int{
		"GET /timeline": 200, "GET /timeline/verify": 200, "GET /timeline/export?format=HTML": 200, "GET /timeline/thumbnails/1": 404,
		"GET /recording": 404, "PUT /takeover": 204, "DELETE /takeover": 204,
		"GET /timeline?kind=nonsense": 422, "GET /timeline?limit=1001": 422, "GET /timeline?after=-1": 422, "GET /timeline/export?format=pdf": 422,
	} {
		on := func(id string) string { return strings.Replace(call, " ", " /v1/sandboxes/"+id, 1) }
		s.call(with, on(mineID), "").is(t, call, status)
		s.call(without, on(mineID), "").is(t, call+" without owner", 403)
		s.call(with, on(privateID), "").is(t, call+" of another sandbox", 403)
	}
	s.call(with, "GET /v1/history", "").is(t, "the history", 403)
}

func TestATimelineOutlivesItsSandbox(t *testing.T) {
	s := newSite(t)
	s.call(s.owner, "GET /v1/history", "").is(t, "at first", 200, `{"sandboxes":[]}`)
	s.call(s.owner, "DELETE /v1/history/"+mineID, "").is(t, "removing too early", 409)
	s.call(s.agent, "DELETE /v1/sandboxes/mine", "").is(t, "deleting", 204)
	s.call(s.owner, "GET /v1/history", "").is(t, "the history", 200, mineID, `"name":"Mine"`, `"timeline":true`)
	timeline := "GET /v1/sandboxes/" + strings.ToUpper(mineID) + "/timeline?wait_ms=60000"
	s.call(s.owner, timeline, "").is(t, "by ID", 200, `"actor":"agent","summary":"Deleted"`, `"deleted":true`)
	s.call(s.owner, timeline+"&after=99", "").is(t, "waiting for more", 200, `"events":[]`)
	s.call(s.agent, timeline, "").is(t, "as an agent", 403)
	s.call(s.owner, "PUT /v1/sandboxes/"+mineID+"/takeover", "").is(t, "taking over", 404)
	s.call(s.owner, "DELETE /v1/history/"+mineID, "").is(t, "removing", 204)
	s.call(s.owner, timeline, "").is(t, "once removed", 404)
}

package api_test

import (
	"strings"
	"testing"

	"belljar/app/client"
)

func TestVendorRoutesCheckTheirParameters(t *testing.T) {
	s := newSite(t)
	const route = " /v1/sandboxes/mine/anthropic"
	s.call(s.agent, "GET"+route+"?width=1920&height=1080", "").is(t, "too large", 422, "1456×819")
	s.call(s.agent, "GET"+route+"?width=1920&height=1080&high_resolution=true", "").is(t, "a newer model", 200, `"width":1920`)
	s.call(s.agent, "POST"+route+"?screenshot=false", `[{"type":"tool_use","id":"1","new":1}]`).is(t, "a stopped sandbox", 409, `"not_ready"`)
}

func TestACuaLinkDiesWithItsMakersAccess(t *testing.T) {
	s := newSite(t)
	open := func(agents string) {
		s.call(s.owner, "PATCH /v1/sandboxes/private", `{"agents":`+agents+`}`).is(t, "opening or closing", 200)
	}
	link := func(ref string) string {
		made, err := s.client(s.agent).CreateCuaLink(t.Context(), ref, client.CuaLinkRequest{})
		s.must(err)
		return strings.TrimPrefix(made.URL, s.url)
	}
	open("true")
	lent, own := link("private"), link("mine")
	s.call("", "GET "+lent+"/commands", "").is(t, "the commands", 200, `"left_click"`)
	s.call("", "POST "+own+"/cmd", `{"command":"tap"}`).is(t, "a stopped sandbox", 200, `data: {`, `"success":false`)
	s.call("", "POST "+own+"/cmd", `{`).is(t, "bad JSON", 400, `"detail"`)
	s.call(strings.TrimPrefix(own, "/cua/"), "GET /v1/sandboxes", "").is(t, "the secret as a token", 401)
	open("false")
	open("true")
	s.call("", "GET "+lent+"/status", "").is(t, "once closed to agents", 401)
	s.call("", "GET "+own+"/status", "").is(t, "the other link", 200, `"ok"`)
	s.call(s.owner, "DELETE /v1/tokens/agent", "").is(t, "deleting the maker", 204)
	s.call("", "GET "+own+"/status", "").is(t, "once its maker is gone", 401)
}

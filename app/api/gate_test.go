package api_test

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"belljar/app/api"
	"belljar/app/client"
)

func routeTable() []api.Route { return api.New(api.Options{}).Routes() }

var parameter = regexp.MustCompile(`\{.*?\}`)

// callTo is a call of the route, on the sandbox if it takes one.
func callTo(route api.Route, ref string) string {
	path := strings.NewReplacer("{ref}", ref, "{$}", "").Replace(route.Path)
	return route.Method + " " + parameter.ReplaceAllString(path, "1")
}

func TestEveryRouteIsBehindTheGate(t *testing.T) {
	s := newSite(t)
	port := s.url[strings.LastIndex(s.url, ":"):]
	for _, route := range append(routeTable(), api.Route{Method: "GET", Path: "/no/such/route"}) {
		call := callTo(route, "mine")
		for _, foreign := range [][]string{
			{"Host", "evil.test" + port}, {"Host", "localhost.evil.test" + port}, {"Host", "127.0.0.1:1"},
			{"Origin", "http://evil.test" + port}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"},
		} {
			s.call(s.owner, call, "", foreign...).is(t, call+" with "+foreign[1], 403, `"forbidden"`)
		}
		if route.Role == api.RolePublic {
			continue
		}
		for _, token := range []string{"", "wrong", s.owner[:len(s.owner)-1]} {
			s.call(token, call, "").is(t, call+" with a bad token", 401, `"unauthorized"`)
		}
		s.call("", call+"?token="+s.owner, "").is(t, call+" with a token in the URL", 401)
		if route.Role == api.RoleOwner {
			s.call(s.agent, call, "").is(t, call+" as an agent", 403, `"forbidden"`)
		} else if strings.Contains(route.Path, "{ref}") {
			s.call(s.agent, callTo(route, privateID), "").is(t, call+" on the owner's sandbox", 404, `"not_found"`)
		}
	}
	s.call(s.agent, "GET /v1/limits", "", "Host", "LocalHost"+port, "Origin", "http://localhost"+port).is(t, "its own origin", 200)
	s.call("", "GET /v1/limits", "", "Authorization", "bearer  "+s.agent).is(t, "a token as typed", 200)
}

func TestWhatIsPublicAndWhatIsTheOwners(t *testing.T) {
	var owners []string
	for _, route := range routeTable() {
		call := route.Method + " " + route.Path
		if route.Role == api.RolePublic && call != "GET /healthz" && !strings.HasPrefix(call, "GET /viewer") {
			t.Errorf("%s is public", call)
		}
		if route.Role == api.RoleOwner {
			owners = append(owners, call)
		}
	}
	for _, call := range []string{"DELETE /v1/tokens/{name}", "GET /v1/tokens", "PATCH /v1/sandboxes/{ref}", "POST /v1/quit", "POST /v1/tokens"} {
		if !slices.Contains(owners, call) {
			t.Errorf("%s is not the owner's alone", call)
		}
	}
}

func TestDeletingATokenEndsItsStreams(t *testing.T) {
	s := newSite(t)
	token, err := s.client(s.owner).CreateToken(t.Context(), client.TokenRequest{Name: "editor"})
	s.must(err)
	if list := s.call(s.owner, "GET /v1/tokens", ""); !strings.Contains(list.body, `"editor"`) || strings.Contains(list.body, token.Token) {
		t.Errorf("the list is %s", list.body)
	}
	stream := s.open(token.Token, "GET /v1/events", "")
	s.call(s.owner, "DELETE /v1/tokens/editor", "").is(t, "deleting", 204)
	if _, err := io.ReadAll(stream.Body); err != nil || stream.StatusCode != http.StatusOK {
		t.Errorf("the stream ended with %d, %v", stream.StatusCode, err)
	}
	s.call(token.Token, "GET /v1/sandboxes", "").is(t, "the deleted token", 401)

	s.call(s.owner, "DELETE /v1/tokens/agent", "").is(t, "deleting the first", 204)
	s.call(s.token(s.home.AgentToken()), "GET /v1/sandboxes/mine", "").is(t, "its successor", 404)
	s.call(s.owner, "GET /v1/sandboxes/mine", "").is(t, "the owner", 200)
}

func TestOneAgentCannotHoldEveryConnection(t *testing.T) {
	s := newSite(t)
	s.set("limits.open_calls", 1)
	defer s.open(s.agent, "GET /v1/events", "").Body.Close()
	defer s.open(s.owner, "GET /v1/events", "").Body.Close()
	s.call(s.agent, "GET /v1/sandboxes", "").is(t, "one more", 507, "limits.open_calls")
	s.call(s.owner, "GET /v1/sandboxes", "").is(t, "the owner", 200)
}

package api_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belljar/app/client"
)

func TestBadCreates(t *testing.T) {
	s := newSite(t)
	s.set("limits.labels", 2)
	s.set("limits.env_bytes", 20)
	for _, c := range []struct {
		body        string
		status      int
		code, words string
	}{
		{`{"name":`, 400, "invalid", "JSON"},
		{`{} {}`, 400, "invalid", "after top-level"},
		{`[]`, 422, "invalid", "expected object"},
		{`null`, 422, "invalid", "expected object"},
		{"{\"name\":\"caf\xe9\"}", 422, "invalid", "UTF-8"},
		{`{"profile":"wbe"}`, 422, "invalid", "You can name: offline, ask."},
		{`{"network":{"alow":[]}}`, 422, "invalid", "network.alow: unknown field"},
		{`{"screen":{"width":800,"height":600,"depth":8}}`, 422, "invalid", "screen.depth: unknown field"},
		{`{"cpus":"2"}`, 422, "invalid", "cpus: expected integer"},
		{`{"cpus":1e30}`, 422, "invalid", "cpus"},
		{`{"cpus":-1}`, 422, "invalid", "cpus must be at least 1"},
		{`{"cpus":65}`, 422, "invalid", "limits.cpus"},
		{`{"memory_mb":2}`, 422, "invalid", "memory_mb must be at least 512"},
		{`{"screen":{"width":0,"height":600}}`, 422, "invalid", "screen.width"},
		{`{"screen":{"width":800,"height":99999}}`, 422, "invalid", "limits.screen_side"},
		{`{"name":"../x"}`, 422, "invalid", "cannot be named"},
		{`{"name":"` + strings.Repeat("a", 64) + `"}`, 422, "invalid", "63"},
		{`{"name":"` + strings.ToUpper(privateID) + `"}`, 422, "invalid", "ID"},
		{`{"idle_s":-1}`, 422, "invalid", "idle_s"},
		{`{"lifetime_s":9000000000000}`, 422, "invalid", "lifetime_s"},
		{`{"queue_s":3601}`, 422, "invalid", "limits.queue_s"},
		{`{"on_expire":"explode"}`, 422, "invalid", "delete or suspend"},
		{`{"labels":{"a=b":"c"}}`, 422, "invalid", "label"},
		{`{"labels":{"a":"\u001b[2J"}}`, 422, "invalid", "control"},
		{`{"labels":{"a":"","b":"","c":""}}`, 413, "too_large", "limits.labels"},
		{`{"env":{"A B":"c"}}`, 422, "invalid", "variable"},
		{`{"env":{"A":"\u0000"}}`, 422, "invalid", "NUL"},
		{`{"env":{"A":"` + strings.Repeat("a", 20) + `"}}`, 413, "too_large", "limits.env_bytes"},
		{`{"on":"cloud"}`, 422, "invalid_placement", "local"},
		{`{"runtime":"xen"}`, 422, "invalid_placement", "auto"},
		{`{"agents":true}`, 403, "forbidden", "owner"},
	} {
		s.call(s.agent, "POST /v1/sandboxes", c.body).is(t, c.body, c.status, `"code":"`+c.code+`"`, c.words)
	}
	if folders, _ := os.ReadDir(s.home.Sandboxes()); len(folders) != 2 {
		t.Errorf("there are now %d folders", len(folders))
	}
}

func TestABrokenConfigRefusesToStartSandboxesUntilItIsMended(t *testing.T) {
	s := newSite(t)
	s.must(os.WriteFile(s.home.Config(), []byte("\nrequire_hardware_isolaton = true\n"), 0o600))
	for _, call := range []string{"POST /v1/sandboxes", "POST /v1/sandboxes/mine/resume", "GET /v1/doctor"} {
		s.call(s.agent, call, "").is(t, call, 422, "config.toml, line 2")
	}
	s.call(s.agent, "GET /v1/sandboxes", "").is(t, "the list", 200, `"warnings":["No sandbox can start. config.toml, line 2`)
	s.must(os.Remove(s.home.Config()))
	s.call(s.agent, "GET /v1/sandboxes", "").is(t, "the list", 200, `"warnings":[]`)
}

func TestRefs(t *testing.T) {
	s := newSite(t)
	for _, ref := range []string{mineID, "Mine", "mINE", "local:mine", "LOCAL:" + mineID, "%20mine%20"} {
		s.call(s.agent, "GET /v1/sandboxes/"+ref, "").is(t, ref, 200, `"name":"Mine"`)
	}
	for _, ref := range []string{"min", "local:", "direct:box:mine", "private", "..%2Fmine"} {
		s.call(s.agent, "GET /v1/sandboxes/"+ref, "").is(t, ref, 404, "not_found")
	}
}

func (s *site) names(token string, labels ...string) string {
	list, err := s.client(token).List(s.t.Context(), labels...)
	s.must(err)
	var names []string
	for _, sandbox := range list.Sandboxes {
		names = append(names, sandbox.Name)
	}
	return strings.Join(names, " ")
}

func TestListsFilterByLabel(t *testing.T) {
	s := newSite(t)
	for filters, want := range map[string]string{"": "Mine private", "team": "Mine private", "team=a,b": "Mine", "team=c": "private", "team=c tier=1": "", "tier=": ""} {
		if got := s.names(s.owner, strings.Fields(filters)...); got != want {
			t.Errorf("%q: got %q, want %q", filters, got, want)
		}
	}
}

// until reads events up to the deletion of "Mine", each as its type and name.
func (s *site) until(stream *client.EventStream) (got []string, firstID string) {
	defer stream.Close()
	for !slices.Contains(got, "deleted Mine") {
		event, err := stream.Next()
		s.must(err)
		if firstID == "" {
			firstID = event.ID
		}
		if event.Sandbox == nil {
			event.Sandbox = &client.Sandbox{Name: "all"}
		}
		got = append(got, event.Type+" "+event.Sandbox.Name)
	}
	return got, firstID
}

func TestAgentsSeeWhatIsTheirsOrOpenedToThem(t *testing.T) {
	s := newSite(t)
	stream, err := s.client(s.owner).Events(t.Context())
	s.must(err)
	s.call(s.agent, "PUT /v1/sandboxes/mine/lifetime", `{"lifetime_s":600}`).is(t, "a lifetime", 200, "expires_at")
	s.call(s.owner, "PATCH /v1/sandboxes/private", `{"agents":true}`).is(t, "opening", 200, `"agents":true`)
	if got := s.names(s.agent); got != "Mine private" {
		t.Errorf("once it is open, the agent lists %q", got)
	}
	s.call(s.owner, "PATCH /v1/sandboxes/private", `{"agents":false}`).is(t, "closing", 200, `"agents":false`)
	if got := s.names(s.agent); got != "Mine" {
		t.Errorf("once it is closed, the agent lists %q", got)
	}
	s.call(s.owner, "DELETE /v1/sandboxes/private", "").is(t, "deleting", 204)
	s.call(s.agent, "DELETE /v1/sandboxes/mine", "").is(t, "deleting", 204)

	got, firstID := s.until(stream)
	if want := []string{"phase Mine", "phase private", "phase private", "deleted private", "deleted Mine"}; !slices.Equal(got, want) {
		t.Errorf("the owner heard %q", got)
	}
	stream, err = s.client(s.agent).EventsAfter(t.Context(), firstID)
	s.must(err)
	if got, _ := s.until(stream); !slices.Equal(got, []string{"reset all", "deleted Mine"}) {
		t.Errorf("the agent's replay is %q", got)
	}
	if left, _ := filepath.Glob(filepath.Join(s.home.Sandboxes(), "*")); left != nil {
		t.Errorf("%q is left", left)
	}
}

func TestAStoppedSandbox(t *testing.T) {
	s := newSite(t)
	const resize = "POST /v1/sandboxes/mine/resize"
	s.call(s.agent, resize, `{"disk_gb":3,"memory_mb":600}`).is(t, "growing", 200, `"disk_gb":3`, `"memory_mb":600`, `"stopped"`)
	s.call(s.agent, resize, `{"disk_gb":2}`).is(t, "shrinking", 422, "only grow")
	s.call(s.agent, resize, `{"disk_gb":99999999}`).is(t, "a disk that could never boot", 507, "no_capacity")
	s.call(s.agent, "POST /v1/sandboxes/mine/suspend", "").is(t, "suspending", 409, "not_ready", "Belljar quit.")
	s.call(s.agent, "PUT /v1/sandboxes/mine/lifetime", `{}`).is(t, "no lifetime", 422, "lifetime_s")
}

//go:build guest

// Package use tests commands, terminals and files through the API, on a real guest.
package use

import (
	"errors"
	"io"
	"log"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

var daemon *rig.Rig

func TestMain(m *testing.M) {
	var err error
	if daemon, err = rig.Launch(rig.Options{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := daemon.Close(); err != nil {
		log.Fatal(err)
	}
}

var shared = sync.OnceValues(func() (*client.Sandbox, error) { return daemon.Boot(client.CreateRequest{}) })

// box is the ID of the sandbox that the tests share.
func box(t *testing.T) string {
	t.Helper()
	sandbox, err := shared()
	check(t, err)
	return sandbox.ID
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	rig.Eventually(t, time.Minute, func() error {
		if happened() {
			return nil
		}
		return errors.New("still waiting until " + what)
	})
}

func listed(t *testing.T, id string) bool {
	t.Helper()
	list, err := daemon.Agent.List(t.Context())
	check(t, err)
	return slices.ContainsFunc(list.Sandboxes, func(s client.Sandbox) bool { return s.ID == id })
}

func execute(t *testing.T, req client.ExecRequest) client.ExecResult {
	t.Helper()
	result, err := daemon.Agent.Exec(t.Context(), box(t), req)
	check(t, err)
	return *result
}

func shell(t *testing.T, command string) string {
	t.Helper()
	return daemon.Run(t, box(t), command)
}

// request is an agent's request to a route of the shared sandbox. headers holds
// names and values in turn.
func request(t *testing.T, method, route, body string, headers ...string) *http.Request {
	t.Helper()
	req, err := http.NewRequestWithContext(patient(t), method, daemon.URL+"/v1/sandboxes/"+box(t)+route, strings.NewReader(body))
	check(t, err)
	req.Header.Set("Authorization", "Bearer "+daemon.AgentToken)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return req
}

func open(t *testing.T, req *http.Request) *http.Response {
	t.Helper()
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	return resp
}

type answer struct {
	asked  string
	status int
	header http.Header
	body   string
}

func call(t *testing.T, method, route, body string, headers ...string) answer {
	t.Helper()
	resp := open(t, request(t, method, route, body, headers...))
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	check(t, err)
	return answer{method + " " + route + " " + body, resp.StatusCode, resp.Header, string(data)}
}

func (a answer) expect(t *testing.T, status int, words string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, words) {
		t.Errorf("%.120s: got %d %.400s; want %d and %q", a.asked, a.status, a.body, status, words)
	}
}

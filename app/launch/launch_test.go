package launch

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink/guesttest"
	"belljar/app/image"
	"belljar/app/settings"
	"belljar/guest/wire"
)

func defaults(t testing.TB) *settings.Config {
	config, err := settings.Load(filepath.Join(t.TempDir(), "none.toml"))
	require.NoError(t, err)
	return config
}

func planOf(config *settings.Config, body string) (Plan, error) {
	var req client.CreateRequest
	if err := json.Unmarshal([]byte(body), &req); err != nil {
		return Plan{}, err
	}
	plan, err := Plan{}.With(req)
	if err == nil {
		err = plan.Check(config)
	}
	return plan, err
}

var refused = map[string]string{
	`{"command":[""]}`:                "first word",
	`{"command":"a\u0000"}`:           "NUL",
	`{"services":{"web":0}}`:          "from 1 to 65535",
	`{"services":{"80":80}}`:          "cannot be named",
	`{"services":{"a":1," A":2}}`:     "Two services",
	`{"wait_for":[{"service":"a"}]}`:  "no service",
	`{"wait_for":[{"service":"0"}]}`:  "from 1 to 65535",
	`{"sidecars":[{"name":"db"}]}`:    "no image",
	`{"sidecars":[{"image":"main"}]}`: "cannot be named",

	`{"wait_for":[{"service":"80","http":"http://b.test/"}]}`:            "is a path",
	`{"wait_for":[{"service":"80","http":"/a\r\nHost: b.test"}]}`:        "is a path",
	`{"wait_for":[{"service":"80","timeout_s":3601}]}`:                   "limits.wait_for_s",
	`{"sidecars":[{"name":"../x","image":"redis"}]}`:                     "cannot be named",
	`{"sidecars":[{"image":"redis:7"},{"image":"a.test/redis"}]}`:        "Two sidecars are named redis",
	`{"sidecars":[{"image":"a","ports":[1]},{"image":"b","ports":[1]}]}`: "both have 1",
}

func TestBadPlansAreRefused(t *testing.T) {
	for body, want := range refused {
		_, err := planOf(defaults(t), body)
		require.ErrorContains(t, err, want, body)
		require.True(t, fault.Is(err, fault.Invalid), body)
	}
}

func FuzzAPlanIsStoredAsItIs(f *testing.F) {
	config := defaults(f)
	for body := range refused {
		f.Add(body)
	}
	f.Add(`{"command":[],"services":{"Web":80},"wait_for":[{"service":"web","http":"x"}],"sidecars":[{"image":"a","command":"b c"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		plan, err := planOf(config, body)
		if err != nil {
			return
		}
		var back Plan
		stored, _ := json.Marshal(plan)
		require.NoError(t, json.Unmarshal(stored, &back))
		again, _ := json.Marshal(back)
		require.Equal(t, stored, again)
		require.Equal(t, plan.Command == nil, back.Command == nil)
		require.NoError(t, back.Check(config))
	})
}

func TestAServiceLeadsToItsOwnSide(t *testing.T) {
	plan, err := planOf(defaults(t), `{"services":{" Web ":80,"db":6379,"admin":81,"main":81},
		"sidecars":[{"name":"DB","image":"redis"},{"image":"a.test:5000/x/ui@sha256:00","ports":[81]}]}`)
	require.NoError(t, err)
	for service, want := range map[string]string{"WEB": ":80", "db": "db:6379", "6379": "db:6379", "admin": "ui:81", "main": ":81", "9": ":9"} {
		to, err := plan.Endpoint(service)
		require.Equal(t, want, fmt.Sprint(to.Sidecar, ":", to.Port), err)
	}
	to, err := plan.Forwarded(client.ForwardRequest{Port: 6379, Sidecar: "main"})
	require.Equal(t, wire.Endpoint{Port: 6379}, to, err)
	for _, bad := range []client.ForwardRequest{{}, {Port: 65536}, {Port: 1, Sidecar: "x"}, {Service: "x"}, {Service: "web", Port: 80}} {
		_, err := plan.Forwarded(bad)
		require.Error(t, err, bad)
	}
}

func TestRootStaysWithTheOwnersCommand(t *testing.T) {
	owners := Plan{Root: true, Owner: true, Sidecars: []Sidecar{{Sidecar: client.Sidecar{Root: true}}}}
	other, err := owners.With(client.CreateRequest{Command: &client.Command{Line: "id"}})
	require.False(t, other.Root, err)
	require.Equal(t, Plan{Sidecars: []Sidecar{{}}}, owners.Imported())
	require.True(t, owners.Sidecars[0].Root)
}

// run starts a plan in a guest whose port gives these answers in turn, and then the last for good.
// With 0 nothing listens.
func run(t *testing.T, body string, process wire.Process, statuses ...int) (spawned wire.Exec, err error) {
	var looks atomic.Int64
	spawns := make(chan wire.Exec, 1)
	link := guesttest.Connect(t, func(c guesttest.Call) {
		switch c.Request.Op {
		case wire.OpSpawn:
			var command wire.Exec
			_ = wire.Decode(c.Request.Args, &command)
			spawns <- command
			c.Answer(wire.ProcessID{ID: command.ID})
		case wire.OpProcess:
			c.Answer(process)
		case wire.OpConnect:
			status := statuses[min(int(looks.Add(1)), len(statuses))-1]
			if status == 0 {
				_ = wire.WriteResponse(c, nil, &wire.Error{Kind: wire.NotReady})
				return
			}
			c.Answer(nil)
			conn := wire.NewTunnel(c)
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d X\r\n\r\nno end", status)
			}
			_, _ = io.Copy(io.Discard, conn)
		}
	})
	plan, err := planOf(defaults(t), body)
	require.NoError(t, err)
	b := &Boot{Plan: plan, Link: link, Config: defaults(t), Report: func(client.Progress) {}, Note: func(client.TimelineEvent) {}}
	b.Image = &image.Image{Config: image.Config{Entrypoint: []string{"serve"}, Command: []string{"-v"}, WorkingDir: "/app"}}
	require.NoError(t, b.Start(t.Context()))
	close(spawns)
	return <-spawns, b.Await(t.Context())
}

func TestTheRequestReplacesTheImagesCommand(t *testing.T) {
	for body, want := range map[string]string{
		`{}`: "[serve -v]  /app", `{"command":["a","b"],"cwd":"sub"}`: "[a b]  /app/sub", `{"command":"a b","cwd":"/x"}`: "[] a b /x", `{"command":[]}`: "[]  ",
	} {
		got, err := run(t, body, wire.Process{})
		require.Equal(t, want, fmt.Sprint(got.Argv, " ", got.Command, " ", got.Cwd), err)
	}
}

func TestWaiting(t *testing.T) {
	const web = `{"services":{"web":80},"wait_for":[{"service":"web","http":"up","timeout_s":%d}]}`
	_, err := run(t, fmt.Sprintf(web, 60), wire.Process{Running: true}, 0, 503, 302)
	require.NoError(t, err)
	_, err = run(t, fmt.Sprintf(web, 60), wire.Process{Left: true}, 0, 200)
	require.NoError(t, err, "a daemon has left its parent")
	_, err = run(t, fmt.Sprintf(web, 1), wire.Process{Running: true, Stdout: []byte("warming up\n")}, 404)
	require.EqualError(t, err, "The service web was not ready after 1 seconds: GET /up answers 404.\nIts output ends:\nwarming up")
	_, err = run(t, fmt.Sprintf(web, 3600), wire.Process{Exit: wire.Exit{Code: 3}, Left: true, Stdout: []byte("a\r\nb"), Stderr: []byte("\x1b[2Jboom")}, 0)
	require.EqualError(t, err, "The command exited with status 3 before the services were ready.\nIts output ends:\na\nb\n [2Jboom")
	_, err = run(t, fmt.Sprintf(web, 3600), wire.Process{}, 0)
	require.ErrorContains(t, err, "exited with status 0")
}

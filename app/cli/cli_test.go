package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/home"
)

func TestMain(m *testing.M) {
	// A command that starts a daemon by mistake would run these tests again.
	if slices.Contains(os.Args[1:], "serve") {
		fmt.Fprintln(os.Stderr, "the command started a daemon")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

type outcome struct {
	status         int
	stdout, stderr string
}

func run(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	a := &app{stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr}
	status := a.execute(t.Context(), args)
	return outcome{status, stdout.String(), stderr.String()}
}

func emptyHome(t *testing.T) home.Home {
	dir := filepath.Join(t.TempDir(), "home")
	t.Setenv("BELLJAR_HOME", dir)
	return home.Home(dir)
}

// scriptDaemon answers for the daemon, to say what no honest guest would.
func scriptDaemon(t *testing.T, answer func(r *http.Request) any) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body any = client.Health{Version: client.Version}
		if r.URL.Path != "/healthz" {
			body = answer(r)
		}
		switch body := body.(type) {
		case func(http.ResponseWriter):
			body(w)
			return
		case client.Error:
			w.WriteHeader(http.StatusConflict)
		}
		_ = json.NewEncoder(w).Encode(body)
	}))
	t.Cleanup(server.Close)
	h := emptyHome(t)
	must(t, h.Create())
	lock := flock.New(h.Lock())
	must(t, lock.Lock())
	t.Cleanup(func() { must(t, lock.Close()) })
	must(t, home.WriteJSON(h.Endpoint(), map[string]any{"url": server.URL, "pid": os.Getpid()}))
	must(t, home.WriteFile(h.OwnerToken(), []byte("token")))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

func TestTheManualMatchesTheCommands(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	must(t, err)
	root := (&app{}).rootCommand()
	walk(root, func(cmd *cobra.Command) {
		if !regexp.MustCompile("`" + cmd.CommandPath() + "[ `]").Match(manual) {
			t.Errorf("docs/cli.md does not name `%s`", cmd.CommandPath())
		}
	})
	for _, match := range regexp.MustCompile("[` ]--([a-z-]+)").FindAllSubmatch(manual, -1) {
		name := string(match[1])
		found := name == "help"
		walk(root, func(cmd *cobra.Command) { found = found || cmd.Flag(name) != nil })
		if !found {
			t.Errorf("docs/cli.md names --%s, which no command has", name)
		}
	}
}

func TestMistakesAreNamedBeforeADaemonStarts(t *testing.T) {
	h := emptyHome(t)
	for line, want := range map[string]string{
		"lss":                  "Did you mean this? ls",
		"token make":           `unknown command "make"`,
		"ls --all":             "unknown flag: --all",
		"rm":                   "rm never guesses",
		"up --reuse":           "--reuse needs a name",
		"up a --name b":        "Give the name once",
		"up --cpus 0":          "above 0",
		"up --screen 800":      "WIDTHxHEIGHT",
		"up --lifetime 5years": "such as 90s",
		"up --env A":           "KEY=VALUE",
		"view --ttl never":     "every link expires",
		"resize":               "cpus memory-mb disk-gb",
		"cp a b":               "Exactly one side",
		"cp a:x b:y":           "Exactly one side",
		"exec box":             "no command to run",
		"run":                  "no command to run",
	} {
		args := strings.Fields(line)
		status := statusUsage
		if args[0] == "exec" || args[0] == "run" {
			status = statusNotRun
		}
		if got := run(t, args...); got.status != status || got.stdout != "" || !strings.Contains(got.stderr, want) || !strings.Contains(got.stderr, "\nHint: Usage: belljar") {
			t.Errorf("%s: %+v", line, got)
		}
		got := run(t, append(args, "--json")...)
		var answer struct{ Error client.Error }
		if json.Unmarshal([]byte(got.stdout), &answer) != nil || answer.Error.Code != "invalid" || !strings.Contains(answer.Error.Detail, want) || got.stderr != "" {
			t.Errorf("%s --json: %+v", line, got)
		}
	}
	if _, err := os.Stat(h.Dir()); err == nil {
		t.Error("the home was made")
	}
}

func TestWhatNeverStartsADaemon(t *testing.T) {
	h := emptyHome(t)
	for line, want := range map[string]string{
		"quit":                              "Belljar is not running.\n",
		"quit --json":                       `{"was_running":false}`,
		"version":                           client.Version,
		"completion bash":                   "__start_belljar",
		"exec box --help":                   "--background",
		"config path":                       h.Config(),
		"config get default.cpus":           "2\n",
		"__complete rm a":                   ":4\n",
		"__complete config set DEFAULT.mem": "default.memory_mb\t",
	} {
		if got := run(t, strings.Fields(line)...); got.status != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("%s: %+v", line, got)
		}
	}
	if _, err := os.Stat(h.Dir()); err == nil {
		t.Error("the home was made")
	}
}

func TestConfig(t *testing.T) {
	emptyHome(t)
	for _, step := range []struct{ line, want string }{
		{"config set default.cpus 3", "default.cpus = 3 (config.toml)"},
		{"config get default.cpus --json", `"value":3`},
		{"config set default.cpus many", "Error: "},
		{"config list", "config.toml"},
		{"config unset default.cpus", "default.cpus = 2 (built-in)"},
		{"config get cpu --json", `{"error":`},
	} {
		if got := run(t, strings.Fields(step.line)...); !strings.Contains(got.stdout+got.stderr, step.want) {
			t.Errorf("%s: %+v", step.line, got)
		}
	}
}

func TestTheNameMayBeLeftOutOnlyForOneSandbox(t *testing.T) {
	var sandboxes []client.Sandbox
	scriptDaemon(t, func(r *http.Request) any {
		if r.URL.Path == "/v1/sandboxes/id-a/cursor" {
			return client.Point{X: 1, Y: 2}
		}
		return client.SandboxList{Sandboxes: sandboxes}
	})
	for i, want := range []string{"There is no sandbox", "1 2\n", "Name one: a, b."} {
		sandboxes = []client.Sandbox{{ID: "id-a", Name: "a"}, {ID: "id-b", Name: "b"}}[:i]
		if got := run(t, "cursor"); !strings.Contains(got.stdout+got.stderr, want) {
			t.Errorf("with %d: %+v", i, got)
		}
		if got := run(t, "cursor", ""); got.status != statusUsage {
			t.Errorf("an empty name, with %d: %+v", i, got)
		}
	}
}

func TestExecLeavesTheCommandsFlagsAlone(t *testing.T) {
	var got client.ExecRequest
	scriptDaemon(t, func(r *http.Request) any {
		if r.Method == http.MethodGet {
			return client.SandboxList{Sandboxes: []client.Sandbox{{ID: "box"}}}
		}
		got = client.ExecRequest{}
		_ = json.NewDecoder(r.Body).Decode(&got)
		return client.ExecResult{ExitCode: 256}
	})
	for line, want := range map[string]string{
		"exec --json -- grep -e x":           "[grep -e x]  ",
		"exec box --json --cwd /tmp -- ls -": "[ls -]  /tmp",
		"exec --json box grep --cwd -- x":    "[grep --cwd -- x]  ",
		"exec box --json a|b":                "[] a|b ",
	} {
		result := run(t, strings.Fields(line)...)
		if sent := fmt.Sprintf("%v %s %s", got.Argv, got.Command, got.Cwd); sent != want || result.status != 255 {
			t.Errorf("%s: sent %q; %+v", line, sent, result)
		}
	}
}

func TestHasDisplay(t *testing.T) {
	for _, test := range []struct {
		goos, set string
		want      bool
	}{
		{"linux", "", false}, {"linux", "DISPLAY", true}, {"linux", "WAYLAND_DISPLAY", true},
		{"darwin", "", true}, {"darwin", "SSH_CONNECTION", false}, {"windows", "", true},
	} {
		env := map[string]string{test.set: "x"}
		if hasDisplay(test.goos, func(key string) string { return env[key] }) != test.want {
			t.Errorf("%+v", test)
		}
	}
}

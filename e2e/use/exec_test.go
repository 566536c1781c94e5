//go:build guest

package use

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"belljar/app/client"
)

func TestExec(t *testing.T) {
	binary := base64.StdEncoding.EncodeToString([]byte("\x00\xff\r\n"))
	for name, c := range map[string]struct {
		req  client.ExecRequest
		want client.ExecResult
	}{
		"both outputs and the status": {client.ExecRequest{Command: "echo out; echo err >&2; exit 7"}, client.ExecResult{Stdout: "out\n", Stderr: "err\n", ExitCode: 7}},
		"argv sees no shell":          {client.ExecRequest{Argv: []string{"printf", "%s|", "$(x)", "a b", ""}}, client.ExecResult{Stdout: "$(x)|a b||"}},
		"the desktop user":            {client.ExecRequest{Command: `id -u; pwd; test -n "$DISPLAY"`}, client.ExecResult{Stdout: "1000\n/home/user\n"}},
		"cwd and env":                 {client.ExecRequest{Command: `echo "$PWD $CITY"`, Cwd: "/tmp", Env: map[string]string{"CITY": "Łódź"}}, client.ExecResult{Stdout: "/tmp Łódź\n"}},
		"stdin":                       {client.ExecRequest{Command: "cat", Stdin: "日本語"}, client.ExecResult{Stdout: "日本語"}},
		"no stdin is end of file":     {client.ExecRequest{Command: "cat"}, client.ExecResult{}},
		"base64 both ways":            {client.ExecRequest{Command: "cat", Stdin: binary, Encoding: " Base64"}, client.ExecResult{Stdout: binary}},
		"a signal":                    {client.ExecRequest{Command: "kill -9 $$"}, client.ExecResult{ExitCode: 137}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := execute(t, c.req); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestATimeOutKeepsTheOutput(t *testing.T) {
	if got := execute(t, client.ExecRequest{Command: "echo hi; sleep 60", TimeoutS: new(2.0)}); got.Stdout != "hi\n" || !got.TimedOut {
		t.Errorf("got %+v", got)
	}
}

func TestATimeOutLeavesNoChild(t *testing.T) {
	for _, command := range []string{"sleep 500 & sleep 500", "setsid sleep 500 & sleep 500"} {
		if got := execute(t, client.ExecRequest{Command: command, TimeoutS: new(1.0)}); !got.TimedOut {
			t.Errorf("%s: got %+v", command, got)
		}
		if running(t, "sleep 500") {
			t.Errorf("%s left a sleep", command)
		}
	}
}

func TestEndlessOutputIsCapped(t *testing.T) {
	got := execute(t, client.ExecRequest{Command: "yes", TimeoutS: new(4.0)})
	if len(got.Stdout) != 1<<20 || !got.Truncated {
		t.Errorf("got %d bytes, truncated: %v", len(got.Stdout), got.Truncated)
	}
}

func TestOutputThatIsNotUTF8IsValidJSON(t *testing.T) {
	got := call(t, http.MethodPost, "/exec", `{"argv":["printf","a\\377\\000é"]}`)
	var result client.ExecResult
	if err := json.Unmarshal([]byte(got.body), &result); err != nil || !utf8.ValidString(got.body) || result.Stdout != "a\ufffd\x00é" {
		t.Errorf("got %q, %v", got.body, err)
	}
}

func TestACommandThatCannotStartIsAClearError(t *testing.T) {
	for _, accept := range []string{"application/json", "text/event-stream"} {
		for _, body := range []string{`{"argv":["absent"]}`, `{"argv":["absent"],"background":true}`, `{"command":"true","cwd":"/absent"}`} {
			got := call(t, http.MethodPost, "/exec", body, "Accept", accept)
			if got.status/100 != 4 || !strings.Contains(got.body, "absent") {
				t.Errorf("%s as %s: got %d %s", body, accept, got.status, got.body)
			}
		}
	}
	if got := execute(t, client.ExecRequest{Command: "absent"}); got.ExitCode != 127 || !strings.Contains(got.Stderr, "not found") {
		t.Errorf("got %+v", got)
	}
}

func TestRootIsForTheOwner(t *testing.T) {
	call(t, http.MethodPost, "/exec", `{"command":"id -u","root":true}`).expect(t, http.StatusForbidden, "forbidden")
	call(t, http.MethodPost, "/exec", `{"command":"id -u","root":true,"background":true}`).expect(t, http.StatusForbidden, "forbidden")
	got, err := daemon.Owner.Exec(t.Context(), box(t), client.ExecRequest{Command: "id -u", Root: true})
	if err != nil || got.Stdout != "0\n" {
		t.Errorf("the owner got %+v, %v", got, err)
	}
}

func TestAStreamComesLiveAndKeepsCharactersWhole(t *testing.T) {
	// The second half of 京 is written only once the test has seen the first event.
	body := `{"command":"printf 'a\\344\\272'; until [ -e go-on ]; do sleep 0.1; done; printf '\\254\\377\\344'; exit 3"}`
	resp := open(t, request(t, http.MethodPost, "/exec", body, "Accept", "text/event-stream"))
	defer resp.Body.Close()
	stream := bufio.NewReader(resp.Body)
	for _, want := range []string{"event: stdout\n", `data: {"data":"a"}` + "\n", "\n"} {
		if line, err := stream.ReadString('\n'); line != want {
			t.Fatalf("got %q, %v; want %q", line, err, want)
		}
	}
	shell(t, "touch go-on")
	rest, err := io.ReadAll(stream)
	want := "event: stdout\ndata: {\"data\":\"京\ufffd\"}\n\nevent: stdout\ndata: {\"data\":\"\ufffd\"}\n\n" +
		"event: exit\ndata: {\"exit_code\":3,\"timed_out\":false}\n\n"
	if err != nil || string(rest) != want {
		t.Errorf("got %q, %v; want %q", rest, err, want)
	}
}

func TestAStreamHasNoCap(t *testing.T) {
	var stdout, stderr strings.Builder
	exit, err := daemon.Agent.ExecStream(t.Context(), box(t), client.ExecRequest{Command: "head -c 3000000 /dev/zero; echo done >&2"}, &stdout, &stderr)
	if err != nil || exit.ExitCode != 0 || stdout.Len() != 3000000 || stderr.String() != "done\n" {
		t.Errorf("got %+v, %v, %d bytes and %q", exit, err, stdout.Len(), stderr.String())
	}
}

func TestACommandEndsWithItsClient(t *testing.T) {
	for _, accept := range []string{"application/json", "text/event-stream"} {
		ctx, leave := context.WithCancel(t.Context())
		req := request(t, http.MethodPost, "/exec", `{"command":"sleep 501; true"}`, "Accept", accept).WithContext(ctx)
		go func() {
			if resp, err := http.DefaultClient.Do(req); err == nil {
				<-ctx.Done()
				_ = resp.Body.Close()
			}
		}()
		eventually(t, "the command starts", func() bool { return running(t, "sleep 501") })
		leave()
		eventually(t, "the command ends", func() bool { return !running(t, "sleep 501") })
	}
}

func TestBackgroundCommands(t *testing.T) {
	short := background(t, box(t), "echo out; echo err >&2; exit 4")
	eventually(t, "it ends", func() bool { return !process(t, short).Running })
	if got := process(t, short); got.ExitCode == nil || *got.ExitCode != 4 || got.Stdout != "out\n" || got.Stderr != "err\n" {
		t.Errorf("got %+v", got)
	}

	long := background(t, box(t), "head -c 1100000 /dev/zero; echo last; sleep 502 & sleep 502")
	eventually(t, "it writes", func() bool { return strings.HasSuffix(process(t, long).Stdout, "last\n") })
	if got := process(t, long); !got.Running || got.ExitCode != nil || !got.Truncated || len(got.Stdout) != 1<<20 {
		t.Errorf("running: %v, truncated: %v, %d bytes", got.Running, got.Truncated, len(got.Stdout))
	}
	check(t, daemon.Agent.StopProcess(t.Context(), box(t), long))
	if running(t, "sleep 502") {
		t.Error("a stopped command left a child")
	}
	call(t, http.MethodGet, "/processes/absent", "").expect(t, http.StatusNotFound, "not_found")
}

func TestABackgroundCommandHoldsOffIdleExpiry(t *testing.T) {
	const idle = 2
	other, err := daemon.Agent.Create(t.Context(), client.CreateRequest{IdleS: new(idle), MemoryMB: 1024})
	check(t, err)
	started := time.Now()
	background(t, other.ID, "sleep 7")
	eventually(t, "it expires", func() bool { return !listed(t, other.ID) })
	if lived := time.Since(started); lived < 7*time.Second {
		t.Errorf("it expired after %v, while its command ran", lived)
	}
}

func background(t *testing.T, ref, command string) string {
	t.Helper()
	started, err := daemon.Agent.ExecBackground(t.Context(), ref, client.ExecRequest{Command: command})
	check(t, err)
	return started.ID
}

func process(t *testing.T, id string) *client.Process {
	t.Helper()
	p, err := daemon.Agent.Process(t.Context(), box(t), id, client.ProcessOptions{})
	check(t, err)
	return p
}

// running reports whether a process in the guest has exactly this command line.
func running(t *testing.T, command string) bool {
	t.Helper()
	lines := shell(t, `for f in /proc/[0-9]*/cmdline; do while read -rd '' word; do printf '%s ' "$word"; done <$f; echo; done 2>/dev/null`)
	return strings.Contains(lines, "\n"+command+" \n")
}

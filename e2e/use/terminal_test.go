//go:build guest

package use

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"belljar/app/client"
)

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func TestTerminal(t *testing.T) {
	terminal, err := daemon.Agent.Terminal(patient(t), box(t), 100, 30)
	check(t, err)
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	answer := func(typed, want string) {
		t.Helper()
		_, err := io.WriteString(terminal, typed)
		check(t, err)
		for line := ""; !strings.Contains(line, want); {
			if line, err = screen.ReadString('\n'); err != nil {
				t.Fatalf("after %q, %q never came: %v", typed, want, err)
			}
		}
	}
	answer("echo $(id -u) $(stty size) 京都\r", "1000 30 100 京都")
	check(t, terminal.Resize(120, 40))
	answer("stty size\r", "40 120")
	answer("sh -c 'echo $((6*7))th; exec sleep 503'\r", "42th")
	answer("\x03", "^C")
	_, err = io.WriteString(terminal, "exit 5\r")
	check(t, err)
	if _, err := io.Copy(io.Discard, screen); err != nil || terminal.ExitCode() != 5 {
		t.Errorf("it ended with %d, %v", terminal.ExitCode(), err)
	}
}

func TestHangingUpEndsTheTerminalsCommand(t *testing.T) {
	terminal, err := daemon.Agent.Terminal(patient(t), box(t), 80, 24)
	check(t, err)
	_, err = io.WriteString(terminal, "sleep 504\r")
	check(t, err)
	eventually(t, "the command starts", func() bool { return running(t, "sleep 504") })
	check(t, terminal.Close())
	eventually(t, "the command ends", func() bool { return !running(t, "sleep 504") })
}

func TestABadTerminalMessageIsExplained(t *testing.T) {
	for _, text := range []string{"ls", `{"type":"dance"}`, `{"type":"resize","cols":0,"rows":5}`} {
		ctx := patient(t)
		req := request(t, http.MethodGet, "/terminal", "")
		conn, _, err := websocket.Dial(ctx, req.URL.String(), &websocket.DialOptions{HTTPHeader: req.Header})
		check(t, err)
		check(t, wsjson.Write(ctx, conn, client.TerminalMessage{Type: client.TerminalResize, Cols: 90, Rows: 20}))
		check(t, conn.Write(ctx, websocket.MessageText, []byte(text)))
		kind, data := websocket.MessageBinary, []byte(nil)
		for kind == websocket.MessageBinary {
			kind, data, err = conn.Read(ctx)
			check(t, err)
		}
		if !strings.Contains(string(data), `"code":"invalid"`) {
			t.Errorf("%s: got %s", text, data)
		}
		_ = conn.CloseNow()
	}
}

func TestSuspendingEndsStreamsWithTheReason(t *testing.T) {
	terminal, err := daemon.Agent.Terminal(patient(t), box(t), 80, 24)
	check(t, err)
	defer terminal.Close()
	stream := open(t, request(t, http.MethodPost, "/exec", `{"command":"echo up; sleep 505"}`, "Accept", "text/event-stream"))
	defer stream.Body.Close()

	call(t, http.MethodPost, "/suspend", "").expect(t, http.StatusOK, "")
	if _, err := io.Copy(io.Discard, terminal); err == nil || !strings.Contains(err.Error(), "suspended") {
		t.Errorf("the terminal ended with %v", err)
	}
	if events, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(events), "event: error\ndata: {\"status\":409,\"code\":\"not_ready\"") {
		t.Errorf("the stream ended with %q, %v", events, err)
	}
	call(t, http.MethodGet, "/screenshot", "").expect(t, http.StatusConflict, "not_ready")
	call(t, http.MethodPost, "/resume", "").expect(t, http.StatusOK, "")
	eventually(t, "the command ends", func() bool { return !running(t, "sleep 505") })
}

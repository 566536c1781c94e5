//go:build guest

// Package vendors drives one real guest with the vendors' tool calls, with Cua's client
// and by its elements, and reads the effect back from a page in Chromium.
package vendors

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

const (
	pageURL  = "http://localhost:8000/page.html"
	patience = 20 * time.Second
)

var (
	daemon *rig.Rig
	box    string
)

func TestMain(m *testing.M) {
	var err error
	if daemon, err = rig.Launch(rig.Options{}); err != nil {
		log.Fatal(err)
	}
	// The screen is larger than older Claude models take.
	sandbox, err := daemon.Boot(client.CreateRequest{Screen: &client.Screen{Width: 1920, Height: 1080}})
	if err == nil {
		box = sandbox.ID
		m.Run()
	}
	if closeErr := daemon.Close(); err != nil || closeErr != nil {
		log.Fatal(err, closeErr)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func act(t *testing.T, actions ...client.Action) {
	t.Helper()
	require.NoError(t, must(daemon.Agent.Act(t.Context(), box, client.ActionsRequest{Actions: actions}))(t).Err())
}

func read(path string) string {
	content, err := daemon.Owner.ReadFile(context.Background(), box, path)
	if err != nil {
		return ""
	}
	defer content.Close()
	data, _ := io.ReadAll(content)
	return string(data)
}

var (
	openPage sync.Once
	// seen is how much of the page's events has been checked.
	seen int
)

// usePage leaves the page in front, with the focus in its pad and no event unread.
func usePage(t *testing.T) {
	t.Helper()
	openPage.Do(func() {
		for _, name := range []string{"page.html", "serve.py"} {
			require.NoError(t, daemon.Agent.WriteFile(t.Context(), box, name, strings.NewReader(string(must(os.ReadFile("testdata/"+name))(t)))))
		}
		daemon.Run(t, box, `python3 serve.py &>/dev/null & until curl -so /dev/null localhost:8000; do sleep .2; done`)
		act(t, client.Action{Type: client.ActionOpen, Target: pageURL})
	})
	before := len(read("events"))
	// Chromium drops clicks until its first frame.
	rig.Eventually(t, 2*time.Minute, func() error {
		if events := read("events"); len(events) > before && strings.HasSuffix(events, "z\n") {
			return nil
		}
		act(t, client.Action{Type: client.ActionClick}.At(900, 600), client.Action{Type: client.ActionKey, Keys: "z"}, client.Action{Type: client.ActionWait, MS: 500})
		return fmt.Errorf("the page takes no input")
	})
	act(t, client.Action{Type: client.ActionKey, Keys: "y"})
	rig.Eventually(t, patience, func() error {
		events := read("events")
		if seen = len(events); !strings.HasSuffix(events, "y\n") {
			return fmt.Errorf("the page has not caught up: %s", events)
		}
		return nil
	})
}

// expect waits for the page's next events, which "|" separates.
func expect(t *testing.T, want string) {
	t.Helper()
	var got string
	for end := time.Now().Add(patience / 2); got != want && time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		got = strings.Join(sumWheels(strings.Split(strings.TrimSpace(read("events")[seen:]), "\n")), "|")
	}
	if seen = len(read("events")); got != want {
		t.Errorf("the page saw\n%s\nand not\n%s", got, want)
	}
}

// sumWheels joins turns of the wheel that follow each other, as a browser does when it likes.
func sumWheels(events []string) (summed []string) {
	for _, event := range events {
		var x, y, lastX, lastY int
		if n := len(summed) - 1; n >= 0 {
			_, isNot := fmt.Sscanf(event, "wheel %d,%d", &x, &y)
			_, wasNot := fmt.Sscanf(summed[n], "wheel %d,%d", &lastX, &lastY)
			if isNot == nil && wasNot == nil {
				summed[n] = fmt.Sprintf("wheel %d,%d", x+lastX, y+lastY)
				continue
			}
		}
		summed = append(summed, event)
	}
	return summed
}

// call sends tool calls, and decodes the reply as a T.
func call[T any](t *testing.T, vendor client.Vendor, calls any, options client.VendorOptions) (reply T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(must(daemon.Agent.ToolCall(t.Context(), box, vendor, calls, options))(t).Body, &reply))
	return reply
}

// answerSafety answers the next approval, and hands it over.
func answerSafety(t *testing.T, allow bool) <-chan client.Approval {
	asked := make(chan client.Approval, 1)
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			if list, err := daemon.Owner.Approvals(t.Context()); err == nil && len(list.Approvals) > 0 && list.Approvals[len(list.Approvals)-1].Kind == client.ApprovalSafety {
				a := list.Approvals[len(list.Approvals)-1]
				asked <- a
				_, _ = daemon.Owner.Answer(t.Context(), a.ID, client.Answer{Allow: allow})
				return
			}
		}
	}()
	return asked
}

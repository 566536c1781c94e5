package launch

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/pause"
	"belljar/guest/wire"
)

const (
	defaultWaitS = 120
	pollGap      = 100 * time.Millisecond
	// probeTime bounds one look at a service, after which the commands are looked at again.
	probeTime = 10 * time.Second
	// headBytes is the most that is read of a service's answer.
	headBytes = 64 << 10
	// quotedBytes is how much of each of a command's outputs an error has.
	quotedBytes = 2000
)

// Await returns once all of wait_for is met, or as soon as a command of Start has exited.
func (b *Boot) Await(ctx context.Context) error {
	for _, wait := range b.WaitFor {
		b.Report(client.Progress{Step: "Waiting for " + wait.Service, Percent: 98})
		to, err := b.Endpoint(wait.Service)
		if err == nil {
			err = b.await(ctx, wait, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Boot) await(ctx context.Context, wait client.Wait, to wire.Endpoint) error {
	seconds := cmp.Or(wait.TimeoutS, defaultWaitS)
	deadline := time.Now().Add(time.Duration(seconds) * time.Second)
	for {
		problem := b.look(ctx, wait.HTTP, to, min(probeTime, max(time.Until(deadline), time.Second)))
		if problem == "" {
			return nil
		}
		if err := b.checkAlive(ctx); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			p, _ := b.Link.Process(ctx, cmp.Or(to.Sidecar, client.Main), quotedBytes) // There may be no command.
			return fault.New(fault.GuestFailed, "The service %s was not ready after %d seconds: %s.%s", wait.Service, seconds, problem, quote(p)).
				WithHint("Check its port and command, or give wait_for a larger timeout_s.")
		}
		if pause.For(ctx, pollGap) != nil {
			return context.Cause(ctx)
		}
	}
}

// look returns what is wrong with a service, or "".
func (b *Boot) look(ctx context.Context, path string, to wire.Endpoint, patience time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := b.Link.DialGuest(ctx, to)
	if err != nil {
		return fmt.Sprintf("nothing listens on port %d", to.Port)
	}
	defer conn.Close()
	if path == "" {
		return ""
	}
	defer context.AfterFunc(ctx, conn.Abort)()
	req, err := probeRequest(path, to.Port)
	if err == nil {
		err = req.Write(conn)
	}
	var answer *http.Response
	if err == nil {
		answer, err = http.ReadResponse(bufio.NewReader(io.LimitReader(conn, headBytes)), req) //nolint:bodyclose // That would read a body which may never end.
	}
	switch {
	case err != nil:
		return fmt.Sprintf("port %d gives no HTTP answer", to.Port)
	case answer.StatusCode >= http.StatusBadRequest:
		return fmt.Sprintf("GET %s answers %d", path, answer.StatusCode)
	}
	return ""
}

func probeRequest(path string, port int) (*http.Request, error) {
	req, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://localhost:%d%s", port, path), nil)
	if err == nil {
		req.Close = true
	}
	return req, err
}

// checkAlive lets a command end well only if what it started runs on, as a daemon's does.
func (b *Boot) checkAlive(ctx context.Context) error {
	for _, id := range b.running {
		p, err := b.Link.Process(ctx, id, quotedBytes)
		if err != nil {
			return err
		}
		if !p.Running && (p.Exit.Code != 0 || !p.Left) {
			return fault.New(fault.GuestFailed, "%s exited with status %d before the services were ready.%s", title(id), p.Exit.Code, quote(p)).
				WithHint("Mend the command. To look around, make the sandbox without wait_for.")
		}
	}
	return nil
}

func title(id string) string {
	if id == client.Main {
		return "The command"
	}
	return "The sidecar " + id
}

// quote is the end of a command's output, as plain lines.
func quote(p wire.Process) string {
	var text string
	for _, output := range [][]byte{p.Stdout, p.Stderr} {
		text += "\n" + strings.TrimSpace(string(output[max(len(output)-quotedBytes, 0):]))
	}
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n")))
	if text == "" {
		return ""
	}
	return "\nIts output ends:\n" + text
}

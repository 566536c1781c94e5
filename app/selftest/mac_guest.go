package selftest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"belljar/app/guestlink"
	"belljar/app/screen"
	"belljar/guest/wire"
)

const (
	// guestPatience is how long a macOS guest gets to show the effect of something.
	guestPatience = time.Minute
	// proxiedName is served by the self-test itself, and never looked up.
	proxiedName = "selftest.belljar.test"
)

// macGuest is a fresh clone of a macOS image. Its trials return what they saw.
type macGuest struct {
	link     *guestlink.Link
	look     func(context.Context, screen.Options) (screen.Shot, error)
	patience time.Duration
	// ca stands for the gate's certificate.
	ca []byte
}

// run returns all that a command prints, and fails if the command does.
func (g macGuest) run(ctx context.Context, command string, root bool) (string, error) {
	var output strings.Builder
	exit, err := g.link.Exec(ctx, wire.Exec{Command: command, Root: root, MaxOutput: 8 << 10, TimeoutMS: g.patience.Milliseconds()}, &output, &output)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("%q ended with status %d", command, exit.Code)
	}
	return strings.TrimSpace(output.String()), err
}

// eventually gives the last error of a check that never passes.
func (g macGuest) eventually(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(g.patience); ; time.Sleep(g.patience / 100) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (g macGuest) hasNoAdapter(ctx context.Context) (string, error) {
	seen, err := g.run(ctx, "sw_vers -productVersion; ioreg -r -c AppleVirtIONetwork", false)
	if err == nil && strings.Contains(seen, "AppleVirtIONetwork") {
		err = errors.New("it has a network adapter")
	}
	return "macOS " + seen, err
}

func (g macGuest) agentIsRoots(ctx context.Context) (string, error) {
	seen, err := g.run(ctx, "stat -f '%Su:%Sg %Lp %N' /Library/Launch*/"+wire.MacBundleID+"*", false)
	for line := range strings.Lines(seen) {
		if err == nil && !strings.HasPrefix(line, "root:") {
			err = errors.New("a file of the agent is not root's")
		}
	}
	return seen, err
}

func (g macGuest) reachesDesktop(ctx context.Context) (string, error) {
	seen, err := g.run(ctx, "stat -f %Su /dev/console; pgrep -lx 'Setup Assistant' || true", false)
	if user, assistant, _ := strings.Cut(seen, "\n"); err == nil && (user == "root" || strings.HasPrefix(user, "_") || assistant != "") {
		err = errors.New("nobody is logged in, or Setup Assistant runs")
	}
	return "At the console: " + seen, err
}

// drawsWindow opens TextEdit, which typesText then uses.
func (g macGuest) drawsWindow(ctx context.Context) (string, error) {
	before, err := g.look(ctx, screen.Options{})
	if err != nil {
		return "", err
	}
	if seen, err := g.run(ctx, "touch /tmp/selftest.txt && open -e /tmp/selftest.txt", false); err != nil {
		return seen, err
	}
	var took time.Duration
	err = g.eventually(ctx, func() error {
		titles, err := g.titles(ctx)
		if err != nil || !slices.ContainsFunc(titles, func(title string) bool { return strings.Contains(title, "selftest") }) {
			return errors.Join(err, fmt.Errorf("TextEdit's window is not among %.500q", titles))
		}
		began := time.Now()
		after, err := g.look(ctx, screen.Options{})
		if took = time.Since(began); err == nil && bytes.Equal(before.Data, after.Data) {
			err = errors.New("the window does not show in a screenshot")
		}
		return err
	})
	began := time.Now()
	other, otherErr := g.run(ctx, "screencapture -x /tmp/selftest.png && sips -g pixelWidth -g pixelHeight /tmp/selftest.png", false)
	return fmt.Sprintf("The agent's screenshot is %d by %d, and took %v. screencapture took %v: %s %v",
		before.Width, before.Height, took.Round(time.Millisecond), time.Since(began).Round(time.Millisecond), other, errorText(otherErr)), err
}

func (g macGuest) titles(ctx context.Context) (titles []string, err error) {
	windows, err := g.link.Windows(ctx)
	for _, w := range windows {
		titles = append(titles, w.Title)
	}
	return titles, err
}

func (g macGuest) typesText(ctx context.Context) (string, error) {
	const text, command = "Łódź 京都 🙂", 0xffeb
	sip, sipErr := g.run(ctx, "csrutil status", false)
	status, statusErr := g.link.MacStatus(ctx)
	seen := fmt.Sprintf("May capture: %t. May send input: %t. Has Full Disk Access: %t. %s", status.Screen, status.Input, !status.FilesRefused, sip)
	if err := errors.Join(sipErr, statusErr); err != nil {
		return seen, err
	}
	if !status.Screen || !status.Input {
		return seen, errors.New("the agent lacks a permission")
	}
	steps := []wire.Input{{Kind: wire.InputText, Text: text}, {Kind: wire.InputKey, Keysym: command, Down: true}}
	for _, letter := range "ac" { // Select all, and copy.
		steps = append(steps, wire.Input{Kind: wire.InputKey, Keysym: uint32(letter), Down: true}, wire.Input{Kind: wire.InputKey, Keysym: uint32(letter)})
	}
	if err := g.link.Input(ctx, append(steps, wire.Input{Kind: wire.InputRelease})); err != nil {
		return seen, err
	}
	return seen, g.eventually(ctx, func() error {
		got, err := g.link.Clipboard(ctx, 4096)
		if err == nil && got != text {
			err = fmt.Errorf("%q was typed and %.200q read back", text, got)
		}
		return err
	})
}

// staysUnprompted moves the clock past the month after which macOS asks again.
func (g macGuest) staysUnprompted(ctx context.Context) (seen string, err error) {
	before, err := g.link.Windows(ctx)
	if err != nil {
		return "", err
	}
	call, err := g.link.Begin(ctx, wire.OpConfigure, wire.Configure{UnixNano: time.Now().AddDate(0, 0, 40).UnixNano()}, nil)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, call.Close(), g.link.Configure(ctx, nil)) }()
	if _, err := g.look(ctx, screen.Options{}); err != nil {
		return "", err
	}
	time.Sleep(g.patience / 10)
	after, err := g.titles(ctx)
	if err == nil && len(after) > len(before) {
		err = errors.New("a window has opened")
	}
	return fmt.Sprintf("The windows 40 days on: %.500q", after), err
}

// usesProxy answers the guest's connections itself, so nothing leaves this Mac.
func (g macGuest) usesProxy(ctx context.Context) (string, error) {
	asked := make(chan struct{}, 1)
	g.link.HandleDials(func() int { return 16 }, func(_ context.Context, to wire.Dial, conn *wire.Tunnel) {
		if to.Host != proxiedName {
			return
		}
		select {
		case asked <- struct{}{}:
		default:
		}
		_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nThe proxy works.\n")
	})
	if err := g.link.SetNetwork(ctx, wire.Network{CA: g.ca}); err != nil {
		return "", err
	}
	seen, err := g.run(ctx, "scutil --proxy; scutil --nwi; env -i open -a Safari http://"+proxiedName+"/", false)
	if err != nil {
		return seen, err
	}
	select {
	case <-asked:
		return seen, nil
	case <-time.After(g.patience):
		return seen, errors.New("Safari did not ask for the page; it may want an interface, and Belljar makes none, not even a utun")
	}
}

// trustsGate follows usesProxy, which offers the certificate.
func (g macGuest) trustsGate(ctx context.Context) (string, error) {
	status, err := g.link.MacStatus(ctx)
	if err != nil {
		return "", err
	}
	seen, err := g.run(ctx, "security verify-cert -L -l -c "+wire.MacGateFile, false)
	return strings.TrimSpace(status.GateRefusal + " " + seen), err
}

func (g macGuest) opensOwnFolders(ctx context.Context) (string, error) {
	return g.run(ctx, "ls ~/Downloads ~/Documents ~/Desktop", false)
}

func (g macGuest) outlastsReboot(ctx context.Context) (string, error) {
	const ask = "sysctl -n kern.bootsessionuuid"
	before, err := g.run(ctx, ask, false)
	if err != nil {
		return before, err
	}
	began := time.Now()
	_, _ = g.run(ctx, "/sbin/reboot", true) // The stream may end before the answer.
	g.patience *= 3
	err = g.eventually(ctx, func() error {
		after, err := g.run(ctx, ask, true)
		if err == nil && after == before {
			err = errors.New("it has not rebooted")
		}
		return err
	})
	return fmt.Sprintf("The wait for it took %v.", time.Since(began).Round(time.Second)), err
}

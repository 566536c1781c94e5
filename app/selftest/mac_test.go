package selftest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/gate"
	"belljar/app/guestlink/guesttest"
	"belljar/app/image"
	"belljar/app/screen"
	"belljar/guest/network"
	"belljar/guest/wire"
	"belljar/hypervisor/conformance"
	"belljar/hypervisor/qemu"
)

// pretendMac is a macOS guest in which all works, or nothing does.
type pretendMac struct {
	works bool

	mu           sync.Mutex
	windows      []wire.Window
	typed        string
	boots, frame int
	clock        time.Time
	toldOfGate   bool
}

func (p *pretendMac) either(good, bad string) string {
	if p.works {
		return good
	}
	return bad
}

func (p *pretendMac) serve(c guesttest.Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch c.Request.Op {
	case wire.OpExec:
		var exec wire.Exec
		_ = wire.Decode(c.Request.Args, &exec)
		c.Answer(nil)
		_ = wire.WriteFrame(c, wire.FrameData, []byte(p.run(exec.Command)))
		var refused wire.Exit
		if strings.HasPrefix(exec.Command, "ls ") || strings.HasPrefix(exec.Command, "security ") {
			refused.Code = len(p.either("", "x"))
		}
		exit, _ := json.Marshal(refused)
		_ = wire.WriteFrame(c, wire.FrameExit, exit)
	case wire.OpMacStatus:
		c.Answer(wire.MacStatus{Screen: true, Input: true})
	case wire.OpNetwork:
		var config wire.Network
		_ = wire.Decode(c.Request.Args, &config)
		_, err := network.Bundle(nil, config)
		p.toldOfGate = err == nil
		c.Answer(nil)
	case wire.OpWindows:
		c.Answer(p.windows)
	case wire.OpInput:
		var steps []wire.Input
		_ = wire.Decode(c.Request.Args, &steps)
		p.typed = p.either(steps[0].Text, "")
		c.Answer(nil)
	case wire.OpClipboard:
		c.Answer(wire.Text{Text: p.typed})
	case wire.OpConfigure:
		var config wire.Configure
		_ = wire.Decode(c.Request.Args, &config)
		if p.clock = time.Unix(0, config.UnixNano); !p.works && time.Until(p.clock) > 30*24*time.Hour {
			p.windows = append(p.windows, wire.Window{})
		}
		c.Answer(nil)
	default:
		c.Answer(nil)
	}
}

func (p *pretendMac) run(command string) string {
	switch word, _, _ := strings.Cut(command, " "); {
	case word == "sw_vers":
		return p.either("15.1", "15.1\n+-o AppleVirtIONetwork")
	case strings.Contains(command, "/dev/console"):
		return p.either("user", "user\n312 Setup Assistant")
	case word == "stat":
		return "root:wheel 644 a.plist\n" + p.either("root", "user") + ":wheel 644 b.plist"
	case word == "touch":
		p.windows = append(p.windows, wire.Window{Title: "selftest.txt"})
		p.frame += len(p.either("drawn", ""))
	case word == "/sbin/reboot":
		p.boots += len(p.either("rebooted", ""))
	}
	return fmt.Sprint(p.boots)
}

func TestEachTrialOfAMacGuestTellsGoodFromBad(t *testing.T) {
	authority, err := gate.OpenAuthority(t.TempDir())
	require.NoError(t, err)
	for _, works := range []bool{true, false} {
		p := &pretendMac{works: works}
		g := macGuest{link: guesttest.Connect(t, p.serve), patience: 200 * time.Millisecond, ca: authority.PEM()}
		g.look = func(context.Context, screen.Options) (screen.Shot, error) {
			p.mu.Lock()
			defer p.mu.Unlock()
			return screen.Shot{Data: []byte{byte(p.frame)}}, nil
		}
		for i, trial := range []func(context.Context) (string, error){
			g.hasNoAdapter, g.agentIsRoots, g.reachesDesktop, g.drawsWindow, g.typesText, g.staysUnprompted, g.outlastsReboot, g.opensOwnFolders, g.trustsGate,
		} {
			_, err := trial(t.Context())
			assert.Equal(t, works, err == nil, "trial %d: %v", i, err)
		}
		assert.WithinDuration(t, time.Now(), p.clock, time.Minute, "the clock is put back")
		_, err := g.usesProxy(t.Context())
		assert.ErrorContains(t, err, "Safari did not ask")
		assert.True(t, p.toldOfGate, "the agent starts no proxy without a certificate")
	}
}

func TestWhatAMacLacksIsReportedAsNotTried(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	tester := tester{Options: Options{Images: image.NewStore(t.TempDir()), Finished: func(string, Case) {}}, mask: strings.Clone}
	vz := Runtime{Cases: tester.macTrials(t.Context(), qemu.New())}
	vz.Name = "vz"
	for _, c := range vz.Cases {
		assert.Equal(t, conformance.Skipped, c.Outcome, c.Name)
	}
	first := slices.IndexFunc(macQuestions, func(q question) bool { return q.cases[0] == macBootsCase })
	require.Positive(t, first)
	for _, q := range askOfMac([]Runtime{vz})[first:] {
		assert.Equal(t, NotTried, q.Answer, q.Question)
		assert.Regexp(t, ` ms\. .*\bno\b`, q.Evidence[0], "it says why")
	}
}

package tray

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"belljar/app/client"
)

// asker answers each question with the next letter of answers.
type asker struct {
	Shell
	answers string
	saw     []string
	menu    Menu
}

func (p *asker) Show(m Menu) { p.menu = m }

func (p *asker) Ask(d Dialog) (yes bool) {
	p.saw = append(p.saw, d.Text)
	if d.Confirm != "" {
		yes, p.answers = p.answers[0] == 'y', p.answers[1:]
	}
	return yes
}

func TestSetUpAsksFirstAndOffersQEMU(t *testing.T) {
	for _, c := range []struct{ hcs, afterYes, answers, wantRuns, wantLast string }{
		{client.SetupReady, "", "", "hcs?", "hcs is ready"},
		{client.SetupNeeded, client.SetupWaiting, "y", "hcs? hcs!", "hcs is waiting"},
		{client.SetupNeeded, "", "nn", "hcs? qemu?", "• Change for qemu"},
		{client.SetupNeeded, client.SetupDeclined, "yy", "hcs? hcs! qemu? qemu!", "qemu is ready"},
		{client.SetupBlocked, "", "n", "hcs? qemu?", "hcs is blocked QEMU can run"},
	} {
		p := &asker{answers: c.answers}
		tray := New(p, nil)
		var runs []string
		tray.OfferSetup(func(_ context.Context, runtime string, apply bool) (*client.Setup, error) {
			run := runtime + map[bool]string{false: "?", true: "!"}[apply]
			runs = append(runs, run)
			state := map[string]string{"hcs?": c.hcs, "hcs!": c.afterYes, "qemu?": client.SetupNeeded, "qemu!": client.SetupReady}[run]
			return &client.Setup{
				State: state, Detail: fmt.Sprint(runtime, " is ", state), Changes: []string{"Change for " + runtime},
				Alternative: map[string]string{"hcs": "qemu"}[runtime],
			}, nil
		})
		if _, err := tray.do(t.Context(), Command{Verb: SetUpHost}); err != nil {
			t.Fatal(err)
		}
		if strings.Join(runs, " ") != c.wantRuns || !strings.Contains(p.saw[len(p.saw)-1], c.wantLast) || p.answers != "" {
			t.Errorf("%+v: ran %q, showed %q", c, runs, p.saw)
		}
		if !strings.HasSuffix(outline(p.menu.Items), "| Set up Windows… | Quit") {
			t.Error(outline(p.menu.Items))
		}
	}
}

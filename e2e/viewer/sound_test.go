//go:build guest

package viewer

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

// listen taps all that the page sends to its speakers. heard() is then the pitch on
// each side to the nearest 20 Hz, or 0 for silence.
func (p *tab) listen() {
	eval[bool](p, `(() => {
		const connect = AudioNode.prototype.connect;
		let splitter, ears = [];
		AudioNode.prototype.connect = function (to) {
			if (splitter?.context !== this.context) {
				splitter = new ChannelSplitterNode(this.context, { numberOfOutputs: 2 });
				ears = [0, 1].map((side) => connect.call(splitter, new AnalyserNode(this.context, { fftSize: 8192, smoothingTimeConstant: 0 }), side));
			}
			if (to === this.context.destination) connect.call(this, splitter);
			return connect.call(this, to);
		};
		globalThis.heard = () => splitter?.context.state !== "running" ? "off" : ears.map((ear) => {
			const levels = new Float32Array(ear.frequencyBinCount);
			ear.getFloatFrequencyData(levels);
			const peak = Math.max(...levels);
			return peak < -50 ? 0 : 20 * Math.round(levels.indexOf(peak) * ear.context.sampleRate / ear.fftSize / 20);
		}).join(" ");
		return true;
	})()`)
}

func (p *tab) awaitHeard(want string) {
	p.t.Helper()
	await(p.t, want, func() string { return eval[string](p, "heard()") })
}

func TestSoundArrivesOnceItIsTurnedOn(t *testing.T) {
	form := openForm(t)
	page := view(t, client.ViewerLinkRequest{ViewOnly: true})
	page.listen()
	require.Empty(t, daemon.Run(t, shared(t), "grep -ls ^pulseaudio /proc/*/comm || true"), "nothing runs for sound until some plays")

	script, err := os.ReadFile("testdata/tone.py")
	require.NoError(t, err)
	tone, err := daemon.Agent.ExecBackground(t.Context(), shared(t), client.ExecRequest{Argv: []string{"python3", "-c", string(script)}})
	require.NoError(t, err)
	awaitOutput(t, "pulseaudio\n", "grep -hs ^pulseaudio /proc/*/comm")
	require.Equal(t, "off", eval[string](page, "heard()"))
	page.press("Sound")
	page.awaitHeard("440 1000")
	require.NoError(t, daemon.Agent.StopProcess(t.Context(), shared(t), tone.ID))
	page.awaitHeard("0 0")

	act(t, client.Action{Type: client.ActionClick}.At(form.Places.Bell.X, form.Places.Bell.Y))
	defer act(t, client.Action{Type: client.ActionClick}.At(form.Places.Bell.X, form.Places.Bell.Y))
	page.awaitHeard("660 660")
	page.snap("sound")

	// An agent's link hears nothing of a takeover.
	require.NoError(t, daemon.Owner.TakeOver(t.Context(), shared(t)))
	page.awaitHeard("0 0")
	require.Equal(t, 423, statusOf(t, daemon.AgentToken, "GET", "/v1/sandboxes/"+shared(t)+"/viewer/sound"))
	require.NoError(t, daemon.Owner.HandBack(t.Context(), shared(t)))
	page.awaitHeard("660 660")

	page.awaitDesktop()
	eval[bool](page, `!document.querySelector("#sound").focus()`)
	page.do(chromedp.KeyEvent(" "))
	page.awaitHeard("off")
}

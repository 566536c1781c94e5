package tray

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestQuittingSaysWhatIsLostAndWhatIsKept(t *testing.T) {
	off, far := client.Sandbox{Name: "off", Persistent: true, Phase: client.Stopped}, client.Sandbox{Name: "far", Location: "direct:lab", Phase: client.Ready}
	require.False(t, fatesOf([]client.Sandbox{off, far}).runs())
	f := fatesOf([]client.Sandbox{
		off, far, {Name: "a", Phase: client.Ready}, {Name: "b", Phase: client.Stopped},
		{Name: "plain", Persistent: true, Phase: client.Ready}, {Name: "saved", Persistent: true, Phase: client.Ready, Capabilities: []string{"save"}},
	})
	require.True(t, f.runs())
	require.Equal(t, `You will lose:
• the sandboxes “a” and “b”, with all files and open work;
• unsaved work in the sandbox “plain”;
• any agent's work that is under way.

You will keep:
• the sandbox “saved”, with all open windows;
• the saved files of the sandboxes “plain” and “off”;
`+alwaysKept, f.lostAndKept())
	require.Contains(t, f.afterDeath(), "unsaved work in the sandboxes “saved” and “plain”.")
}

func TestADaemonThatKeepsDyingIsLeftDeadForAWhile(t *testing.T) {
	var u upkeep
	now := time.Now()
	for range mostRevivals {
		require.True(t, u.died(now))
	}
	require.Len(t, u.note(), 1)
	require.False(t, u.died(now))
	require.True(t, u.died(now.Add(revivalMemory+time.Second)))
}

type bereaved struct {
	Shell
	page recorded[Page]
}

func (*bereaved) Show(Menu)                                {}
func (b *bereaved) PageWindow(string, func()) Window[Page] { return &b.page }

func TestTheLastDeathTellsWhatIsLostAndNeedsNoMenu(t *testing.T) {
	home, shell, started := t.TempDir(), new(bereaved), make(chan bool, 1)
	t.Setenv("BELLJAR_HOME", home)
	require.NoError(t, os.WriteFile(filepath.Join(home, "endpoint.json"), []byte(`{"version":1,"url":"http://127.0.0.1:1","pid":7}`), 0o600))
	tray := New(shell, func(_ context.Context, start bool) (*client.Client, error) {
		started <- start
		return client.New("http://127.0.0.1:1", ""), nil
	})
	for range mostRevivals {
		tray.upkeep.died(time.Now())
	}
	tray.upkeep.followed, tray.upkeep.had = true, []client.Sandbox{{Name: "taxes"}}
	tray.revive(t.Context())
	var page Page
	require.Eventually(t, func() bool {
		shell.page.with(func() { page = shell.page.view })
		return page.Title == "Belljar keeps stopping"
	}, 10*time.Second, time.Millisecond)
	require.Contains(t, page.Text, "You have lost the sandbox “taxes”")
	require.Equal(t, "Start it again", page.Buttons[1].Label)
	page.Buttons[1].Do()
	require.True(t, <-started)
}

func TestAHomeThatCannotBeUsedIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("BELLJAR_HOME", file)
	_, err := Claim()
	require.ErrorContains(t, err, "the folder for its data, "+file+".")
}

func TestASecondLaunchIsAnsweredOnlyByATrayThatListens(t *testing.T) {
	t.Setenv("BELLJAR_HOME", t.TempDir()+"/höme")
	release, err := Claim()
	require.NoError(t, err)
	defer release()
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.False(t, Knock(brief))

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	answered := make(chan struct{}, 4)
	go func() { _ = onKnock(ctx, func() { answered <- struct{}{} }) }()
	for range 2 {
		require.True(t, Knock(ctx))
		<-answered
	}
}

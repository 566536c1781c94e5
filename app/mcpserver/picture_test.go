package mcpserver

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestAnyScreenFitsAndItsPointsAreHit(t *testing.T) {
	require.Equal(t, client.Screen{Width: 1280, Height: 800}, viewOf(client.Screen{Width: 1280, Height: 800}).picture)
	require.Equal(t, client.Screen{Width: 1456, Height: 819}, viewOf(client.Screen{Width: 1920, Height: 1080}).picture)
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(320, 4096)
		v := viewOf(client.Screen{Width: side.Draw(t, "width"), Height: side.Draw(t, "height")})
		require.LessOrEqual(t, max(v.picture.Width, v.picture.Height), 1568)
		require.LessOrEqual(t, (v.picture.Width+27)/28*((v.picture.Height+27)/28), 1568)

		e := client.Element{X: rapid.IntRange(0, v.screen.Width-10).Draw(t, "x"), Y: rapid.IntRange(0, v.screen.Height-10).Draw(t, "y"), Width: 10, Height: 10}
		seen := v.place(e)
		aimed, err := v.aim(client.Action{Path: []client.Point{{X: seen.X + seen.Width/2, Y: seen.Y + seen.Height/2}}}.At(v.picture.Width-1, 0))
		require.NoError(t, err)
		require.InDelta(t, float64(e.X)+4.5, aimed.Path[0].X, 4.5)
		require.InDelta(t, float64(e.Y)+4.5, aimed.Path[0].Y, 4.5)
		require.Less(t, *aimed.X, v.screen.Width)
		_, err = v.aim(client.Action{}.At(0, v.picture.Height))
		require.Error(t, err)
	})
}

func TestAnExcerptKeepsBothEndsHoweverTheyCome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringMatching("[a-z]{0,12}")).Draw(t, "pieces")
		e, all := &excerpt{half: 8}, strings.Join(pieces, "")
		for _, piece := range pieces {
			_, _ = e.Write([]byte(piece))
		}
		if got := e.take(); len(all) <= 16 {
			require.Equal(t, all, got)
		} else {
			require.Regexp(t, "^"+all[:8]+`\n\[\d+ bytes are left out.*\n`+all[len(all)-8:]+"$", got)
		}
		require.Empty(t, e.take())
	})
}

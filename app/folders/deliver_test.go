package folders

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/filenames"
	"belljar/app/guestlink"
	"belljar/app/guestlink/guesttest"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// lyingGuest states these sizes, and sends five bytes whatever it stated.
func lyingGuest(t *testing.T, sizes map[string]int64) *guestlink.Link {
	return guesttest.Connect(t, func(call guesttest.Call) {
		var asked wire.Path
		_ = json.Unmarshal(call.Request.Args, &asked)
		call.Answer(wire.FileInfo{Name: "../../x", Type: "file", Size: sizes[asked.Path], Mode: 0o4777})
		_, _ = call.Write([]byte("12345"))
	})
}

func TestAnOfferIsWithinItsLimitAndNamesWhatCanRun(t *testing.T) {
	guest := lyingGuest(t, map[string]int64{"half": 3 << 30, "huge": math.MaxInt64, "negative": -1})
	for _, paths := range [][]string{{"half", "half"}, {"half", "huge"}, {"negative"}} {
		_, err := DescribeOffer(t.Context(), guest, paths, &settings.Config{})
		require.Error(t, err, paths)
	}
	files, err := DescribeOffer(t.Context(), guest, []string{"~/.bashrc", "a/../b\u202efdp.exe"}, &settings.Config{})
	require.NoError(t, err)
	require.Equal(t, []string{"_.bashrc", "b_fdp.exe", "It is a program."}, []string{files[0].Name, files[1].Name, files[1].Warning})
}

func TestAnyOfferedNameIsPlainAndInSight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"/", `\`, ".", "..", " ", ":", "\n", "\u200c", "CON", "git", "~1", strings.Repeat("é", 130)}))
		name := offeredName(strings.Join(parts.Draw(t, "parts"), ""))
		require.NoError(t, filenames.Check(filenames.Numbered(name, 100)))
		require.NotEqual(t, byte('.'), name[0])
	})
}

func TestADeliveryIsWholeOrNothing(t *testing.T) {
	o, to := Options{Home: home.Home(t.TempDir())}, t.TempDir()
	guest := lyingGuest(t, map[string]int64{"three": 3, "grown": 5, "short": 9})
	three := client.OfferedFile{Path: "three", Name: "a.txt", Size: 3}
	for _, second := range []client.OfferedFile{{Path: "grown", Name: "b", Size: 1}, {Path: "short", Name: "b", Size: 9}} {
		require.ErrorContains(t, o.deliver(t.Context(), guest, []client.OfferedFile{three, second}, to), "Nothing was saved")
		left, err := os.ReadDir(to)
		require.NoError(t, err)
		require.Empty(t, left)
	}
	guest = lyingGuest(t, map[string]int64{"three": 3})
	require.ErrorContains(t, o.deliver(t.Context(), guest, []client.OfferedFile{three}, filepath.Join(o.Home.Dir(), "x")), "Belljar's own folder")
	require.NoError(t, os.Mkdir(filepath.Join(to, "A.TXT"), 0o700))
	require.NoError(t, o.deliver(t.Context(), guest, []client.OfferedFile{three}, to))
	info, err := os.Stat(filepath.Join(to, "a (2).txt"))
	require.NoError(t, err)
	require.Equal(t, []any{int64(3), os.FileMode(0)}, []any{info.Size(), info.Mode() &^ 0o666})
}

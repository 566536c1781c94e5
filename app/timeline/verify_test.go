package timeline

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
)

// reseal is a forger who knows the format, but cannot reach the head.
func reseal(lines [][]byte) (forged [][]byte) {
	prev := ""
	for _, raw := range lines {
		l, _ := parse(raw)
		raw, prev = seal(l.TimelineEvent, prev)
		forged = append(forged, raw)
	}
	return forged
}

func TestTamperingIsFoundAndStaysFound(t *testing.T) {
	edited := func(l [][]byte) [][]byte {
		l[2] = bytes.Replace(l[2], []byte("number"), []byte("Number"), 1)
		return l
	}
	for name, c := range map[string]struct {
		change func([][]byte) [][]byte
		words  string
	}{
		"edited":        {edited, "entry 3 was edited"},
		"first dropped": {func(l [][]byte) [][]byte { return l[1:] }, "before entry 2 was dropped"},
		"one dropped":   {func(l [][]byte) [][]byte { return slices.Delete(l, 2, 3) }, "before entry 4 was dropped"},
		"last dropped":  {func(l [][]byte) [][]byte { return l[:4] }, "cut off"},
		"cut mid-line":  {func(l [][]byte) [][]byte { return append(l[:4], l[4][:50]) }, "cut off"},
		"emptied":       {func([][]byte) [][]byte { return nil }, "cut off"},
		"swapped":       {func(l [][]byte) [][]byte { l[1], l[2] = l[2], l[1]; return l }, "moved"},
		"resealed":      {func(l [][]byte) [][]byte { return reseal(edited(l)) }, "rewritten"},
		"added":         {func(l [][]byte) [][]byte { return reseal(append(l, l[4])) }, "was added"},
		"marker forged": {func(l [][]byte) [][]byte {
			data, _, _ := rewrite("exec", l, []bool{false, false, true, true, true})
			return [][]byte{data}
		}, "not one that trimming left"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "timeline_kb = 4")
			d.add(client.KindExec, 5)
			d.intact()
			d.edit("exec", c.change)
			require.Contains(t, strings.Join(d.verdict().Problems, " "), c.words)
			d.Close()
			d.reopen()
			require.False(t, d.verdict().Intact, "after a restart")
			d.add(client.KindExec, 1)
			require.False(t, d.verdict().Intact, "after another entry")
			require.EqualValues(t, 6, d.events(client.TimelineQuery{Newest: true, Limit: 1})[0].Seq)
			d.add(client.KindExec, 100)
			require.False(t, d.verdict().Intact, "after the place was trimmed")
		})
	}
}

func TestWholeFilesAreMissed(t *testing.T) {
	for name, path := range map[string]func(*desk) string{
		"a chain":    func(d *desk) string { return d.chainPath("alert") },
		"the folder": func(d *desk) string { return d.dir },
		"the head":   func(d *desk) string { return d.headPath },
	} {
		d := newDesk(t, "")
		d.add(client.KindExec, 2)
		d.add(client.KindAlert, 1)
		d.Close()
		require.NoError(t, os.RemoveAll(path(d)))
		require.False(t, d.verdict().Intact, name)
		d.reopen()
		d.add(client.KindExec, 1)
		require.False(t, d.verdict().Intact, name)
		require.EqualValues(t, 4, d.head.LastSeq, name)
	}
}

func TestACrashIsNotTampering(t *testing.T) {
	d := newDesk(t, "")
	d.add(client.KindExec, 2)
	stale, err := os.ReadFile(d.headPath)
	require.NoError(t, err)
	d.add(client.KindExec, 2)
	d.add(client.KindFile, 1)
	require.NoError(t, os.WriteFile(d.headPath, stale, 0o600))
	d.edit("exec", func(l [][]byte) [][]byte { return append(l[:3], l[3][:40]) })

	d.reopen()
	d.add(client.KindExec, 1)
	require.Len(t, d.intact().Notes, 2)
	require.Equal(t, []int64{1, 2, 3, 5, 6}, seqs(d.events(client.TimelineQuery{})))

	// But it excuses nothing that the head already had.
	d.edit("exec", func(l [][]byte) [][]byte { return append(l[:3], l[3][:40]) })
	d.reopen()
	require.False(t, d.verdict().Intact)
}

// chainOfLines makes a chain in memory, and trims it at random.
func chainOfLines(t *rapid.T) (raws [][]byte, c *chain, total int64) {
	c = &chain{}
	for range rapid.IntRange(1, 4).Draw(t, "rounds") {
		for _, text := range rapid.SliceOfN(rapid.String(), 1, 6).Draw(t, "texts") {
			c.LastSeq++
			raw, hash := seal(client.TimelineEvent{Seq: c.LastSeq, Time: time.Unix(1, 0), Kind: "exec", Summary: text + markerField, Count: 9}, c.Hash)
			raws, c.Hash = append(raws, raw), hash
		}
		room := rapid.Int64Range(0, 3000).Draw(t, "room")
		data, markers, _ := rewrite("exec", raws, choose(raws, room, rapid.Int64Range(0, room).Draw(t, "first"), time.Time{}))
		raws, c.Markers = slices.Collect(bytes.Lines(data)), markers
	}
	return raws, c, c.LastSeq
}

func TestAnyTrimVerifiesAndNoOtherChangeDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raws, c, total := chainOfLines(t)
		data := bytes.Join(raws, nil)
		found := checkChain("exec", data, c)
		require.Empty(t, found.problems)
		require.Equal(t, total, found.entries+found.trimmed)

		at, drop := rapid.IntRange(0, len(data)-1).Draw(t, "at"), rapid.IntRange(0, len(raws)-1).Draw(t, "drop")
		flipped := bytes.Clone(data)
		flipped[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		for _, changed := range [][]byte{flipped, data[:at], bytes.Join(slices.Delete(raws, drop, drop+1), nil)} {
			require.NotEmpty(t, checkChain("exec", changed, c).problems)
		}
	})
}

func FuzzCheckChain(f *testing.F) {
	genuine, hash := seal(client.TimelineEvent{Seq: 1, Kind: "exec"}, "")
	f.Add(genuine)
	f.Add([]byte(`{"seq":1,"kind":"trimmed","count":1,"prev":"","hash":"` + hash + "\"}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if accepted := len(checkChain("exec", data, &chain{Hash: hash, LastSeq: 1}).problems) == 0; accepted != bytes.Equal(data, genuine) {
			t.Fatalf("accepted is %v for %q", accepted, data)
		}
	})
}

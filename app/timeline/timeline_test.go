package timeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// desk is a timeline in a temporary folder.
type desk struct {
	*Timeline
	t    *testing.T
	root string
}

func newDesk(t *testing.T, limits string) *desk {
	d := &desk{t: t, root: t.TempDir()}
	path := filepath.Join(d.root, "config.toml")
	require.NoError(t, os.WriteFile(path, []byte("[limits]\n"+limits), 0o600))
	source, err := settings.Open(path)
	require.NoError(t, err)
	config := source.Latest()
	d.Timeline = Open(filepath.Join(d.root, "timeline"), filepath.Join(d.root, "heads", "head.json"),
		Options{Config: func() *settings.Config { return config }, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { d.Close() })
	return d
}

// reopen is a new daemon. Without a Close before it, the last one crashed.
func (d *desk) reopen() { d.Timeline = Open(d.dir, d.headPath, d.Options) }

func (d *desk) add(kind string, n int) {
	for i := range n {
		d.Add(client.TimelineEvent{Kind: kind, Summary: fmt.Sprint("number ", i)}, nil)
	}
	d.Flush()
}

func (d *desk) verdict() client.TimelineVerdict {
	v, err := d.Verify()
	require.NoError(d.t, err)
	return v
}

func (d *desk) intact() client.TimelineVerdict {
	d.t.Helper()
	v := d.verdict()
	require.True(d.t, v.Intact, v.Problems)
	return v
}

func (d *desk) events(q client.TimelineQuery) []client.TimelineEvent {
	page, err := d.Page(d.t.Context(), q)
	require.NoError(d.t, err)
	return page.Events
}

func (d *desk) edit(chain string, change func(lines [][]byte) [][]byte) {
	data, err := d.readChain(chain)
	require.NoError(d.t, err)
	require.NoError(d.t, os.WriteFile(d.chainPath(chain), bytes.Join(change(slices.Collect(bytes.Lines(data))), nil), 0o600))
}

func seqs(events []client.TimelineEvent) (list []int64) {
	for _, e := range events {
		list = append(list, e.Seq)
	}
	return list
}

func TestTheStoredFormIsPinned(t *testing.T) {
	raw, hash := seal(client.TimelineEvent{Seq: 1, Time: time.Unix(0, 0).UTC(), Kind: "exec", Actor: "agent", Summary: "Ran id"}, "")
	const body = `{"seq":1,"time":"1970-01-01T00:00:00Z","kind":"exec","actor":"agent","summary":"Ran id","prev":""`
	require.Equal(t, body+`,"hash":"`+digest([]byte(body))+"\"}\n", string(raw))
	require.True(t, sealed(raw, hash))
}

func TestPages(t *testing.T) {
	d := newDesk(t, "")
	for range 3 {
		d.Add(client.TimelineEvent{Kind: client.KindExec}, nil)
		d.Add(client.TimelineEvent{Kind: client.KindAlert, Alert: client.AlertLargeUpload}, nil)
	}
	for _, c := range []struct {
		query client.TimelineQuery
		want  []int64
		more  bool
	}{
		{client.TimelineQuery{}, []int64{1, 2, 3, 4, 5, 6}, false},
		{client.TimelineQuery{After: 1, Limit: 2}, []int64{2, 3}, true},
		{client.TimelineQuery{After: 4, Limit: 2}, []int64{5, 6}, false},
		{client.TimelineQuery{Before: 6, Limit: 2, Newest: true}, []int64{4, 5}, true},
		{client.TimelineQuery{Kinds: []string{client.KindAlert}}, []int64{2, 4, 6}, false},
		{client.TimelineQuery{Kinds: []string{client.KindTrimmed}}, nil, false},
	} {
		page, err := d.Page(t.Context(), c.query)
		require.NoError(t, err)
		require.Equal(t, []any{c.want, c.more, int64(6)}, []any{seqs(page.Events), page.More, page.LastSeq}, "%+v", c.query)
	}
}

func TestAPageWaitsForItsKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, query := newDesk(t, ""), client.TimelineQuery{Kinds: []string{client.KindFile}, Wait: time.Minute}
		require.Empty(t, d.events(query))
		time.AfterFunc(time.Second, func() { d.add(client.KindExec, 1) })
		time.AfterFunc(2*time.Second, func() { d.add(client.KindFile, 1) })
		require.Equal(t, []int64{2}, seqs(d.events(query)))

		began := time.Now()
		time.AfterFunc(time.Second, d.Close)
		query.After = 2
		require.Empty(t, d.events(query))
		require.Equal(t, time.Second, time.Since(began))
	})
}

func TestEntriesAreWrittenUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, "")
		d.Add(client.TimelineEvent{Kind: client.KindExec}, nil)
		time.Sleep(time.Second)
		require.FileExists(t, d.chainPath("exec"))
	})
}

func TestAFloodPushesOutOnlyItsOwnKind(t *testing.T) {
	d := newDesk(t, "timeline_kb = 16")
	rare := []client.TimelineEvent{
		{Kind: client.KindAlert, Alert: client.AlertBlockedHost, Summary: "rare"},
		{Kind: client.KindNetwork, Allowed: new(false), Summary: "rare"},
		{Kind: client.KindAlert, Alert: client.AlertStrayPlaceholder, Summary: "rare"},
	}
	for _, e := range rare {
		for range 300 {
			d.Add(client.TimelineEvent{Kind: client.KindNetwork, Allowed: new(true)}, nil)
		}
		d.Add(e, nil)
		for range 300 {
			d.Add(client.TimelineEvent{Kind: client.KindAlert, Alert: client.AlertBlockedHost}, nil)
		}
		d.Flush()
	}
	events := d.events(client.TimelineQuery{Limit: 1000})
	require.EqualValues(t, 1803, events[len(events)-1].Seq)
	require.Len(t, slices.DeleteFunc(events, func(e client.TimelineEvent) bool { return e.Summary != "rare" }), len(rare))
	v := d.intact()
	require.EqualValues(t, 1803, v.Entries+v.Trimmed)
	markers := d.events(client.TimelineQuery{Kinds: []string{client.KindTrimmed}})
	require.Equal(t, v.Trimmed, markers[0].Count+markers[1].Count)
	for _, name := range d.chainNames() {
		data, _ := d.readChain(name)
		require.LessOrEqual(t, len(data), 16<<10, name)
	}
}

func TestEntriesAgeOutAndAlertsLastLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		d := newDesk(t, "")
		d.Add(client.TimelineEvent{Kind: client.KindAction}, picture("old", 10))
		d.add(client.KindAlert, 1)
		time.Sleep(31 * day)
		d.add(client.KindFile, 1)
		v := d.intact()
		require.Equal(t, []int64{2, 1}, []int64{v.Entries, v.Trimmed})
		require.Empty(t, d.thumbnailSizes())
		require.True(t, d.Alerted() && !d.Expired())
		time.Sleep(60 * day)
		require.True(t, d.Expired() && !d.Alerted())
		d.add(client.KindAlert, 1)
		require.EqualValues(t, 3, d.intact().Trimmed)
	})
}

func picture(text string, size int) Finish {
	return func(*client.TimelineEvent) []byte { return fmt.Appendf(nil, "%*s", size, text) }
}

func TestThumbnailsAreSharedCappedAndChecked(t *testing.T) {
	d := newDesk(t, "thumbnails_kb = 4")
	for i := range 20 {
		d.Add(client.TimelineEvent{Kind: client.KindAction}, picture(fmt.Sprint(i/2), 1000))
		d.Flush()
	}
	events, v := d.events(client.TimelineQuery{}), d.intact()
	require.Equal(t, []int64{20, 4}, []int64{v.Entries, v.Thumbnails})
	for _, name := range []string{events[0].Thumbnail, "../action", ""} {
		_, err := d.Thumbnail(name)
		require.True(t, fault.Is(err, fault.NotFound), name)
	}
	require.NoError(t, os.WriteFile(d.thumbnailPath(events[19].Thumbnail), []byte("other"), 0o600))
	require.NoError(t, os.Remove(d.thumbnailPath(events[17].Thumbnail)))
	require.Equal(t, []string{"The thumbnail of entry 18 was changed or removed.", "The thumbnail of entry 20 was changed or removed."}, d.verdict().Problems)
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	d := newDesk(t, "timeline_text_bytes = 7")
	d.Add(client.TimelineEvent{Kind: client.KindExec, Command: "京都駅から", Text: "\xff\x00\n"}, nil)
	e := d.events(client.TimelineQuery{})[0]
	require.Equal(t, []string{"京都…", "\ufffd\x00\n"}, []string{e.Command, e.Text})
	d.intact()
}

func TestEntriesWaitOutAFailingDisk(t *testing.T) {
	d := newDesk(t, "")
	require.NoError(t, os.WriteFile(d.dir, nil, 0o600))
	const n = 200
	for range n {
		d.Add(client.TimelineEvent{Kind: client.KindExec, Command: strings.Repeat("x", 100<<10)}, nil)
	}
	d.add(client.KindAlert, 1)
	page, err := d.Page(t.Context(), client.TimelineQuery{})
	require.NoError(t, err)
	require.Contains(t, page.Warnings[0], "wait in memory")

	require.NoError(t, os.Remove(d.dir))
	d.Flush()
	v, last := d.intact(), d.events(client.TimelineQuery{Newest: true, Limit: 2})
	require.Equal(t, client.KindAlert, last[0].Kind)
	require.Contains(t, last[1].Summary, "were lost")
	require.EqualValues(t, n+2, v.Entries+v.Trimmed+last[1].Count)
	require.Empty(t, v.Notes)
}

func TestANewerTimelineIsLeftAlone(t *testing.T) {
	d := newDesk(t, "")
	d.add(client.KindExec, 1)
	d.Close()
	require.NoError(t, os.WriteFile(d.headPath, []byte(`{"version":2}`), 0o600))
	d.reopen()
	d.add(client.KindFile, 1)
	_, err := d.Verify()
	require.True(t, fault.Is(err, fault.Unsupported), err)
	require.False(t, d.Expired())
	require.NoFileExists(t, d.chainPath("file"))
}

func TestExportsKeepTextAsText(t *testing.T) {
	const hostile = "<script>alert(1)</script>\"\x1b[2J\u202e\n"
	d := newDesk(t, "")
	d.Add(client.TimelineEvent{Kind: client.KindAction, Actor: hostile, Summary: hostile, Command: hostile, Text: hostile, Error: hostile, Reason: hostile}, picture("x", 3))
	var page, lines bytes.Buffer
	require.NoError(t, d.WriteHTML(&page, hostile))
	require.NotRegexp(t, "<script|\x1b|\u202e", page.String())
	require.Contains(t, page.String(), `src="data:image/jpeg;base64,ICB4"`)
	require.NoError(t, d.WriteLines(&lines))
	var e client.TimelineEvent
	require.NoError(t, json.Unmarshal(lines.Bytes(), &e))
	require.Equal(t, hostile, e.Text)
}

package layers

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/fault"
	"belljar/app/settings"
)

func configOf(t testing.TB, text string) *settings.Config {
	path := filepath.Join(t.TempDir(), "config.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	config, err := settings.Load(path)
	require.NoError(t, err)
	return config
}

// stream is a tar stream whose files hold zeros.
func stream(t testing.TB, headers ...tar.Header) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, h := range headers {
		require.NoError(t, archive.WriteHeader(&h))
		_, err := archive.Write(make([]byte, h.Size))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

func regular(name string, size int64) tar.Header {
	return tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size}
}
func folder(name string) tar.Header { return tar.Header{Typeflag: tar.TypeDir, Name: name} }

func headersOf(t testing.TB, data []byte) (headers []*tar.Header) {
	for archive := tar.NewReader(bytes.NewReader(data)); ; {
		h, err := archive.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return headers
		}
		headers = append(headers, h)
	}
}

func TestHostileChangesAreRefused(t *testing.T) {
	config := configOf(t, "[limits]\nlayer_mb = 1\nlayer_files = 3\n")
	link := tar.Header{Typeflag: tar.TypeSymlink, Name: "a", Linkname: "/etc"}
	for name, c := range map[string]struct {
		sent []byte
		code fault.Code
	}{
		"above the root":  {stream(t, regular("../a", 0)), fault.GuestFailed},
		"absolute":        {stream(t, regular("/a", 0)), fault.GuestFailed},
		"the root":        {stream(t, folder(".")), fault.GuestFailed},
		"twice":           {stream(t, regular("a", 0), regular("a", 0)), fault.GuestFailed},
		"below a link":    {stream(t, link, regular("a/b", 0)), fault.GuestFailed},
		"with no parents": {stream(t, regular(strings.Repeat("a/", 1000)+"b", 0)), fault.GuestFailed},
		"a long name":     {stream(t, regular(strings.Repeat("a", 256), 0)), fault.GuestFailed},
		"a disk":          {stream(t, tar.Header{Typeflag: tar.TypeBlock, Name: "a"}), fault.GuestFailed},
		"a link outside":  {stream(t, tar.Header{Typeflag: tar.TypeLink, Name: "a", Linkname: "../../etc/passwd"}), fault.GuestFailed},
		"cut off":         {stream(t, regular("a", 5000))[:2000], fault.GuestFailed},
		"no end":          {append(stream(t), make([]byte, 4<<20)...), fault.GuestFailed},
		"no tar":          {bytes.Repeat([]byte("\x1b[2J"), 999), fault.GuestFailed},
		"too large":       {stream(t, regular("a", 600<<10), regular("b", 600<<10)), fault.TooLarge},
		"too many":        {stream(t, folder("a"), folder("b"), folder("c"), folder("d")), fault.TooLarge},
		"fine":            {stream(t, folder("a"), regular("a/z", 9), regular("a.b", 0)), ""},
	} {
		err := writeDisk(filepath.Join(t.TempDir(), "disk"), config, func(w io.Writer) error { _, err := w.Write(c.sent); return err })
		assert.True(t, c.code == "" && err == nil || fault.Is(err, c.code), "%s: %v", name, err)
	}
}

func TestALayerRaisesNoPrivilege(t *testing.T) {
	records := map[string]string{}
	for _, name := range []string{"security.capability", "trusted.overlay.redirect", "trusted.overlay.metacopy", "trusted.overlay.opaque", "user.note"} {
		records[xattrPrefix+name] = "y"
	}
	var vetted bytes.Buffer
	require.NoError(t, vet(bytes.NewReader(stream(t,
		tar.Header{Typeflag: tar.TypeReg, Name: "a", Mode: 0o6755, Uid: 7, PAXRecords: records},
		tar.Header{Typeflag: tar.TypeChar, Name: "b", Devmajor: 1, Devminor: 1},
		tar.Header{Typeflag: tar.TypeDir, Name: "c", Mode: 0o1777},
	)), &vetted, new(settings.Config)))
	got := headersOf(t, vetted.Bytes())
	assert.Equal(t, []int64{0o755, 7, 0, 0, 0o1777}, []int64{got[0].Mode, int64(got[0].Uid), got[1].Devmajor, got[1].Devminor, got[2].Mode})
	assert.Equal(t, map[string]string{xattrPrefix + "trusted.overlay.opaque": "y", xattrPrefix + "user.note": "y"}, got[0].PAXRecords)
}

func FuzzVet(f *testing.F) {
	f.Add(stream(f, folder("a"), regular("a/b", 3), tar.Header{Typeflag: tar.TypeLink, Name: "c", Linkname: "a/b"}))
	f.Add(stream(f, tar.Header{Typeflag: tar.TypeReg, Name: "é", Mode: 0o4755, PAXRecords: map[string]string{xattrPrefix + "user.a": "b"}}))
	config := configOf(f, "[limits]\nlayer_mb = 1\n")
	f.Fuzz(func(t *testing.T, sent []byte) {
		var vetted bytes.Buffer
		if vet(bytes.NewReader(sent), &vetted, config) != nil {
			return
		}
		// The converter may refuse it, but must not panic.
		_ = writeDisk(filepath.Join(t.TempDir(), "disk"), config, func(w io.Writer) error { _, err := w.Write(sent); return err })
		seen := map[string]bool{}
		for _, h := range headersOf(t, vetted.Bytes()) {
			require.False(t, seen[h.Name] || strings.Contains("/"+h.Name+"/", "/../") || h.Name[0] == '/', h.Name)
			require.Zero(t, h.Mode&0o4000|h.Devmajor|h.Devminor)
			seen[h.Name] = true
		}
	})
}

func TestALogIsBoundedText(t *testing.T) {
	var sent []string
	log := &layerLog{left: 40, send: func(text string) { sent = append(sent, text) }}
	for _, output := range []string{"one\r\ntw", "o \x1b[2J\n10%\r99%\n", strings.Repeat("x", 9000), "\nlast\xff"} {
		_, _ = log.Write([]byte(output))
	}
	log.flush()
	assert.Equal(t, []string{"one", "two  [2J\n99%", strings.Repeat("x", 18) + "\nThe rest of this layer's log is left out."}, sent)
	assert.Equal(t, "one\ntwo  [2J\n99%\n…"+strings.Repeat("x", shownRunes)+"\nlast\uFFFD", log.end())
}

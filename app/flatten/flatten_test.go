package flatten_test

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"belljar/app/fault"
	"belljar/app/flatten"
	it "belljar/app/registry/imagetest"
	"belljar/app/settings"
)

const folder = "folder"

// flat gives each name's content. It holds the stream to what a root disk needs of it.
func flat(t *testing.T, config *settings.Config, packed ...[]byte) (map[string]string, error) {
	var layers []flatten.Layer
	for _, layer := range packed {
		layers = append(layers, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer)), nil })
	}
	var out bytes.Buffer
	if err := flatten.Write(context.Background(), &out, layers, config); err != nil {
		return nil, err
	}
	tree := map[string]string{}
	for in := tar.NewReader(&out); ; {
		h, err := in.Next()
		if err == io.EOF {
			maps.DeleteFunc(tree, func(name, _ string) bool { return strings.HasPrefix(name, "lost+found/") })
			return tree, nil
		}
		require.NoError(t, err)
		require.True(t, fs.ValidPath(strings.ToValidUTF8(h.Name, "?")), h.Name)
		if dir := path.Dir(h.Name); dir != "." && dir != "lost+found" {
			require.Equal(t, folder, tree[dir], "the folder of %s", h.Name)
		}
		content, _ := io.ReadAll(in)
		if h.Typeflag == tar.TypeLink {
			require.Contains(t, tree, h.Linkname)
		}
		tree[h.Name] = string(content) + map[byte]string{tar.TypeDir: folder, tar.TypeLink: tree[h.Linkname], tar.TypeSymlink: "to " + h.Linkname}[h.Typeflag]
	}
}

func TestUpperLayersWin(t *testing.T) {
	type layer = []it.Entry
	for name, c := range map[string]struct {
		layers []layer
		want   map[string]string
	}{
		"an opaque folder": {
			[]layer{{it.File("d/old", "1")}, {it.File("d/new", "2"), it.File("d/.wh..wh..opq", "")}},
			map[string]string{"d": folder, "d/new": "2"},
		},
		"a whiteout beside its own name": {
			[]layer{{it.File("d/old", "1")}, {it.File(".wh.d", ""), it.File("/d/new", "2")}},
			map[string]string{"d": folder, "d/new": "2"},
		},
		"links to a file that is replaced": {
			[]layer{{it.File("a", "1"), it.Link("b", "a"), it.Link("c", "b")}, {it.File("a", "2")}},
			map[string]string{"a": "2", "b": "1", "c": "1"},
		},
		"a link to a lower layer": {[]layer{{it.File("a", "1")}, {it.Link("b", "./a")}, {it.File(".wh.a", "")}}, map[string]string{"b": "1"}},
		"a name twice":            {[]layer{{it.File("a", "1"), it.File("./a", "2")}}, map[string]string{"a": "2"}},
		"a folder over a link":    {[]layer{{it.Symlink("a", "../..")}, {it.File("a/x", "1")}}, map[string]string{"a": folder, "a/x": "1"}},
	} {
		var packed [][]byte
		for _, entries := range c.layers {
			packed = append(packed, it.Layer(t, entries...))
		}
		tree, err := flat(t, new(settings.Config), packed...)
		require.NoError(t, err, name)
		require.Equal(t, c.want, tree, name)
	}
}

// Each layer is the difference between two random trees, so the last tree is the answer.
func TestAnyLayersGiveTheirLastTree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		var packed [][]byte
		tree := map[string]string{}
		for n := range 4 {
			var entries []it.Entry
			var change func(dir string)
			change = func(dir string) {
				for _, base := range []string{"a", "b", "c"} {
					name, choice := dir+base, random.IntN(6)
					if choice < 2 || choice == 2 && len(entries) > 0 || choice == 3 && tree[name] != folder {
						maps.DeleteFunc(tree, func(other, _ string) bool { return other == name || strings.HasPrefix(other, name+"/") })
					}
					switch last := len(entries) - 1; {
					case choice == 2 && last >= 0 && entries[last].Content != "":
						tree[name], entries = entries[last].Content, append(entries, it.Link(name, entries[last].Name))
					case choice == 0, choice == 2 && last >= 0:
						entries = append(entries, it.File(dir+".wh."+base, ""))
					case choice == 1:
						tree[name] = fmt.Sprint(n, name)
						entries = append(entries, it.File(name, tree[name]))
					case choice == 3:
						if tree[name], entries = folder, append(entries, it.Dir(name)); len(name) < 4 {
							change(name + "/")
						}
					}
				}
			}
			change("")
			packed = append(packed, it.Layer(t, entries...))
		}
		got, err := flat(t, new(settings.Config), packed...)
		require.NoError(t, err, round)
		require.Equal(t, tree, got, round)
	}
}

func TestALayerThatEscapesOrIsTooLargeIsRefused(t *testing.T) {
	config := new(settings.Config).With(settings.ImageUnpackedMB.Setting, 1).With(settings.ImageFiles.Setting, 5)
	for words, entries := range map[string][]it.Entry{
		`"../x" leads out`:         {it.File("../x", "")},
		`"/a/../../x" leads out`:   {it.File("/a/../../x", "")},
		`"../etc/passwd" leads`:    {it.Link("a", "../etc/passwd")},
		"which is a link":          {it.Symlink("a", "/etc"), it.File("a/passwd", "")},
		"whiteout":                 {it.File("a/.wh...", "")},
		"which no layer holds":     {it.Link("a", "b")},
		"too long":                 {it.File(strings.Repeat("n", 256), "")},
		"limits.image_unpacked_mb": {it.File("a", strings.Repeat("0", 1<<20+1))},
		"limits.image_files":       {it.File("a/b/c/d/e/f", "")},
	} {
		_, err := flat(t, config, it.Layer(t, entries...))
		require.ErrorContains(t, err, words)
	}
	whole := it.Layer(t, it.File("a", "content"))
	_, err := flat(t, config, whole[:len(whole)/2])
	require.True(t, fault.Is(err, fault.Invalid), err)
}

func plain(t testing.TB, entries ...it.Entry) []byte {
	r, err := gzip.NewReader(bytes.NewReader(it.Layer(t, entries...)))
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return data
}

func TestALayerMayBePlainOrZstd(t *testing.T) {
	packer, _ := zstd.NewWriter(nil)
	tree, err := flat(t, new(settings.Config), plain(t, it.File("a", "1")), packer.EncodeAll(plain(t, it.File("b", "2")), nil), nil)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"a": "1", "b": "2"}, tree)
}

func FuzzNoNameLeavesTheRoot(f *testing.F) {
	f.Add(plain(f, it.File("a/b", "1"), it.Link("c", "a/b")), plain(f, it.Symlink("a", "/"), it.File(".wh.c", "")))
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		_, _ = flat(t, new(settings.Config).With(settings.ImageUnpackedMB.Setting, 1), lower, upper)
	})
}

package folders

import (
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/app/filenames"
	"belljar/app/guestlink/guesttest"
	"belljar/guest/wire"
)

// lie scripts a guest that has these files in every folder, whatever their paths.
func lie(entries map[string]wire.EntryKind, content string) func(guesttest.Call) {
	return func(c guesttest.Call) {
		var req wire.Select
		_ = wire.Decode(c.Request.Args, &req)
		c.Answer(nil)
		describe := func(p string) {
			_ = wire.WriteEntry(c, wire.Entry{Kind: entries[p], Path: p, Size: int64(len(content)), Stamp: wire.FirstStamp})
		}
		if c.Request.Op == wire.OpFolderScan {
			for p := range entries {
				describe(p)
			}
			_ = wire.WriteEntry(c, wire.Entry{})
			return
		}
		for _, p := range req.Paths {
			describe(p)
			_, _ = c.Write([]byte(content + "\x01"))
		}
	}
}

// No path that a guest makes up lands outside the folder or, unasked, on a protected name.
func FuzzAGuestThatLies(f *testing.F) {
	for _, p := range []string{
		"../x", "/x", "d/../../x", "d//x", "./x", `..\x`, ".GIT/hooks/x", ".git./config", ".g\u200cit/config", "GIT~1/config", "CON", "a:b", "x\x00",
		".git/hooks/x", ".git/refs/../hooks/x", "out/x", "d", "d/x", "link/x", "\xff/x", strings.Repeat("n", 300),
	} {
		f.Add(p, "..")
	}
	f.Add("link/link", ".")
	f.Fuzz(func(t *testing.T, p, target string) {
		if len(p) > wire.MaxEntryPath || len(target) > wire.MaxEntryPath {
			return
		}
		link := guesttest.Connect(t, lie(map[string]wire.EntryKind{"link": wire.EntryLink, p: wire.EntryFile}, target))
		dir := t.TempDir()
		s := sceneIn(t.Context(), t, dir, "", link, `mkdir -p d .git/hooks ../outside; ln -s ../outside out`)
		s.Areas = append(s.Areas, newArea(client.SharedFolder{Folder: client.Folder{Path: s.host}, Name: "p"}))
		changes := s.review()
		s.apply(changes)
		for name := range s.read(s.host) {
			if filenames.Protected(name) != "" || name != "out" && name != p {
				t.Fatalf("apply all wrote %q", name)
			}
		}
		for _, c := range changes.Changes {
			s.apply(changes, c.Path)
		}
		for _, c := range changes.Downloads {
			must(t, second(s.Save(client.SaveRequest{Revision: changes.Revision, Paths: []string{c.Path}, To: dir + "/saved"})))
		}
		for name := range s.read(dir) {
			if top, _, _ := strings.Cut(name, "/"); top != "p" && top != "home" && top != "saved" {
				t.Fatalf("%q landed outside", name)
			}
		}
		if end, err := filepath.EvalSymlinks(s.host + "/link"); err == nil && !strings.HasPrefix(end+"/", s.host+"/") {
			t.Fatalf("the link leads to %s", end)
		}
	})
}

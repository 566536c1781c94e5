//go:build guest && linux

package policy

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belljar/app/client"
)

const withToken = `curl -sS -H "Authorization: Bearer $TOKEN" https://vault.test`

func (s *scene) placeholder(t *testing.T) string { return s.expect(t, `printf %s "$TOKEN"`) }

func (s *scene) secretIsUsed(t *testing.T) {
	placeholder := s.placeholder(t)
	contains(t, placeholder, "belljar_placeholder_")
	s.expect(t, `(`+withToken+`; curl -sS -u me:$TOKEN https://vault.test) | tee answers.txt; sync`,
		"welcome, Bearer "+placeholder, "welcome, Basic "+basic(placeholder)+" "+placeholder)
	s.expect(t, `curl -sS -H "Authorization: Bearer $TOKEN" http://shop.test`, "hello from shop.test")
	s.shows(t, client.KindSecret, "Sent the secret api to vault.test:443")
	s.shows(t, client.KindAlert, "api was on its way to shop.test:80")

	contains(t, s.belljar(t, "doctor"), "secrets.json", "only you can read")
	contains(t, s.belljar(t, "secret", "ls"), "api", "TOKEN", "vault.test", "file")
	info, err := os.Stat(filepath.Join(s.Home, "secrets.json"))
	check(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("secrets.json has the mode %v", info.Mode())
	}
}

func basic(password string) string {
	return base64.StdEncoding.EncodeToString([]byte("me:" + password))
}

// The placeholder must turn up in memory and on the disk, or the search is blind.
func (s *scene) valueIsNowhere(t *testing.T) {
	placeholder := s.placeholder(t)
	search := func(what string, r io.Reader, hasPlaceholder bool) {
		t.Helper()
		found, err := find(r, placeholder, s.value, basic(s.value))
		check(t, err)
		if slices.Contains(found, s.value) || slices.Contains(found, basic(s.value)) || hasPlaceholder && len(found) == 0 {
			t.Errorf("%s holds %q", what, found)
		}
	}
	search("the machine's memory", s.memory(t), true)
	s.belljar(t, "suspend")
	defer s.belljar(t, "resume")

	// The home has the saved memory, the disks, the console, the logs and the timeline.
	disks := 0
	check(t, filepath.WalkDir(s.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "secrets.json" {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		isDisk := entry.Name() == "scratch.img"
		if isDisk {
			disks++
		}
		search(path, f, isDisk)
		return f.Close()
	}))
	if disks != 1 {
		t.Errorf("%d disks were searched", disks)
	}
	for _, format := range []string{client.ExportJSONLines, client.ExportHTML} {
		export, err := s.Owner.ExportTimeline(t.Context(), s.id, format)
		check(t, err)
		search("the timeline as "+format, export, false)
		check(t, export.Close())
	}
}

// memory is all that the sandbox's QEMU can write, the guest's memory among it.
func (s *scene) memory(t *testing.T) io.Reader {
	children, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.PID()))
	var pids []string
	for _, path := range children {
		list, _ := os.ReadFile(path) // Its thread may have ended.
		pids = append(pids, strings.Fields(string(list))...)
	}
	if len(pids) != 1 {
		t.Fatalf("the daemon has the children %q", pids)
	}
	maps, err := os.ReadFile("/proc/" + pids[0] + "/maps")
	check(t, err)
	mem, err := os.Open("/proc/" + pids[0] + "/mem")
	check(t, err)
	t.Cleanup(func() { _ = mem.Close() })
	var regions []io.Reader
	for line := range strings.Lines(string(maps)) {
		var start, end int64
		var mode string
		// What can also be run is translated code, and a device's page cannot be read.
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err == nil && strings.HasPrefix(mode, "rw-") && !strings.Contains(line, "anon_inode") {
			regions = append(regions, io.NewSectionReader(mem, start, end-start))
		}
	}
	return io.MultiReader(regions...)
}

// find returns those of the texts that r holds.
func find(r io.Reader, texts ...string) (found []string, err error) {
	const overlap = 256
	buffer := make([]byte, 1<<20)
	for err == nil {
		var n int
		copy(buffer, buffer[len(buffer)-overlap:])
		n, err = io.ReadFull(r, buffer[overlap:])
		for _, text := range texts {
			if !slices.Contains(found, text) && bytes.Contains(buffer[:overlap+n], []byte(text)) {
				found = append(found, text)
			}
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return found, err
}

func (s *scene) grantsLast(t *testing.T) {
	placeholder := s.placeholder(t)
	s.Restart(t)
	s.belljar(t, "resume", "work")
	s.expect(t, withToken, "welcome, Bearer "+placeholder)
	s.expect(t, fetch("held.test")+";"+fetch("once.test"), "200403")
	if list := s.pending(t); len(list) > 0 {
		t.Errorf("it asked again after a no: %+v", list)
	}
	s.protectedConfig(t)
}

func (s *scene) secretIsRevoked(t *testing.T) {
	dead := func(placeholder string) {
		t.Helper()
		s.expect(t, "TOKEN="+placeholder+"; "+withToken+" --insecure", "hello from vault.test")
	}
	first := s.placeholder(t)
	s.belljar(t, "secret", "revoke", "api")
	dead(first)
	s.belljar(t, "secret", "grant", "work", "api")
	second := s.placeholder(t)
	s.expect(t, withToken, "welcome, Bearer "+second)
	dead(first)

	s.belljar(t, "secret", "edit", "api", "--host", "shop.test")
	dead(second)
	s.belljar(t, "secret", "rm", "api")
	if left := s.placeholder(t); left != "" {
		t.Errorf("TOKEN is still %q", left)
	}
	// A new secret of the same name brings no old placeholder back.
	_, err := s.Owner.SetSecret(t.Context(), "api", client.SecretRequest{Value: s.value, Hosts: []string{"vault.test"}, Env: "TOKEN"})
	check(t, err)
	dead(second)
	s.shows(t, client.KindSecret, "Deleted the secret api")

	s.belljar(t, "secret", "grant", "api")
	third := s.placeholder(t)
	s.belljar(t, "rm", "work")
	s.belljar(t, "up", "work", "--profile", "job", "--allow", "vault.test", "--agents", "--memory-mb", "512", "--disk-gb", "2")
	s.id = s.view(t).ID
	s.expect(t, withToken, "welcome")
	dead(third)
}

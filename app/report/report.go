// Package report packs what helps with a problem into one zip file, with nothing private in it.
package report

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/selftest"
)

// about is about.json.
type about struct {
	// Version is that of the report's format.
	Version  int              `json:"version"`
	Belljar  string           `json:"belljar"`
	Time     time.Time        `json:"time"`
	OS       string           `json:"os"`
	Arch     string           `json:"arch"`
	CPUs     int              `json:"cpus"`
	Runtimes []client.Runtime `json:"runtimes"`
	Notes    []string         `json:"notes,omitempty"`
}

// Findings are what a report holds besides the logs.
type Findings struct {
	Runtimes []client.Runtime
	// SelfTest is nil if none was run, and Notes then say why.
	SelfTest *selftest.Report
	Notes    []string
}

const readme = `This is a problem report of Belljar. Nothing has been sent anywhere.

about.json     Belljar's version, the kind of computer, and what it can run.
selftest.json  The result of testing an empty sandbox, if that was done.
logs/          What Belljar did, and what failed.

Names, file names, sites, addresses and keys are replaced by words in <angle brackets>.
Your settings, secrets, timelines and the contents of your sandboxes were never read.
`

// Pack returns the zip file.
func Pack(h home.Home, found Findings) ([]byte, error) {
	logs, problems := readLogs(h)
	s := newScrubber(selftest.NewMask(h.Dir(), h.Images()), logs)
	info := about{
		Version: 1, Belljar: client.Version, Time: time.Now().UTC().Truncate(time.Second),
		OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(), Runtimes: found.Runtimes,
	}
	for i, r := range info.Runtimes {
		info.Runtimes[i].Detail, info.Runtimes[i].Hint = s.mask(r.Detail), s.mask(r.Hint)
	}
	for _, note := range append(found.Notes, problems...) {
		info.Notes = append(info.Notes, s.text(note))
	}
	files := map[string]any{"about.json": info}
	if found.SelfTest != nil {
		files["selftest.json"] = found.SelfTest
	}

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	var failure error
	add := func(name string, content []byte) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.Time})
		if err == nil {
			_, err = w.Write(content)
		}
		failure = errors.Join(failure, err)
	}
	add("README.txt", []byte(readme))
	for name, value := range files {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		failure = errors.Join(failure, encoder.Encode(value))
		add(name, text.Bytes())
	}
	for name, log := range logs {
		add("logs/"+name, []byte(s.log(log)))
	}
	err := errors.Join(failure, archive.Close())
	return packed.Bytes(), err
}

// readLogs returns the logs by name. One that cannot be read is no reason to go without the others.
func readLogs(h home.Home) (logs map[string]string, problems []string) {
	logs = map[string]string{}
	for _, pattern := range []string{"start.log", "logs/crash.log", "logs/belljar*.log"} {
		names, _ := fs.Glob(os.DirFS(h.Dir()), pattern) // The patterns are sound.
		for _, name := range names {
			if data, err := os.ReadFile(filepath.Join(h.Dir(), name)); err != nil {
				problems = append(problems, "A log could not be read: "+err.Error())
			} else {
				logs[filepath.Base(name)] = string(data)
			}
		}
	}
	return logs, problems
}

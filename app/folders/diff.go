package folders

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"belljar/app/client"
	"belljar/app/settings"
)

// Diff shows one change of a revision, or of the latest if that is "".
func (h *Holding) Diff(revisionID, path string) (client.Diff, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	find := h.latest
	if revisionID != "" {
		find = func() (*revision, error) { return h.revision(revisionID) }
	}
	rev, err := find()
	if err != nil {
		return client.Diff{}, err
	}
	picked, err := rev.pick([]string{path}, nil)
	if err != nil {
		return client.Diff{}, err
	}
	e := picked[0]
	judge := h.newJudge(h.area(e.Area))
	defer judge.close()
	if e.Branch == "" {
		return judge.diff(e), nil
	}
	summary := folderGone
	if judge.open() {
		if summary, err = h.describeBranch(judge.host, e); err != nil {
			summary = err.Error()
		}
	}
	return client.Diff{Change: e.Change, Diff: summary}, nil
}

// capped keeps the start of what is written to it.
type capped struct {
	kept []byte
	most int
}

func (c *capped) Write(p []byte) (int, error) {
	c.kept = append(c.kept, p[:min(len(p), c.most-len(c.kept))]...)
	return len(p), nil
}

func (c *capped) isText() bool { return utf8.Valid(c.kept) && bytes.IndexByte(c.kept, 0) < 0 }

func (j *judge) diff(e *entry) client.Diff {
	most := settings.DiffBytes.In(j.h.config())
	before, after := &capped{most: most}, &capped{most: most}
	var host item
	if j.open() && !j.hiddenOnHost(e.Rel, j.host.locate(e.Rel)) {
		host, _ = j.host.current(e.Rel, before)
	}
	d := client.Diff{Change: e.Change, Binary: true}
	sizes := fmt.Sprintf("%d bytes on this computer, %d in the sandbox.", host.Size, e.After.Size)
	switch {
	case max(host.Size, e.After.Size) > int64(most):
		d.Diff, d.Truncated = fmt.Sprintf("It is too large to compare (%s): %s", settings.DiffBytes.Key, sizes), true
	case e.After.Kind != absent && j.h.blobs.copyTo(after, e.After) != nil:
		d.Diff = notHeld
	case !before.isText() || !after.isText():
		d.Diff = "It is not text: " + sizes
	default:
		d.Binary = false
		d.Diff = modeLines(host.reviewed(), e.After) + udiff.Unified(label("a/", e.Path, host.reviewed()), label("b/", e.Path, e.After), string(before.kept), string(after.kept))
	}
	return d
}

// label keeps a name from passing for more lines of the diff.
func label(side, path string, it item) string {
	if it.Kind == absent {
		return "/dev/null"
	}
	if strings.ContainsAny(path, "\r\n") {
		return fmt.Sprintf("%q", side+path)
	}
	return side + path
}

// modeLines say, as git does, what the lines of a diff cannot.
func modeLines(before, after item) string {
	mode := func(it item) string {
		switch {
		case it.Kind == kindLink:
			return "120000"
		case it.Exec:
			return "100755"
		}
		return "100644"
	}
	switch {
	case before.Kind == absent && after.Kind != absent:
		return "new file mode " + mode(after) + "\n"
	case after.Kind == absent:
		return "deleted file mode " + mode(before) + "\n"
	case mode(before) != mode(after):
		return "old mode " + mode(before) + "\nnew mode " + mode(after) + "\n"
	}
	return ""
}

package folders

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"belljar/app/client"
	"belljar/app/filenames"
)

const (
	folderGone    = "The folder is no longer on this computer. Put it back, or save the file elsewhere."
	keptFromGuest = "It is hidden from the sandbox, in whole or in part, and is never replaced."
	notHeld       = "The sandbox's version of it is not on this computer."
)

// entry is a change with what is needed to apply it.
type entry struct {
	client.Change
	Area string `json:"area"`
	Rel  string `json:"rel"`
	// Base is what the guest started from, After what it made, and Host what the
	// owner has been told that this would replace.
	Base   item   `json:"base,omitzero"`
	After  item   `json:"after,omitzero"`
	Host   item   `json:"host,omitzero"`
	Commit string `json:"commit,omitzero"`
}

func (e *entry) refuse(reason string) { e.Refused, e.Reason = true, reason }

func (e *entry) explain(reason string) { e.Reason = strings.TrimSpace(e.Reason + " " + reason) }

// judge marks the changes of one area by what the host has now. It needs mu.
type judge struct {
	h    *Holding
	area *area

	tried bool
	host  *hostFolder // nil if it is gone
	gitView
	guestIgnores
}

func (h *Holding) newJudge(a *area) *judge { return &judge{h: h, area: a} }

// open reports whether the area has a folder on the host.
func (j *judge) open() bool {
	if !j.tried && !j.area.isDownloads() {
		j.tried = true
		if host, err := j.h.openHost(j.area.Folder); err == nil {
			j.host = host
		}
	}
	return j.host != nil
}

func (j *judge) close() {
	if j.host != nil {
		j.host.close()
	}
}

func (j *judge) newEntry(p string, base, after item) entry {
	e := entry{Change: client.Change{Path: j.area.Name + "/" + p, Kind: client.ChangeModified, Size: after.Size}, Area: j.area.Name, Rel: p, Base: base, After: after}
	if after.Kind == absent {
		e.Kind = client.ChangeDeleted
	} else if base.Kind == absent {
		e.Kind = client.ChangeAdded
	}
	if e.RolledBack = j.area.Aside+j.area.at(p).Aside > 0; e.RolledBack {
		e.explain("A rollback took it out of the sandbox.")
	}
	return e
}

// judge returns the change from base to after, with its marks.
func (j *judge) judge(p string, base, after item) entry {
	e := j.newEntry(p, base, after)
	refusal := j.refusal(&e)
	if what := j.protected(&e); what != "" {
		e.Protected = true
		e.explain("It is " + what + ".")
	}
	if e.Ignored = j.ignoredAt(p) != "" || j.inNewIgnoredFolder(p); e.Ignored {
		e.explain("Git ignores it.")
	}
	if refusal != "" {
		e.refuse(refusal)
	} else if e.Conflict = !j.area.isDownloads() && !e.Host.sameContent(base); e.Conflict {
		e.explain("It has changed on this computer too.")
	}
	return e
}

// settled reports whether the host has made the same change by itself.
func (e *entry) settled() bool {
	return !e.Refused && e.Area != downloadsName && e.Host.same(e.After)
}

// refusal says why the change is never applied, and fills in e.Host.
func (j *judge) refusal(e *entry) string {
	switch {
	case e.After.Missing != "":
		return e.After.Missing
	case e.After.Kind != absent && !j.h.blobs.has(e.After):
		return notHeld
	case j.area.isDownloads():
		return ""
	case !j.open():
		return folderGone
	}
	at := j.host.locate(e.Rel)
	if j.hiddenOnHost(e.Rel, at) {
		return keptFromGuest
	}
	host, err := j.host.current(e.Rel, io.Discard)
	switch e.Host = host.reviewed(); {
	case err != nil:
		return "This computer's version cannot be read: " + cause(err) + "."
	case host.Secret:
		return keptFromGuest
	case e.After.Kind == absent:
		return ""
	case host.Kind == kindDir && j.area.at(e.Rel).Base.Kind != kindDir:
		return "On this computer a folder has that name."
	}
	return cmp.Or(j.newNameRefusal(e.Rel, at), j.linkRefusal(e))
}

func (j *judge) hiddenOnHost(p string, at spot) bool {
	hides := j.host.hider.Hides
	return at.own || at.twin != "" && hides(at.twin, true) || at.info != nil && hides(at.existing, at.info.IsDir() || at.existing != p)
}

// newNameRefusal judges the names that the host does not have yet. What stands
// in their way may be the guest's to delete, which the write will find out.
func (j *judge) newNameRefusal(p string, at spot) string {
	if at.existing == p {
		return ""
	}
	rest := p
	if at.existing != "" {
		rest = p[len(at.existing)+1:]
	}
	for name := range strings.SplitSeq(rest, "/") {
		if err := filenames.Check(name); err != nil {
			return err.Error()
		}
	}
	switch {
	case at.twin != "" && j.area.at(at.twin).Base.Kind == absent:
		return twinOf(at.twin)
	case at.info != nil && at.info.Mode().Type() != fs.ModeDir && j.area.at(at.existing).Base.reviewed().Kind == absent:
		return notAFolder(at.existing)
	}
	return ""
}

func twinOf(p string) string { return fmt.Sprintf("Windows and macOS take its name for %.200s.", p) }

func notAFolder(p string) string { return fmt.Sprintf("On this computer, %.200s is not a folder.", p) }

func (j *judge) linkTarget(e *entry) (string, error) {
	var target strings.Builder
	if err := j.h.blobs.copyTo(&target, e.After); err != nil {
		return "", err
	}
	return j.host.checkLink(e.Rel, target.String())
}

func (j *judge) linkRefusal(e *entry) string {
	if e.After.Kind != kindLink {
		return ""
	}
	target, err := j.linkTarget(e)
	if err != nil {
		return err.Error()
	}
	if at := j.host.locate(target); target != "." && (j.host.hider.Hides(target, true) || at.own) {
		return "It is a link to something that is hidden from the sandbox."
	}
	return ""
}

// protected says what the change is, if it can run by itself.
func (j *judge) protected(e *entry) string {
	switch what := j.protectedName(e.Rel); {
	case what != "":
		return what
	case e.After.Kind == kindLink:
		return "a link"
	case e.After.Exec || e.After.Program || e.After.Kind != absent && e.Host.Exec:
		return "a program"
	case j.open() && j.host.hider.Hides(e.Rel, false):
		return "of a kind that holds secrets"
	}
	return ""
}

func (j *judge) protectedName(p string) string {
	if what := filenames.Protected(p); what != "" || !j.open() {
		return what
	}
	// The shared folder may itself be, or be in, one whose files run.
	if what := filenames.ProtectedFolder(filepath.ToSlash(strings.TrimPrefix(j.host.path, filepath.VolumeName(j.host.path)))); what != "" {
		return what
	}
	if j.inRepository(p) {
		return "part of a git repository's own folder"
	}
	return j.aliasOf(p)
}

// guestRefusals adds what can be told only from all that the guest has.
func (j *judge) guestRefusals(entries []entry) {
	if len(entries) == 0 || !j.open() {
		return
	}
	spellings := map[string][]string{}
	for p, f := range j.area.Entries {
		if f.guest().Kind != absent {
			key := filenames.Key(p)
			spellings[key] = append(spellings[key], p)
		}
	}
	for i := range entries {
		if e := &entries[i]; !e.Refused && e.After.Kind != absent {
			if reason := cmp.Or(j.twinInGuest(e.Rel, spellings), j.looseLink(e)); reason != "" {
				e.refuse(reason)
			}
		}
	}
}

func (j *judge) twinInGuest(p string, spellings map[string][]string) string {
	existing := j.host.locate(p).existing
	for prefix := range prefixes(p) {
		twin := ""
		for _, other := range spellings[filenames.Key(prefix)] {
			// A name that is refused anyway takes no other with it.
			if other != prefix && parent(other) == parent(prefix) && filenames.Check(path.Base(other)) == nil && other > twin {
				twin = other
			}
		}
		if twin != "" && len(prefix) > len(existing) {
			return twinOf(twin)
		}
	}
	return ""
}

// looseLink refuses a link that leads through another, or to nothing: where it
// ends would depend on what is applied later.
func (j *judge) looseLink(e *entry) string {
	if e.After.Kind != kindLink {
		return ""
	}
	target, _ := j.linkTarget(e)
	if target == "." || j.area.at(target).guest().Kind != absent {
		return ""
	}
	return "It is a link to nothing, or through another link."
}

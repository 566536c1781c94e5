package folders

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

const changedSinceReview = "It has changed on this computer since the review. Look at it again; picking it once more overwrites it."

// outcome collects what became of each path.
type outcome struct{ client.ApplyResult }

func newOutcome() *outcome {
	return &outcome{client.ApplyResult{Applied: []string{}, Skipped: []string{}, Reasons: map[string]string{}}}
}

func (o *outcome) skip(path, reason string) {
	o.Skipped, o.Reasons[path] = append(o.Skipped, path), reason
}

func (o *outcome) result() client.ApplyResult {
	slices.Sort(o.Applied)
	slices.Sort(o.Skipped)
	return o.ApplyResult
}

// Apply writes changes of a revision to the host. If a write fails, none stays.
func (h *Holding) Apply(ctx context.Context, req client.ApplyRequest) (client.ApplyResult, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	rev, err := h.revision(req.Revision)
	if err != nil {
		return client.ApplyResult{}, err
	}
	picked, err := rev.pick(req.Paths, func(e *entry) bool { return e.Area != downloadsName })
	if err != nil {
		return client.ApplyResult{}, err
	}
	p := &planner{h: h, outcome: newOutcome(), named: req.Paths != nil}
	steps, err := p.plan(ctx, picked)
	if err == nil && p.told {
		err = store(h.revisionPath(rev.id), rev)
	}
	if err == nil {
		err = h.commit(steps, p.outcome)
	}
	return p.result(), err
}

// planner turns picked changes into steps, and keeps what they will replace.
type planner struct {
	h *Holding
	*outcome
	named bool
	// told says that the revision has learnt of a conflict which the answer reports.
	told bool
}

func (p *planner) plan(ctx context.Context, picked []*entry) (steps []step, err error) {
	for _, a := range p.h.Areas {
		judge := p.h.newJudge(a)
		defer judge.close()
		var own []step
		for _, e := range picked {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			if e.Area != a.Name {
				continue
			}
			if s, err := p.step(judge, e); err != nil {
				return nil, err
			} else if s != nil {
				own = append(own, *s)
			}
		}
		steps = append(steps, withFolders(judge, own)...)
	}
	var kept []item
	for _, s := range steps {
		if s.From.reviewed().Kind != absent {
			kept = append(kept, s.From)
		}
	}
	if err := p.h.blobs.flush(kept); err != nil {
		return nil, home.WriteFailure(err)
	}
	return steps, nil
}

// step returns nil for a change that is skipped, or needs no write.
func (p *planner) step(j *judge, e *entry) (*step, error) {
	switch {
	case e.Area == downloadsName:
		p.skip(e.Path, "It is a download: save it instead.")
		return nil, nil
	case e.Refused || !p.named && !e.Selected():
		p.skip(e.Path, e.Reason)
		return nil, nil
	case e.Branch != "":
		return p.branchStep(j, e), nil
	}
	now := j.judge(e.Rel, e.Base, e.After)
	switch {
	case now.settled():
		j.area.rebase(e.Rel, now.Host)
		p.Applied = append(p.Applied, e.Path)
	case now.Refused || !p.named && now.Protected:
		p.skip(e.Path, now.Reason)
	case !now.Host.sameContent(e.Host):
		e.Host, e.Conflict, e.Reason, p.told = now.Host, true, cmp.Or(now.Reason, changedSinceReview), true
		p.skip(e.Path, changedSinceReview)
	default:
		s := &step{Area: e.Area, Path: e.Rel, From: now.Host, To: e.After, Base: j.area.at(e.Rel).Base, Listed: true}
		s.To.Mode = modeAfter(now.Host, e.Base, e.After)
		return s, p.h.backUp(j.host, s)
	}
	return nil, nil
}

func (p *planner) branchStep(j *judge, e *entry) *step {
	if !j.open() {
		p.skip(e.Path, folderGone)
		return nil
	}
	ref, err := p.h.importBranch(j.host, e)
	if err != nil {
		p.skip(e.Path, err.Error())
		return nil
	}
	return &step{Area: e.Area, Path: e.Rel, To: ref, Commit: e.Commit, Listed: true}
}

// modeAfter keeps the host's permissions, but for a change of whether it can run.
// 0 is the default for a new file.
func modeAfter(host, base, after item) fs.FileMode {
	switch {
	case host.Kind != kindFile || after.Exec == base.Exec:
		return host.Mode
	case after.Exec:
		return host.Mode | 0o100 | host.Mode&0o044>>2
	}
	return host.Mode &^ 0o111
}

// backUp holds what a step replaces. Should that have changed again, the step
// will find that it does not match.
func (h *Holding) backUp(host *hostFolder, s *step) error {
	if s.From.Kind == absent || h.blobs.has(s.From) {
		return nil
	}
	out, in := io.Pipe()
	defer out.Close()
	go func() {
		_, err := host.current(s.Path, in)
		in.CloseWithError(err)
	}()
	kept, err := h.blobs.put(s.From.Kind, out)
	if err == nil && kept.Hash != s.From.Hash {
		err = errors.New("it is being written to")
	}
	if err != nil {
		return fault.New(fault.Conflict, "Nothing was applied, as %s/%s cannot be kept for undo: %s.", s.Area, s.Path, cause(err)).WithCause(err)
	}
	return nil
}

// withFolders orders the steps, and adds the folders that they empty or need.
func withFolders(j *judge, steps []step) []step {
	var removals, writes []step
	emptied, needed := map[string]step{}, map[string]step{}
	for _, s := range steps {
		if s.To.Kind == absent {
			removals = append(removals, s)
		} else {
			writes = append(writes, s)
		}
		for dir := range prefixes(s.Path) {
			at, f := j.host.locate(dir), j.area.at(dir)
			switch there := at.existing == dir && at.info.IsDir(); {
			case there && f.Base.Kind == kindDir && (dir == s.Path || s.To.Kind == absent && f.guest().Kind != kindDir):
				emptied[dir] = step{Area: s.Area, Path: dir, From: item{Kind: kindDir, Mode: at.info.Mode().Perm()}, Base: f.Base}
			case !there && dir != s.Path && s.To.Kind != absent:
				needed[dir] = step{Area: s.Area, Path: dir, To: item{Kind: kindDir}}
			}
		}
	}
	byPath := func(a, b step) int { return strings.Compare(a.Path, b.Path) }
	deepestFirst := slices.SortedFunc(maps.Values(emptied), func(a, b step) int { return byPath(b, a) })
	return slices.Concat(removals, deepestFirst, slices.SortedFunc(maps.Values(needed), byPath), writes)
}

// commit takes the steps. They are on record first, so that a crash can be taken back.
func (h *Holding) commit(steps []step, o *outcome) error {
	if len(steps) == 0 {
		return h.save()
	}
	record := &apply{Apply: client.Apply{ID: strings.ToLower(rand.Text()[:12]), Time: time.Now().UTC()}}
	h.Applies = append(h.Applies, record)
	var taken []step
	err := h.writeSteps(record.ID, steps)
	if err == nil {
		err = h.save()
	}
	if err == nil {
		taken, err = h.take(record.ID, steps, o)
	}
	if err == nil {
		err = h.writeSteps(record.ID, taken)
	}
	if err == nil {
		err = h.finish(record, taken)
	}
	if err != nil {
		return h.abandon(record, taken, err)
	}
	if len(taken) == 0 {
		return h.forget(record)
	}
	o.ID = record.ID
	h.noteSteps("Applied", taken)
	return nil
}

func (h *Holding) finish(record *apply, taken []step) error {
	for _, s := range taken {
		if h.area(s.Area).took(s, s.To, true); s.Listed {
			record.Files++
		}
	}
	record.Finished = true
	return h.save()
}

// abandon takes back what a failed apply wrote.
func (h *Holding) abandon(record *apply, taken []step, failure error) error {
	record.Finished = false
	words := "Nothing was applied. "
	if _, err := h.takeBack(record, taken); err != nil {
		h.Log.Error("cannot take back a failed apply", "error", err)
		words = fmt.Sprintf("Only some changes were applied; `belljar review undo --id %s` takes them back. ", record.ID)
	}
	f := *fault.From(failure)
	f.Detail = words + f.Detail
	return &f
}

func (h *Holding) noteSteps(verb string, steps []step) {
	const named = 20
	event := client.TimelineEvent{Kind: client.KindFile, Actor: actorOwner}
	steps = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return !s.Listed })
	for _, s := range steps[:min(len(steps), named)] {
		event.Path, event.Bytes = s.label(), s.To.Size
		event.Summary = verb + " the change to " + event.Path
		h.note(event)
	}
	if len(steps) > named {
		h.note(client.TimelineEvent{Kind: client.KindFile, Actor: actorOwner, Summary: verb + " " + count(len(steps)-named, "more change")})
	}
}

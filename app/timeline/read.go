package timeline

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

// DefaultLimit is the size of a page whose query has no Limit.
const DefaultLimit = 200

// Page answers a query. It holds all that was added before the call.
func (t *Timeline) Page(ctx context.Context, q client.TimelineQuery) (client.TimelinePage, error) {
	patience := time.After(q.Wait)
	for {
		_, changed := t.Watch()
		page, err := t.page(q)
		if err != nil || len(page.Events) > 0 || q.Wait <= 0 || changed == nil {
			return page, err
		}
		select {
		case <-changed:
		case <-patience:
			return page, nil
		case <-ctx.Done():
			return page, context.Cause(ctx)
		}
	}
}

func (t *Timeline) page(q client.TimelineQuery) (client.TimelinePage, error) {
	t.disk.Lock()
	defer t.disk.Unlock()
	raws, err := t.lines(q)
	page := client.TimelinePage{Events: []client.TimelineEvent{}, LastSeq: t.head.LastSeq, Warnings: t.warnings()}
	limit := cmp.Or(q.Limit, DefaultLimit)
	if q.Newest {
		slices.Reverse(raws)
	}
	for _, raw := range raws {
		l, ok := parse(raw)
		if page.More = ok && len(page.Events) == limit; page.More {
			break
		} else if ok {
			page.Events = append(page.Events, l.TimelineEvent)
		}
	}
	if q.Newest {
		slices.Reverse(page.Events)
	}
	return page, err
}

// lines returns the stored lines that a query's range and kinds take in, in
// order. It needs disk.
func (t *Timeline) lines(q client.TimelineQuery) ([][]byte, error) {
	if t.flush(); t.unusable != nil {
		return nil, t.unusable
	}
	wants := func(kind string) bool { return len(q.Kinds) == 0 || slices.Contains(q.Kinds, kind) }
	var raws [][]byte
	for name, c := range t.head.Chains {
		entries, markers := wants(kindOf(name)), wants(client.KindTrimmed)
		if c.LastSeq <= q.After || !entries && (!markers || len(c.Markers) == 0) {
			continue
		}
		data, err := t.readChain(name)
		if err != nil {
			return nil, err
		}
		for raw := range bytes.Lines(data) {
			if seq := seqOf(raw); seq > q.After && (q.Before == 0 || seq < q.Before) && (entries == markers || isMarker(raw) == markers) {
				raws = append(raws, raw)
			}
		}
	}
	slices.SortFunc(raws, func(a, b []byte) int { return cmp.Compare(seqOf(a), seqOf(b)) })
	return raws, nil
}

// warnings needs disk.
func (t *Timeline) warnings() []string {
	if t.failure == nil {
		return []string{}
	}
	f := fault.From(home.WriteFailure(t.failure))
	return []string{"The newest entries wait in memory. " + f.Detail + " " + f.Hint}
}

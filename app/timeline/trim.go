package timeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/settings"
)

// ageSlack keeps a busy chain from being rewritten for each entry that comes of age.
const ageSlack = time.Hour

func ageLimit(chain string) settings.Limit {
	if slices.Contains([]string{client.KindAlert, client.KindApproval, client.KindTakeover}, kindOf(chain)) {
		return settings.TimelineAlertDays
	}
	return settings.TimelineDays
}

// trim brings every chain, and the thumbnails, within their caps. It needs disk.
func (t *Timeline) trim() error {
	config := t.Config()
	limit := int64(settings.TimelineKB.In(config)) << 10
	var errs []error
	var actionsWent bool
	for name, c := range t.head.Chains {
		tooOld := time.Now().AddDate(0, 0, -ageLimit(name).In(config))
		if !c.Oldest.IsZero() && (c.Bytes > limit || c.Oldest.Before(tooOld.Add(-ageSlack))) {
			errs, actionsWent = append(errs, t.trimChain(name, limit, tooOld)), actionsWent || name == client.KindAction
		}
	}
	if limit := int64(settings.ThumbnailsKB.In(config)) << 10; actionsWent || t.thumbnailBytes > limit {
		errs = append(errs, t.trimThumbnails(limit))
	}
	return errors.Join(errs...)
}

func (t *Timeline) trimChain(name string, limit int64, tooOld time.Time) error {
	data, err := t.readChain(name)
	if err != nil {
		return err
	}
	c := t.head.Chains[name]
	t.head.Damage = remark(t.head.Damage, checkChain(name, data, c).problems...)
	raws := slices.Collect(bytes.Lines(data))
	room, first := int64(len(data)), int64(0)
	if room > limit {
		// Of alerts the first stay as well as the last, so that no flood can remove what it follows.
		if room = limit * 3 / 4; kindOf(name) == client.KindAlert {
			first = room / 2
		}
	}
	kept, markers, oldest := rewrite(name, raws, choose(raws, room, first, tooOld))

	// Whenever a crash comes, the head vouches for the markers that are on disk.
	c.Markers = append(c.Markers, markers...)
	if err := t.saveHead(); err != nil {
		return err
	}
	if err := home.WriteFile(t.chainPath(name), kept); err != nil {
		c.Markers = c.Markers[:len(c.Markers)-len(markers)]
		return err
	}
	c.Markers, c.Bytes, c.Oldest = markers, int64(len(kept)), oldest
	return t.saveHead()
}

// choose picks the entries that stay: of those young enough, the oldest up to
// first bytes, and the newest in the rest of the room.
func choose(raws [][]byte, room, first int64, tooOld time.Time) []bool {
	keep := make([]bool, len(raws))
	var young []int
	for i, raw := range raws {
		if l, ok := parse(raw); ok && !isMarker(raw) && !l.Time.Before(tooOld) {
			young = append(young, i)
		}
	}
	for len(young) > 0 && int64(len(raws[young[0]])) <= first {
		size := int64(len(raws[young[0]]))
		keep[young[0]], young, first, room = true, young[1:], first-size, room-size
	}
	for _, i := range slices.Backward(young) {
		if room -= int64(len(raws[i])); room < 0 {
			break
		}
		keep[i] = true
	}
	return keep
}

// rewrite puts one marker in the place of each run of lines that are not kept.
func rewrite(name string, raws [][]byte, keep []bool) (data []byte, markers []string, oldest time.Time) {
	var marker line
	endRun := func() {
		if marker.Count == 0 {
			return
		}
		marker.Kind, marker.Actor = client.KindTrimmed, client.ActorBelljar
		marker.Summary = fmt.Sprintf("Trimmed %d of the %s entries", marker.Count, name)
		marker.Reason = fmt.Sprintf("They were over %s or %s.", settings.TimelineKB.Key, ageLimit(name).Key)
		raw := marker.encode()
		data, markers, marker = append(data, raw...), append(markers, digest(raw)), line{}
	}
	for i, raw := range raws {
		switch l, ok := parse(raw); {
		case keep[i]:
			endRun()
			if data = append(data, raw...); oldest.IsZero() || l.Time.Before(oldest) {
				oldest = l.Time
			}
		case ok:
			if marker.Count == 0 {
				marker.Prev = l.Prev
			}
			if !isMarker(raw) {
				l.Count = 0
			}
			marker.Seq, marker.Time, marker.Hash, marker.Count = l.Seq, l.Time, l.Hash, marker.Count+cmp.Or(l.Count, 1)
		}
	}
	endRun()
	return data, markers, oldest
}

// Expired reports whether trimming has left no entry.
func (t *Timeline) Expired() bool {
	t.disk.Lock()
	defer t.disk.Unlock()
	t.flush()
	for _, c := range t.head.Chains {
		if !c.Oldest.IsZero() {
			return false
		}
	}
	return t.unusable == nil
}

// Alerted reports whether an alert is kept.
func (t *Timeline) Alerted() bool {
	t.disk.Lock()
	defer t.disk.Unlock()
	for name, c := range t.head.Chains {
		if kindOf(name) == client.KindAlert && !c.Oldest.IsZero() {
			return true
		}
	}
	return false
}

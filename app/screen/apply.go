package screen

import (
	"encoding/binary"
	"image"
	"image/draw"
	"math/bits"
	"time"
)

// apply puts an update on the mirror. The caller holds mu.
func (m *Mirror) apply(u *update) {
	if u.bounds != m.pixels.Rect {
		m.resize(u.bounds)
	}
	// Apps often repaint what is already there, so only real changes count.
	var all image.Rectangle
	for _, p := range u.patches {
		if changed := blit(m.pixels, p.rect, u.data[p.at:]); !changed.Empty() {
			m.touch(changed)
			all = all.Union(changed)
		}
	}
	if !all.Empty() && !m.blinks(all) {
		m.busyAt = time.Now()
	}
	if u.workMS != nil {
		m.noteWork(*u.workMS)
	}
	m.pointer = u.pointer
	if u.cursor != nil {
		m.cursor = u.cursor
	}
}

// noteWork takes apps that keep half a processor busy to have more to draw. An
// emulated one can work for seconds on an input before a pixel changes.
func (m *Mirror) noteWork(totalMS uint16) {
	const shortestSample = 50 * time.Millisecond
	now := time.Now()
	passed := now.Sub(m.workAt)
	if passed < shortestSample {
		return
	}
	if time.Duration(totalMS-m.workMS)*time.Millisecond > passed/2 {
		m.busyAt = now
	}
	m.workMS, m.workAt = totalMS, now
}

func (m *Mirror) resize(bounds image.Rectangle) {
	m.pixels = image.NewRGBA(bounds)
	draw.Draw(m.pixels, bounds, image.Black, image.Point{}, draw.Src)
	m.png = bandedPNG{}
	for w := range m.watchers {
		w.rects = nil
	}
	m.touch(bounds)
}

// touch records that a part of the screen has changed.
func (m *Mirror) touch(r image.Rectangle) {
	m.version++
	m.png.invalidate(r)
	for w := range m.watchers {
		w.add(r)
	}
}

// blinks reports whether a change is a caret's: a bar or a block, in the same
// place as the last one. Text that appears letter by letter keeps moving on.
func (m *Mirror) blinks(changed image.Rectangle) bool {
	bar := changed.Dx() <= 4 && changed.Dy() <= 96
	block := changed.Dx() <= 16 && changed.Dy() <= 32 && changed.Dx() < changed.Dy()
	underline := changed.Dx() <= 16 && changed.Dy() <= 4
	if !bar && !block && !underline {
		return false
	}
	again := changed == m.caret
	m.caret = changed
	return again || bar
}

// blit copies B, G, R rows into r, and returns the bounds of what it changed.
func blit(dst *image.RGBA, r image.Rectangle, bgrx []byte) (changed image.Rectangle) {
	width := 4 * r.Dx()
	for y := r.Min.Y; y < r.Max.Y; y++ {
		from, to := bgrx[:width], dst.Pix[dst.PixOffset(r.Min.X, y):][:width]
		bgrx = bgrx[width:]
		first, last := -1, 0
		for i := 0; i+4 <= len(from); i += 4 {
			rgba := bits.ReverseBytes32(binary.LittleEndian.Uint32(from[i:]))>>8 | 0xff<<24
			if rgba != binary.LittleEndian.Uint32(to[i:]) {
				binary.LittleEndian.PutUint32(to[i:], rgba)
				if last = i; first < 0 {
					first = i
				}
			}
		}
		if first >= 0 {
			changed = changed.Union(image.Rect(r.Min.X+first/4, y, r.Min.X+last/4+1, y+1))
		}
	}
	return changed
}

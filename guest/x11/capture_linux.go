package x11

import (
	"errors"
	"image"
	"sync/atomic"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/damage"
	"github.com/jezek/xgb/shm"
	"github.com/jezek/xgb/xfixes"
	"github.com/jezek/xgb/xproto"
	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// maxRects is the number of damaged parts above which one request for their
// bounds is cheaper than one for each.
const maxRects = 12

// Capture follows what is drawn on the display. It is an agent.Screen.
type Capture struct {
	d       *Display
	damage  damage.Damage
	region  xfixes.Region
	segment shm.Seg
	shared  []byte

	// size is the screen's as of resizes, and zero before the first capture.
	size    image.Point
	resizes int64

	cursorStale atomic.Bool
	changed     chan struct{}
	stop        func()
}

// pointerMoved is published when the agent moves the pointer, of which X tells nobody.
type pointerMoved struct{ xgb.Event }

// Capture starts to follow the display.
func (d *Display) Capture() (*Capture, error) {
	c := &Capture{d: d, changed: make(chan struct{}, 1)}
	var errs [3]error
	c.damage, errs[0] = damage.NewDamageId(d.conn)
	c.region, errs[1] = xfixes.NewRegionId(d.conn)
	c.segment, errs[2] = shm.NewSegId(d.conn)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	c.cursorStale.Store(true)
	c.stop = d.listen(c.notice)
	xfixes.CreateRegion(d.conn, c.region, nil)
	damage.Create(d.conn, c.damage, xproto.Drawable(d.root), damage.ReportLevelNonEmpty)
	return c, nil
}

// share measures the screen, and makes the memory that the server, which runs as the user, copies pixels into.
func (c *Capture) share() error {
	c.unshare()
	screen, _ := xproto.GetGeometry(c.d.conn, xproto.Drawable(c.d.root)).Reply()
	if screen == nil {
		return errLost
	}
	c.size = image.Pt(int(screen.Width), int(screen.Height))
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4*c.size.X*c.size.Y, unix.IPC_CREAT|0o600)
	if err != nil {
		return err
	}
	defer func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) }()
	owner := unix.SysvShmDesc{Perm: unix.SysvIpcPerm{Uid: uint32(account.UID), Gid: uint32(account.GID), Mode: 0o600}}
	if _, err := unix.SysvShmCtl(id, unix.IPC_SET, &owner); err != nil {
		return err
	}
	if c.shared, err = unix.SysvShmAttach(id, 0, unix.SHM_RDONLY); err != nil {
		return err
	}
	return shm.AttachChecked(c.d.conn, c.segment, uint32(id), false).Check()
}

func (c *Capture) unshare() {
	if c.shared != nil {
		shm.Detach(c.d.conn, c.segment)
		_ = unix.SysvShmDetach(c.shared)
		c.shared = nil
	}
}

func (c *Capture) notice(event xgb.Event) {
	switch event.(type) {
	case xfixes.CursorNotifyEvent:
		c.cursorStale.Store(true)
	case damage.NotifyEvent, pointerMoved:
	default:
		return
	}
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// Changed receives when there may be something new.
func (c *Capture) Changed() <-chan struct{} { return c.changed }

// Work is how long the desktop's apps have run.
func (*Capture) Work() time.Duration { return process.Desktop.CPUTime() }

// Lost closes when the display goes away.
func (c *Capture) Lost() <-chan struct{} { return c.d.lost }

// Close lets go of what the capture holds in the server.
func (c *Capture) Close() {
	c.stop()
	damage.Destroy(c.d.conn, c.damage)
	xfixes.DestroyRegion(c.d.conn, c.region)
	c.unshare()
}

// Capture appends frames for all that has changed, and returns the pointer's position.
func (c *Capture) Capture(dst []byte) ([]byte, image.Point, error) {
	select {
	case <-c.changed: // What it announced is about to be sent.
	default:
	}
	c.d.sizing.RLock()
	defer c.d.sizing.RUnlock()
	conn := c.d.conn
	damage.Subtract(conn, c.damage, 0, c.region)
	regionCookie, pointerCookie := xfixes.FetchRegion(conn, c.region), xproto.QueryPointer(conn, c.d.root)
	region, _ := regionCookie.Reply()
	pointer, _ := pointerCookie.Reply()
	if region == nil || pointer == nil {
		return nil, image.Point{}, errLost
	}
	rects := region.Rectangles
	if len(rects) > maxRects {
		rects = []xproto.Rectangle{region.Extents}
	}
	if resizes := c.d.resizes.Load(); resizes != c.resizes || c.shared == nil {
		if err := c.share(); err != nil {
			return nil, image.Point{}, err
		}
		c.resizes = resizes
		rects = []xproto.Rectangle{{Width: uint16(c.size.X), Height: uint16(c.size.Y)}}
		dst = wire.AppendScreenFrame(dst, wire.FrameScreenSize, wire.Box{Width: c.size.X, Height: c.size.Y}, nil)
	}
	dst, err := c.appendPixels(dst, rects)
	if c.cursorStale.Swap(false) {
		dst = c.appendCursor(dst)
	}
	return dst, image.Pt(int(pointer.RootX), int(pointer.RootY)), err
}

// appendPixels asks for all the parts before it waits for any. They do not
// overlap, so they fit the shared memory together.
func (c *Capture) appendPixels(dst []byte, rects []xproto.Rectangle) ([]byte, error) {
	type part struct {
		box    wire.Box
		pixels []byte
		cookie shm.GetImageCookie
	}
	var parts []part
	offset := 0
	for _, r := range rects {
		box := wire.Box{X: int(r.X), Y: int(r.Y), Width: int(r.Width), Height: int(r.Height)}
		box = wire.BoxOf(box.Rect().Intersect(image.Rectangle{Max: c.size}))
		size := 4 * box.Width * box.Height
		if size == 0 {
			continue
		}
		cookie := shm.GetImage(c.d.conn, xproto.Drawable(c.d.root), int16(box.X), int16(box.Y), uint16(box.Width), uint16(box.Height),
			^uint32(0), xproto.ImageFormatZPixmap, c.segment, uint32(offset))
		parts = append(parts, part{box, c.shared[offset:][:size], cookie})
		offset += size
	}
	for _, p := range parts {
		if reply, _ := p.cookie.Reply(); reply == nil {
			return nil, errLost
		}
		dst = wire.AppendScreenFrame(dst, wire.FramePixels, p.box, p.pixels)
	}
	return dst, nil
}

// appendCursor leaves the pointer's picture as it was if the new one cannot be had.
func (c *Capture) appendCursor(dst []byte) []byte {
	cursor, _ := xfixes.GetCursorImage(c.d.conn).Reply()
	if cursor == nil || max(cursor.Width, cursor.Height) > wire.MaxCursorSide {
		return dst
	}
	pixels := make([]byte, 4*len(cursor.CursorImage))
	for i, argb := range cursor.CursorImage {
		xgb.Put32(pixels[4*i:], argb)
	}
	box := wire.Box{X: int(cursor.Xhot), Y: int(cursor.Yhot), Width: int(cursor.Width), Height: int(cursor.Height)}
	return wire.AppendScreenFrame(dst, wire.FrameCursor, box, pixels)
}

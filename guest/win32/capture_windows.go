package win32

import (
	"image"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/polled"
	"belljar/guest/wire"
)

var (
	getDC              = user32.NewProc("GetDC")
	releaseDC          = user32.NewProc("ReleaseDC")
	getCursorInfo      = user32.NewProc("GetCursorInfo")
	loadCursor         = user32.NewProc("LoadCursorW")
	getIconInfo        = user32.NewProc("GetIconInfo")
	drawIconEx         = user32.NewProc("DrawIconEx")
	createCompatibleDC = gdi32.NewProc("CreateCompatibleDC")
	createDIBSection   = gdi32.NewProc("CreateDIBSection")
	selectObject       = gdi32.NewProc("SelectObject")
	getObject          = gdi32.NewProc("GetObjectW")
	bitBlt             = gdi32.NewProc("BitBlt")
	gdiFlush           = gdi32.NewProc("GdiFlush")
	deleteObject       = gdi32.NewProc("DeleteObject")
	deleteDC           = gdi32.NewProc("DeleteDC")
)

// surface is a bitmap whose pixels can be read: B, G, R and an unused byte, from the top down.
type surface struct {
	handle        uintptr
	width, height int
	pixels        []byte
}

func newSurface(width, height int) (surface, error) {
	header := struct { // BITMAPINFOHEADER
		size          uint32
		width, height int32
		planes, bits  uint16
		_             [6]uint32
	}{size: 40, width: int32(width), height: -int32(height), planes: 1, bits: 32}
	var bits *byte
	handle := call(createDIBSection, 0, uintptr(unsafe.Pointer(&header)), 0, uintptr(unsafe.Pointer(&bits)), 0, 0)
	if handle == 0 {
		return surface{}, wire.Errorf(wire.Exhausted, "The sandbox has no memory for a picture of %d by %d.", width, height)
	}
	return surface{handle, width, height, unsafe.Slice(bits, 4*width*height)}, nil
}

func (s *surface) free() {
	if s.handle != 0 {
		call(deleteObject, s.handle)
	}
	*s = surface{}
}

// draw runs paint on one thread, to which device contexts and their batches belong.
func (s *surface) draw(paint func(dc uintptr) bool) bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dc := call(createCompatibleDC, 0)
	if dc == 0 {
		return false
	}
	defer call(deleteDC, dc)
	defer call(selectObject, dc, call(selectObject, dc, s.handle))
	defer call(gdiFlush)
	return paint(dc)
}

type camera struct {
	*Display
	screen surface
	// cursor is the picture of the handle shape.
	shape  uintptr
	cursor *polled.Cursor
}

// Capture starts to follow the screen.
func (d *Display) Capture() (*polled.Screen, error) {
	c := &camera{Display: d, cursor: noCursor}
	if _, err := c.Shoot(); err != nil {
		c.Close()
		return nil, err
	}
	return polled.New(c), nil
}

func (c *camera) Close() { c.screen.free() }

func (c *camera) Shoot() (picture polled.Picture, err error) {
	if err := c.Check(); err != nil {
		return picture, err
	}
	width, height := screenSize()
	width, height = min(width, wire.MaxScreenSide), min(height, wire.MaxScreenSide)
	if width != c.screen.width || height != c.screen.height {
		c.screen.free()
		if c.screen, err = newSurface(width, height); err != nil {
			return picture, err
		}
	}
	if !c.screen.draw(func(dc uintptr) bool {
		const copyWithLayeredWindows = 0x40CC0020 // SRCCOPY | CAPTUREBLT
		screen := call(getDC, 0)
		defer call(releaseDC, 0, screen)
		return yes(call(bitBlt, dc, 0, 0, uintptr(width), uintptr(height), screen, 0, 0, copyWithLayeredWindows))
	}) {
		return picture, errNoDesktop
	}
	info := struct { // CURSORINFO
		size, flags uint32
		shape       uintptr
		at          point
	}{size: 24}
	call(getCursorInfo, uintptr(unsafe.Pointer(&info)))
	// A machine with no mouse hides its pointer, so the flags are passed over.
	if info.shape != c.shape {
		c.shape, c.cursor = info.shape, drawCursor(info.shape)
	}
	pointer := image.Pt(max(int(info.at.x), 0), max(int(info.at.y), 0))
	return polled.Picture{Width: width, Height: height, Pixels: c.screen.pixels, Pointer: pointer, Cursor: c.cursor}, nil
}

var noCursor = &polled.Cursor{Box: wire.Box{Width: 1, Height: 1}, Pixels: make([]byte, 4)}

// drawCursor draws a pointer on black and on white. That gives its alpha in
// whichever way it is stored.
func drawCursor(shape uintptr) *polled.Cursor {
	box := measureCursor(shape)
	if box.Width == 0 && shape != 0 { // Its app has let go of it, or does not share it.
		const arrow = 32512
		shape = call(loadCursor, 0, arrow)
		box = measureCursor(shape)
	}
	if box.Width <= 0 || max(box.Width, box.Height) > wire.MaxCursorSide {
		return noCursor
	}
	both, err := newSurface(box.Width, 2*box.Height)
	if err != nil {
		return noCursor
	}
	defer both.free()
	onBlack, onWhite := both.pixels[:len(both.pixels)/2], both.pixels[len(both.pixels)/2:]
	for i := range onWhite {
		onBlack[i], onWhite[i] = 0, 0xff
	}
	both.draw(func(dc uintptr) bool {
		const maskAndImage = 0x3
		for _, top := range []int{0, box.Height} {
			call(drawIconEx, dc, 0, uintptr(top), shape, uintptr(box.Width), uintptr(box.Height), 0, 0, maskAndImage)
		}
		return true
	})
	pixels := make([]byte, len(onBlack))
	for i := 0; i < len(pixels); i += 4 {
		if pixels[i+3] = 0xff; onWhite[i+1] >= onBlack[i+1] { // One that inverts the screen stays black.
			copy(pixels[i:i+3], onBlack[i:])
			pixels[i+3] -= onWhite[i+1] - onBlack[i+1]
		}
	}
	return &polled.Cursor{Box: box, Pixels: pixels}
}

// measureCursor returns the hot spot and the size, or nothing.
func measureCursor(shape uintptr) wire.Box {
	var icon struct { // ICONINFO
		_           int32
		hotX, hotY  uint32
		mask, color windows.Handle
	}
	if shape == 0 || !yes(call(getIconInfo, shape, uintptr(unsafe.Pointer(&icon)))) {
		return wire.Box{}
	}
	defer call(deleteObject, uintptr(icon.mask))
	var mask struct { // BITMAP
		_, width, height int32
		_                [2]uint32
		_                uintptr
	}
	call(getObject, uintptr(icon.mask), unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	if icon.color == 0 { // Its mask holds two pictures.
		mask.height /= 2
	} else {
		call(deleteObject, uintptr(icon.color))
	}
	return wire.Box{X: int(icon.hotX), Y: int(icon.hotY), Width: int(mask.width), Height: int(mask.height)}
}

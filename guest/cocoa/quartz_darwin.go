package cocoa

import (
	"errors"
	"runtime"

	"belljar/guest/macos"
)

type rect struct{ X, Y, Width, Height float64 }

var cg struct {
	CGPreflightScreenCaptureAccess, CGRequestScreenCaptureAccess func() bool
	CGPreflightPostEventAccess, CGRequestPostEventAccess         func() bool

	CGMainDisplayID                                         func() uint32
	CGDisplayBounds                                         func(uint32) rect
	CGDisplayCopyDisplayMode                                func(uint32) ref
	CGDisplayModeGetPixelWidth, CGDisplayModeGetPixelHeight func(ref) int
	CGDisplayCreateImage                                    func(uint32) ref `c:"?"`
	CGColorSpaceCreateWithName                              func(ref) ref
	CGBitmapContextCreate                                   func(pixels *byte, width, height, bits, stride int, space ref, layout uint32) ref
	CGContextDrawImage                                      func(context ref, into rect, image ref)

	CGEventCreate                   func(source ref) ref
	CGEventGetLocation              func(ref) macos.Point
	CGEventCreateMouseEvent         func(source ref, kind uint32, at macos.Point, button uint32) ref
	CGEventCreateScrollWheelEvent2  func(source ref, unit, wheels uint32, first, second, third int32) ref
	CGEventCreateKeyboardEvent      func(source ref, code uint16, down bool) ref
	CGEventKeyboardSetUnicodeString func(event ref, length int, text []uint16)
	CGEventSetIntegerValueField     func(event ref, field uint32, value int64)
	CGEventSetFlags                 func(ref, uint64)
	CGEventPost                     func(tap uint32, event ref)

	CGWindowListCopyWindowInfo func(options, relativeTo uint32) ref
}

type quartz struct{}

// Open loads the frameworks that a desktop needs.
func Open() (macos.Quartz, error) {
	return quartz{}, errors.Join(
		loadBasics(), bind(framework("CoreGraphics"), &cg), bind(framework("ApplicationServices"), &ax), bind(framework("AppKit"), &struct{}{}))
}

func (quartz) Permissions() macos.Permissions {
	return macos.Permissions{Screen: cg.CGPreflightScreenCaptureAccess(), Input: cg.CGPreflightPostEventAccess() && ax.AXIsProcessTrusted()}
}

func (quartz) AskPermissions() {
	cg.CGRequestScreenCaptureAccess()
	cg.CGRequestPostEventAccess()
}

func (quartz) Screen() macos.Geometry {
	display := cg.CGMainDisplayID()
	mode := cg.CGDisplayCopyDisplayMode(display)
	if mode == 0 {
		return macos.Geometry{}
	}
	defer release(mode)
	bounds := cg.CGDisplayBounds(display)
	return macos.Geometry{
		Width: cg.CGDisplayModeGetPixelWidth(mode), Height: cg.CGDisplayModeGetPixelHeight(mode), Points: macos.Point{X: bounds.Width, Y: bounds.Height},
	}
}

// Capture has macOS convert the picture, whatever its own format, padding and colours.
func (quartz) Capture(pixels []byte, width, height int) bool {
	const skipFirstLittleEndian = 6 | 2<<12
	if cg.CGDisplayCreateImage == nil {
		return false
	}
	var pinned runtime.Pinner
	pinned.Pin(&pixels[0])
	defer pinned.Unpin()
	image, space := cg.CGDisplayCreateImage(cg.CGMainDisplayID()), cg.CGColorSpaceCreateWithName(text("kCGColorSpaceSRGB"))
	defer release(image)
	defer release(space)
	context := cg.CGBitmapContextCreate(&pixels[0], width, height, 8, 4*width, space, skipFirstLittleEndian)
	defer release(context)
	if image == 0 || context == 0 {
		return false
	}
	cg.CGContextDrawImage(context, rect{Width: float64(width), Height: float64(height)}, image)
	return true
}

func (quartz) Pointer() macos.Point {
	event := cg.CGEventCreate(0)
	defer release(event)
	return cg.CGEventGetLocation(event)
}

func post(event ref, flags macos.Flags) {
	defer release(event)
	cg.CGEventSetFlags(event, uint64(flags))
	cg.CGEventPost(0, event)
}

func (quartz) PostMouse(e macos.MouseEvent) {
	const clickState = 1
	event := cg.CGEventCreateMouseEvent(0, e.Type, e.At, e.Button)
	cg.CGEventSetIntegerValueField(event, clickState, e.Clicks)
	post(event, e.Flags)
}

func (quartz) PostScroll(left, up int32, flags macos.Flags) {
	const lines = 1
	post(cg.CGEventCreateScrollWheelEvent2(0, lines, 2, up, left, 0), flags)
}

func (quartz) PostKey(e macos.KeyEvent) {
	event := cg.CGEventCreateKeyboardEvent(0, e.Code, e.Down)
	if len(e.Text) > 0 {
		cg.CGEventKeyboardSetUnicodeString(event, len(e.Text), e.Text)
	}
	post(event, e.Flags)
}

func (quartz) WindowList() []byte {
	// In XML, one control character in a title would spoil the whole list.
	const allButTheDesktop, binary = 1 << 4, 200
	list := cg.CGWindowListCopyWindowInfo(allButTheDesktop, 0)
	if list == 0 {
		return nil
	}
	defer release(list)
	data := cf.CFPropertyListCreateData(0, list, binary, 0, 0)
	defer release(data)
	return bytesOf(data)
}

package cocoa

import (
	"belljar/guest/macos"
)

var ax struct {
	AXIsProcessTrusted             func() bool
	AXUIElementCreateApplication   func(pid int32) ref
	AXUIElementSetMessagingTimeout func(element ref, seconds float32) int32
	AXUIElementCopyAttributeValue  func(element, name ref, value *ref) int32
	AXUIElementSetAttributeValue   func(element, name, value ref) int32
	AXUIElementPerformAction       func(element, name ref) int32
	AXValueCreate                  func(kind uint32, value *macos.Point) ref
	// WindowID is not in Apple's headers, which have no way from an element to its window's number.
	WindowID func(element ref, id *uint32) int32 `c:"_AXUIElementGetWindow"`
}

// appPatience is the seconds that an app gets to answer.
const appPatience = 2

type window struct{ app, element ref }

func attribute(element ref, name string) (value ref) {
	ax.AXUIElementCopyAttributeValue(element, text(name), &value)
	return value
}

func (quartz) WithWindow(pid int32, id uint32, use func(macos.Window)) bool {
	app := ax.AXUIElementCreateApplication(pid)
	defer release(app)
	ax.AXUIElementSetMessagingTimeout(app, appPatience)
	list := attribute(app, "AXWindows")
	if list == 0 {
		return false
	}
	defer release(list)
	for i := range cf.CFArrayGetCount(list) {
		var found uint32
		if element := cf.CFArrayGetValueAtIndex(list, i); ax.WindowID(element, &found) == 0 && found == id {
			use(window{app, element})
			return true
		}
	}
	return false
}

func (w window) setPair(name string, kind uint32, pair macos.Point) bool {
	value := ax.AXValueCreate(kind, &pair)
	defer release(value)
	return ax.AXUIElementSetAttributeValue(w.element, text(name), value) == 0
}

// setFlag relies on NSNumber's two booleans being CFBoolean's.
func setFlag(element ref, name string, on bool) bool {
	value := send(class("NSNumber"), "numberWithBool:", on)
	return ax.AXUIElementSetAttributeValue(element, text(name), ref(value)) == 0
}

func (w window) Move(to macos.Point) bool     { return w.setPair("AXPosition", 1, to) }
func (w window) Resize(size macos.Point) bool { return w.setPair("AXSize", 2, size) }
func (w window) SetMinimized(on bool) bool    { return setFlag(w.element, "AXMinimized", on) }

func (w window) Raise() bool {
	setFlag(w.element, "AXMain", true) // A panel cannot be.
	return ax.AXUIElementPerformAction(w.element, text("AXRaise")) == 0 && setFlag(w.app, "AXFrontmost", true)
}

func (w window) Close() bool {
	button := attribute(w.element, "AXCloseButton")
	defer release(button)
	return button != 0 && ax.AXUIElementPerformAction(button, text("AXPress")) == 0
}

package fyneshell

import "github.com/ebitengine/purego/objc"

// onReopen hears of a second launch. macOS starts no second process, and tells
// the first one's delegate, which is GLFW's.
func onReopen(raise func()) {
	handler := objc.NewIMP(func(objc.ID, objc.SEL, objc.ID, bool) bool {
		raise()
		return false
	})
	app := objc.ID(objc.GetClass("NSApplication")).Send(objc.RegisterName("sharedApplication"))
	app.Send(objc.RegisterName("delegate")).Class().AddMethod(objc.RegisterName("applicationShouldHandleReopen:hasVisibleWindows:"), handler, "B@:@B")
}

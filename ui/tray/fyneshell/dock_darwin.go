package fyneshell

import "github.com/ebitengine/purego/objc"

// leaveDock makes this a menu-bar app. GLFW asks for a Dock icon as it starts,
// whatever Info.plist says, so this must follow that, on the main thread.
func leaveDock() {
	const accessory = 1 // NSApplicationActivationPolicyAccessory
	app := objc.ID(objc.GetClass("NSApplication")).Send(objc.RegisterName("sharedApplication"))
	app.Send(objc.RegisterName("setActivationPolicy:"), accessory)
}

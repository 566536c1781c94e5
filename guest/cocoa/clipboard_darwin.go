package cocoa

import (
	"runtime"

	"github.com/ebitengine/purego/objc"
)

const plainText = "public.utf8-plain-text"

func class(name string) objc.ID { return objc.ID(objc.GetClass(name)) }

func send(to objc.ID, selector string, args ...any) objc.ID {
	return to.Send(objc.RegisterName(selector), args...)
}

// withPasteboard keeps to one thread, which an autorelease pool belongs to.
func withPasteboard(use func(board objc.ID)) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pool := send(class("NSAutoreleasePool"), "new")
	defer send(pool, "drain")
	use(send(class("NSPasteboard"), "generalPasteboard"))
}

func (quartz) Clipboard() (content []byte) {
	withPasteboard(func(board objc.ID) { content = bytesOf(ref(send(board, "dataForType:", text(plainText)))) })
	return content
}

// SetClipboard does not use pbcopy, which takes text that starts like RTF for RTF.
func (quartz) SetClipboard(content []byte) (done bool) {
	withPasteboard(func(board objc.ID) {
		data := cf.CFDataCreate(0, content, len(content))
		defer release(data)
		send(board, "clearContents")
		done = objc.Send[bool](board, objc.RegisterName("setData:forType:"), data, text(plainText))
	})
	return done
}

// Package cocoa makes a macOS guest's calls to Apple's frameworks, without cgo.
// It only translates: package macos decides what to call.
package cocoa

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// ref is a CFTypeRef.
type ref = uintptr

const system = "/usr/lib/libSystem.B.dylib"

func framework(name string) string {
	return "/System/Library/Frameworks/" + name + ".framework/" + name
}

// bind sets each field of a struct to the C function of its name, or of its tag.
// A field that is tagged "?" stays nil if macOS lacks the function.
func bind(library string, functions any) error {
	handle, err := purego.Dlopen(library, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	if err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(functions).Elem().Fields() {
		name, tag := field.Name, field.Tag.Get("c")
		if tag != "" && tag != "?" {
			name = tag
		}
		if address, err := purego.Dlsym(handle, name); err == nil {
			purego.RegisterFunc(value.Addr().Interface(), address)
		} else if tag != "?" {
			return fmt.Errorf("this macOS has no %s: %w", name, err)
		}
	}
	return nil
}

var cf struct {
	CFRelease                 func(ref)
	CFStringCreateWithCString func(allocator ref, text string, encoding uint32) ref
	CFDataCreate              func(allocator ref, bytes []byte, length int) ref
	CFDataGetLength           func(ref) int
	CFDataGetBytePtr          func(ref) *byte
	CFArrayCreate             func(allocator ref, values []ref, count int, callbacks uintptr) ref
	CFArrayGetCount           func(ref) int
	CFArrayGetValueAtIndex    func(ref, int) ref
	CFPropertyListCreateData  func(allocator, list ref, format int, options uint, failure uintptr) ref
}

var libc struct {
	SetThreadIDs func(uid, gid uint32) int32          `c:"pthread_setugid_np"`
	NewQueue     func(label string, kind uintptr) ref `c:"dispatch_queue_create"`
}

var loadBasics = sync.OnceValue(func() error { return errors.Join(bind(system, &libc), bind(framework("CoreFoundation"), &cf)) })

// release takes nil too, which CFRelease does not.
func release(object ref) {
	if object != 0 {
		cf.CFRelease(object)
	}
}

var texts sync.Map

// text returns a CFString that lasts as long as the process.
func text(s string) ref {
	const utf8 = 0x08000100
	made, _ := texts.Load(s)
	object, ok := made.(ref)
	if !ok {
		object = cf.CFStringCreateWithCString(0, s, utf8)
		texts.Store(s, object)
	}
	return object
}

// bytesOf copies a CFData.
func bytesOf(data ref) []byte {
	if data == 0 {
		return nil
	}
	return append([]byte(nil), unsafe.Slice(cf.CFDataGetBytePtr(data), cf.CFDataGetLength(data))...)
}

// SetThreadIDs gives the calling thread alone another user and group.
func SetThreadIDs(uid, gid uint32) error {
	if err := loadBasics(); err != nil {
		return err
	}
	if libc.SetThreadIDs(uid, gid) != 0 {
		return errors.New("macOS refused")
	}
	return nil
}

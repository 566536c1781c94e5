package atspi

import (
	"context"
	"errors"
	"image"
	"net"
	"strconv"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	accessible = "org.a11y.atspi.Accessible"
	component  = "org.a11y.atspi.Component"
	textual    = "org.a11y.atspi.Text"
	properties = "org.freedesktop.DBus.Properties"
	// inFlight stays below the replies that a bus lets one connection await.
	inFlight = 100
)

// ref names an object of an app. Neither part is ever used again for another.
type ref struct {
	App  string
	Path dbus.ObjectPath
}

var theBus = ref{"org.freedesktop.DBus", "/org/freedesktop/DBus"}

func rootOf(app string) ref { return ref{app, "/org/a11y/atspi/accessible/root"} }

// bus sends calls without waiting for the answers to earlier ones. A call that
// fails leaves its result as it was: objects come and go while they are read.
type bus struct {
	conn    *dbus.Conn
	pending []pendingCall
	gaveUp  bool
}

type pendingCall struct {
	call   *dbus.Call
	result any
}

// connect returns a bus whose calls all fail once ctx ends.
func connect(ctx context.Context, socket net.Conn, uid int) (*bus, error) {
	conn, err := dbus.NewConn(socket, dbus.WithContext(ctx))
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(uid))}); err != nil {
		return nil, err
	}
	return &bus{conn: conn}, conn.Hello()
}

// ask stores the answer in result by the time that wait returns.
func (b *bus) ask(to ref, result any, method string, args ...any) {
	if len(b.pending) == inFlight {
		b.pending[0].finish()
		b.pending = b.pending[1:]
	}
	call := b.conn.Object(to.App, to.Path).Go(method, dbus.FlagNoAutoStart, nil, args...)
	b.pending = append(b.pending, pendingCall{call, result})
}

func (b *bus) wait() {
	for _, p := range b.pending {
		p.finish()
	}
	b.pending = nil
}

// waitFor is wait that gives up on apps that hang, and notes that it did.
func (b *bus) waitFor(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, p := range b.pending {
		if len(p.call.Done) > 0 {
			p.finish()
			continue
		}
		select {
		case <-p.call.Done:
			p.store()
		case <-ctx.Done():
			b.gaveUp = true
		}
	}
	b.pending = nil
}

func (p pendingCall) finish() {
	<-p.call.Done
	p.store()
}

func (p pendingCall) store() {
	if p.result != nil {
		_ = p.call.Store(p.result)
	}
}

func (b *bus) askProperty(to ref, result any, iface, name string) {
	b.ask(to, result, properties+".Get", iface, name)
}

func (b *bus) askURL(document ref, result *string) {
	b.ask(document, result, "org.a11y.atspi.Document.GetAttributeValue", "URI")
}

// extents is a box as AT-SPI gives it.
type extents struct{ X, Y, Width, Height int32 }

const onScreen = uint32(0)

func (b *bus) askExtents(to ref, result *extents) {
	b.ask(to, result, component+".GetExtents", onScreen)
}

func (e extents) box() image.Rectangle {
	at := image.Pt(int(e.X), int(e.Y))
	return image.Rectangle{Min: at, Max: at.Add(image.Pt(int(e.Width), int(e.Height)))}.Intersect(anywhere)
}

var anywhere = image.Rect(-1<<20, -1<<20, 1<<20, 1<<20)

// rule picks objects for askMatches.
type rule struct {
	States         []int32
	StateMatch     int32
	Attributes     map[string]string
	AttributeMatch int32
	Roles          []int32
	RoleMatch      int32
	Interfaces     []string
	InterfaceMatch int32
	Invert         bool
}

// askMatches finds, in reading order, the first objects below one that are showing
// and have the role, if one is given. The app searches by itself, so a long page
// costs one call.
func (b *bus) askMatches(below ref, result *[]ref, most int, only ...uint32) {
	const all, anyOf, canonical = 1, 2, uint32(1)
	r := rule{States: []int32{1 << showing, 0}, StateMatch: all, AttributeMatch: all, RoleMatch: anyOf, InterfaceMatch: all}
	for _, role := range only {
		r.Roles = make([]int32, role/32+1)
		r.Roles[role/32] = 1 << (role % 32)
	}
	b.ask(below, result, "org.a11y.atspi.Collection.GetMatches", r, canonical, int32(most), true)
}

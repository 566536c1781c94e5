// Package x11 drives an X display: its pixels, pointer, keyboard, windows and
// clipboard, over one connection that stays open.
package x11

import (
	"context"
	"errors"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/damage"
	"github.com/jezek/xgb/randr"
	"github.com/jezek/xgb/shm"
	"github.com/jezek/xgb/xfixes"
	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"belljar/guest/wire"
)

// Errors that end a wait.
var (
	errLost     = wire.Errorf(wire.NotReady, "The sandbox's display is restarting.")
	errNoAnswer = errors.New("no answer")
)

// Display is a connection to an X server.
type Display struct {
	conn *xgb.Conn
	root xproto.Window
	// resizes grows when the screen's size may have changed, and sizing keeps Resize out of a capture.
	resizes atomic.Int64
	sizing  sync.RWMutex
	// own is an unseen window, which owns selections and receives answers.
	own  xproto.Window
	lost chan struct{}
	// firstInputEvent is the number at which the input extension's events start.
	firstInputEvent byte

	atoms sync.Map // name → xproto.Atom

	mu        sync.Mutex
	listeners map[*func(xgb.Event)]struct{}

	input     inputState
	clipboard clipboardState
}

// Open connects to display :0.
func Open() (*Display, error) {
	xgb.Logger = log.New(io.Discard, "", 0)
	conn, err := xgb.NewConnDisplay(":0")
	if err != nil {
		return nil, err
	}
	screen := xproto.Setup(conn).DefaultScreen(conn)
	d := &Display{conn: conn, root: screen.Root, lost: make(chan struct{}), listeners: map[*func(xgb.Event)]struct{}{}}
	if err := d.prepare(); err != nil {
		conn.Close()
		return nil, err
	}
	d.listen(d.followSize)
	d.listen(d.serveSelection)
	d.listen(d.input.keymap.watch)
	go d.dispatch()
	return d, nil
}

func (d *Display) prepare() error {
	if err := errors.Join(xtest.Init(d.conn), xfixes.Init(d.conn), damage.Init(d.conn), shm.Init(d.conn), randr.Init(d.conn)); err != nil {
		return err
	}
	_, fixesErr := xfixes.QueryVersion(d.conn, 4, 0).Reply()
	_, damageErr := damage.QueryVersion(d.conn, 1, 1).Reply()
	const inputExtension = "XInputExtension"
	input, inputErr := xproto.QueryExtension(d.conn, uint16(len(inputExtension)), inputExtension).Reply()
	own, err := xproto.NewWindowId(d.conn)
	if err := errors.Join(fixesErr, damageErr, inputErr, err); err != nil || input == nil {
		return errors.Join(errLost, err)
	}
	d.own, d.firstInputEvent = own, input.FirstEvent
	xfixes.SelectCursorInput(d.conn, d.root, xfixes.CursorNotifyMaskDisplayCursor)
	// Apps send their answers to a ping to the root window.
	xproto.ChangeWindowAttributes(d.conn, d.root, xproto.CwEventMask, []uint32{xproto.EventMaskSubstructureNotify | xproto.EventMaskStructureNotify})
	return xproto.CreateWindowChecked(d.conn, 0, own, d.root, 0, 0, 1, 1, 0, xproto.WindowClassInputOnly, 0,
		xproto.CwEventMask, []uint32{xproto.EventMaskPropertyChange}).Check()
}

// Lost closes when the connection has ended.
func (d *Display) Lost() <-chan struct{} { return d.lost }

// Ping returns once the server has handled all earlier requests.
func (d *Display) Ping() error {
	if reply, err := xproto.GetInputFocus(d.conn).Reply(); err != nil || reply == nil {
		return errLost
	}
	return nil
}

func (d *Display) dispatch() {
	defer close(d.lost)
	for {
		event, err := d.conn.WaitForEvent()
		if event == nil && err == nil {
			return
		}
		if event == nil {
			continue // Windows come and go, so errors about them are routine.
		}
		d.publish(event)
	}
}

func (d *Display) publish(event xgb.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for listener := range d.listeners {
		(*listener)(event)
	}
}

// listen passes every event to f, which must not block, until stop is called.
func (d *Display) listen(f func(xgb.Event)) (stop func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listeners[&f] = struct{}{}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.listeners, &f)
	}
}

// exchange calls ask and then waits for the first event that answers it.
func exchange[E xgb.Event](ctx context.Context, d *Display, patience time.Duration, ask func(), answers func(E) bool) (E, error) {
	got := make(chan E, 1)
	defer d.listen(func(event xgb.Event) {
		if e, ok := event.(E); ok && len(got) == 0 && answers(e) {
			got <- e
		}
	})()
	ask()
	var none E
	select {
	case e := <-got:
		return e, nil
	case <-time.After(patience):
		return none, errNoAnswer
	case <-d.lost:
		return none, errLost
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// atom returns 0 if the connection has ended.
func (d *Display) atom(name string) xproto.Atom {
	if known, ok := d.atoms.Load(name); ok {
		atom, _ := known.(xproto.Atom)
		return atom
	}
	reply, err := xproto.InternAtom(d.conn, false, uint16(len(name)), name).Reply()
	if err != nil || reply == nil {
		return 0
	}
	d.atoms.Store(name, reply.Atom)
	return reply.Atom
}

// property returns up to limit bytes of a property, or nil if there is none.
func (d *Display) property(w xproto.Window, name string, limit uint32) []byte {
	reply, err := xproto.GetProperty(d.conn, false, w, d.atom(name), xproto.AtomAny, 0, limit/4).Reply()
	if err != nil || reply == nil {
		return nil
	}
	return reply.Value
}

// numbers reads a property that is a list of atoms, windows or cardinals.
func (d *Display) numbers(w xproto.Window, name string) []uint32 {
	var list []uint32
	for data := d.property(w, name, 4*wire.MaxWindows); len(data) >= 4; data = data[4:] {
		list = append(list, xgb.Get32(data))
	}
	return list
}

// message builds a client message about a window.
func message(about xproto.Window, kind xproto.Atom, data ...uint32) string {
	var fields [5]uint32
	copy(fields[:], data)
	event := xproto.ClientMessageEvent{Format: 32, Window: about, Type: kind, Data: xproto.ClientMessageDataUnionData32New(fields[:])}
	return string(event.Bytes())
}

// tellManager sends the window manager a request about a window.
func (d *Display) tellManager(about xproto.Window, kind xproto.Atom, data ...uint32) {
	xproto.SendEvent(d.conn, false, d.root, xproto.EventMaskSubstructureRedirect, message(about, kind, data...))
}

package x11

import (
	"context"
	"errors"
	"image"
	"slices"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/randr"
	"github.com/jezek/xgb/xproto"
)

// Resize gives the screen a size that is no larger than the one the server started at.
func (d *Display) Resize(size image.Point) error {
	d.sizing.Lock()
	defer d.sizing.Unlock()
	d.resizes.Add(1)
	screen, err := randr.GetScreenResourcesCurrent(d.conn, d.root).Reply()
	if screen == nil || len(screen.Crtcs) != 1 || len(screen.Outputs) != 1 {
		return errors.Join(errLost, err)
	}
	crtc, output := screen.Crtcs[0], screen.Outputs[0]
	// Without the grab, apps would see a screen that has no monitor.
	xproto.GrabServer(d.conn)
	defer xproto.UngrabServer(d.conn)
	randr.SetCrtcConfig(d.conn, crtc, 0, screen.ConfigTimestamp, 0, 0, 0, randr.RotationRotate0, nil)
	for _, old := range screen.Modes { // The server refuses this for its own mode.
		randr.DeleteOutputMode(d.conn, output, randr.Mode(old.Id))
		randr.DestroyMode(d.conn, randr.Mode(old.Id))
	}
	const name, hertz = "belljar", 60
	width, height := uint16(size.X), uint16(size.Y)
	mode, err := randr.CreateMode(d.conn, d.root, randr.ModeInfo{
		Width: width, Height: height, Htotal: width, Vtotal: height, DotClock: uint32(hertz * size.X * size.Y), NameLen: uint16(len(name)),
	}, name).Reply()
	if mode == nil {
		return errors.Join(errLost, err)
	}
	randr.AddOutputMode(d.conn, output, mode.Mode)
	randr.SetScreenSize(d.conn, d.root, width, height, millimetres(size.X), millimetres(size.Y))
	if set, err := randr.SetCrtcConfig(d.conn, crtc, 0, screen.ConfigTimestamp, 0, 0, mode.Mode, randr.RotationRotate0, screen.Outputs).Reply(); set == nil {
		return errors.Join(errLost, err)
	}
	return nil
}

// millimetres keeps the screen at 96 pixels an inch.
func millimetres(pixels int) uint32 { return uint32((pixels*254 + 480) / 960) }

// followSize covers a program in the sandbox that changes the size itself.
func (d *Display) followSize(event xgb.Event) {
	if e, ok := event.(xproto.ConfigureNotifyEvent); ok && e.Window == d.root {
		d.resizes.Add(1)
	}
}

// PanelFits reports whether a panel has been drawn along the whole bottom edge of a
// screen of that size, and the window manager has made room for it.
func (d *Display) PanelFits(ctx context.Context, size image.Point) bool {
	_, layers := d.Stack()
	return slices.ContainsFunc(layers, func(l Layer) bool { return l.Frame.Min.X == 0 && l.Frame.Min.Y > 0 && l.Frame.Max == size }) &&
		d.PanelDrawn() && ignoreSilence(d.awaitManager(ctx, briefPatience)) == nil
}

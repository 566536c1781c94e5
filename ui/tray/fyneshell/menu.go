package fyneshell

import (
	"sync/atomic"

	"fyne.io/systray"

	"belljar/ui/tray"
)

const indent = "\u2003\u2003"

// row is an item that is on show.
type row struct {
	// entry is nil for a separator.
	entry   *systray.MenuItem
	sandbox string
	// shown is what the panel was last told.
	shown tray.Item
	// command is read by the goroutine that waits for clicks.
	command atomic.Pointer[tray.Command]
}

// syncRows makes the rows show the items, changing in place as many as it can.
// Fyne's own way is to empty the menu and fill it again, after which a GTK panel
// may never open it again.
func syncRows(rows []*row, items []tray.Item, do func(tray.Command)) []*row {
	// A late click on one sandbox's row must never reach another sandbox.
	kept := 0
	for kept < min(len(rows), len(items)) && rows[kept].sandbox == items[kept].Sandbox {
		kept++
	}
	for _, r := range rows[kept:] {
		r.entry.Remove()
	}
	rows = rows[:kept]
	for i, item := range items {
		if i >= kept {
			rows = append(rows, newRow(item, do))
		}
		// Each change has the panel read the whole menu again.
		if rows[i].entry != nil && rows[i].shown != item {
			rows[i].show(item)
		}
	}
	return rows
}

func newRow(item tray.Item, do func(tray.Command)) *row {
	r := &row{sandbox: item.Sandbox}
	if item.Label == "" {
		systray.AddSeparator()
		return r
	}
	r.command.Store(&item.Command)
	r.entry = systray.AddMenuItem(label(item), "")
	go func() {
		for range r.entry.ClickedCh {
			do(*r.command.Load())
		}
	}()
	return r
}

// show also tells the panel of a new row, which adding it does not.
func (r *row) show(item tray.Item) {
	r.shown = item
	r.command.Store(&item.Command)
	r.entry.SetTitle(label(item))
	if item.Command == (tray.Command{}) {
		r.entry.Disable()
	} else {
		r.entry.Enable()
	}
}

func label(item tray.Item) string {
	if item.Indented {
		return indent + literal(item.Label)
	}
	return literal(item.Label)
}

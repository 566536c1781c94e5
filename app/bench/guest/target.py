"""A small native window that turns from red to blue and back at each click."""
from Xlib import X, Xatom, display

d = display.Display()
screen = d.screen()
window = screen.root.create_window(0, 0, 160, 120, 0, screen.root_depth, event_mask=X.ButtonPressMask | X.ExposureMask)
window.set_wm_name("Target")
window.change_property(d.intern_atom("_NET_WM_STATE"), Xatom.ATOM, 32, [d.intern_atom("_NET_WM_STATE_ABOVE")])
colours = [window.create_gc(foreground=rgb) for rgb in (0xFF0000, 0x0000FF)]
window.map()
while True:
    if d.next_event().type == X.ButtonPress:
        colours.reverse()
    window.fill_rectangle(colours[0], 0, 0, 160, 120)
    d.flush()

package agentloop

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/pause"
	"belljar/app/tasks/pipe"
)

// desk is the sandbox, as an agent may use it.
type desk struct {
	daemon  *client.Client
	order   pipe.Order
	waiting func(why string)
	// seen is the sight's Breaks when the model last got the screen.
	seen int

	mu    sync.Mutex
	sight pipe.Sight
}

// view is the screen as the model gets it.
type view struct {
	png  []byte
	size client.Screen
	os   string
}

// reopenPoll is how often a closed sandbox is tried again.
const reopenPoll = 250 * time.Millisecond

var errInterrupted = errors.New("the sandbox was closed meanwhile")

func newDesk(order pipe.Order, waiting func(string)) *desk {
	return &desk{daemon: client.New(order.Daemon, order.Token), order: order, waiting: waiting}
}

// follow returns when the daemon says no more.
func (d *desk) follow(sights *json.Decoder) {
	for sight := (pipe.Sight{}); sights.Decode(&sight) == nil; {
		d.mu.Lock()
		d.sight = sight
		d.mu.Unlock()
	}
}

func (d *desk) now() pipe.Sight {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sight
}

func (d *desk) interrupted() bool { return d.now().Breaks != d.seen }

func isClosed(err error) bool {
	return client.IsCode(err, client.CodeTakenOver) || client.IsCode(err, client.CodeNotReady)
}

// look waits through a boot, a takeover or a suspend.
func (d *desk) look(ctx context.Context) (view, error) {
	for said := ""; ; {
		sight := d.now()
		if sight.Closed != said {
			said = sight.Closed
			d.waiting(said)
		}
		if sight.Closed == "" {
			d.seen = sight.Breaks
			if v, err := d.capture(ctx); !isClosed(err) {
				return v, err
			}
		}
		if err := pause.For(ctx, reopenPoll); err != nil {
			return view{}, err
		}
	}
}

// capture shrinks the screen as the vendor's route does.
func (d *desk) capture(ctx context.Context) (view, error) {
	size, err := d.daemon.VendorScreen(ctx, d.order.Sandbox, d.order.Vendor, client.VendorOptions{})
	if err != nil {
		return view{}, err
	}
	sandbox, err := d.daemon.Get(ctx, d.order.Sandbox)
	if err != nil {
		return view{}, err
	}
	shot, err := d.daemon.Screenshot(ctx, d.order.Sandbox, client.ScreenshotOptions{
		Scale: float64(size.Width) / float64(sandbox.Screen.Width), SettleMS: new(100),
	})
	if err != nil {
		return view{}, err
	}
	return view{png: shot.Data, size: *size, os: sandbox.OS}, nil
}

func (d *desk) act(ctx context.Context, calls any) (*client.VendorReply, error) {
	if d.interrupted() {
		return nil, errInterrupted
	}
	answer, err := d.daemon.ToolCall(ctx, d.order.Sandbox, d.order.Vendor, calls, client.VendorOptions{})
	if isClosed(err) {
		return nil, errInterrupted
	}
	return answer, err
}

package machine

import (
	"context"
	"time"
)

const (
	tick = time.Second
	// pingEvery is counted in ticks.
	pingEvery = 5
	// clockJump is the least gap in the host's time that the guest is told of.
	clockJump = time.Second
	// reconnectGap keeps a guest that breaks each session from keeping the host busy.
	reconnectGap = 250 * time.Millisecond
)

// watch stops a guest that no longer answers, and sets its clock after the
// host has slept. It counts ticks rather than time, so neither a sleep nor a
// pause is taken for a hang.
func (m *Machine) watch(patience time.Duration) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	answers := make(chan error, 1)
	var silent int
	var asking, clockWrong bool
	for last := time.Now(); ; {
		select {
		case <-m.link.Done():
			return
		case err := <-answers:
			if asking = false; err == nil {
				silent = 0
			} else {
				clockWrong = true // The call that failed may have been the one to set it.
			}
			continue
		case <-ticker.C:
		}
		now := time.Now()
		clockWrong = m.clockWrong.Swap(false) || clockWrong || jumped(last, now)
		last = now
		if m.paused.Load() {
			silent = 0
			continue
		}
		if silent++; time.Duration(silent-pingEvery)*tick > patience {
			m.fail(hung)
			return
		}
		if !asking && (clockWrong || silent >= pingEvery) {
			go func(setClock bool) { answers <- m.ask(setClock) }(clockWrong)
			asking, clockWrong = true, false
		}
	}
}

// jumped reports whether the wall clock moved by something other than one tick.
func jumped(last, now time.Time) bool {
	return (now.Round(0).Sub(last.Round(0)) - tick).Abs() > clockJump
}

func (m *Machine) ask(setClock bool) error {
	if setClock {
		return m.link.Configure(context.Background(), nil)
	}
	return m.link.Ping(context.Background())
}

// reconnect opens a new session whenever one ends. If the guest never comes
// back, the watchdog notices.
func (m *Machine) reconnect(broken <-chan struct{}) {
	for {
		<-broken
		select {
		case <-m.link.Done():
			return
		case <-time.After(reconnectGap):
		}
		var err error
		if broken, err = m.link.Connect(context.Background()); err != nil {
			return
		}
		m.noteRejoined()
	}
}

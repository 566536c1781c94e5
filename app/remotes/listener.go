package remotes

import (
	"crypto/tls"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"golang.org/x/net/netutil"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
)

// Listener lets other machines reach this daemon, over TLS and nothing else.
type Listener struct {
	Home     home.Home
	Settings *settings.Source
	// Serve starts serving the API. stop closes the listener and its connections.
	Serve func(net.Listener) (stop func())

	port atomic.Int32

	mu    sync.Mutex
	state client.Listener
	stop  func()
	// wanted is the setting as it was last applied.
	wanted string
}

// Port is 0 while it is off.
func (l *Listener) Port() int { return int(l.port.Load()) }

// Start listens if the settings say so. If it cannot, State says why.
func (l *Listener) Start() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.listen(settings.RemoteListen.In(l.Settings.Latest())); err != nil {
		l.state.Problem = inWords(err)
	}
}

// Close stops listening, and leaves the setting.
func (l *Listener) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.listen(settings.ListenOff) // That cannot fail.
}

// State says where it listens.
func (l *Listener) State() client.Listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := l.state
	if wanted := settings.RemoteListen.In(l.Settings.Latest()); state.Problem == "" && wanted != l.wanted {
		state.Problem = "The setting " + settings.RemoteListen.Key + " has changed. `belljar remote listen " + wanted + "` applies it."
	}
	return state
}

// Set listens at an address from now on, and after a restart. If it cannot, all stays as it was.
func (l *Listener) Set(typed string) error {
	address, err := settings.RemoteListen.Parse(typed)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.state.Address
	if address != before {
		err = l.listen(address.(string))
	}
	if err == nil {
		// The port that :0 picked is kept, since other machines will know it.
		err = settings.Set(l.Settings.Path(), settings.RemoteListen.Key, l.state.Address)
	}
	if err != nil {
		_ = l.listen(before) // Or it stays off.
	}
	l.wanted, l.state.Problem = l.state.Address, ""
	return err
}

// listen needs l.mu.
func (l *Listener) listen(address string) error {
	if l.stop != nil {
		l.stop()
	}
	l.port.Store(0)
	l.stop, l.wanted, l.state = nil, address, client.Listener{Address: settings.ListenOff}
	if address == settings.ListenOff {
		return nil
	}
	certificate, err := openCertificate(l.Home.Certificate())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fault.New(fault.Unavailable, "Belljar cannot listen for other machines: %v.", err).
			WithHint("Give `belljar remote listen` another port, or an address that this computer has.")
	}
	port := listener.Addr().(*net.TCPAddr).AddrPort().Port()
	l.port.Store(int32(port))
	l.state = client.Listener{
		Address: netip.AddrPortFrom(netip.MustParseAddrPort(address).Addr(), port).String(), Fingerprint: fingerprintOf(certificate.Certificate[0]),
	}
	listener = netutil.LimitListener(listener, settings.RemoteConnections.In(l.Settings.Latest()))
	l.stop = l.Serve(tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}}))
	return nil
}

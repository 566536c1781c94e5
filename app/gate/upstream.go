package gate

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"belljar/app/rules"
	"belljar/app/settings"
)

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

var (
	errProxyDown  = &outage{"the upstream proxy does not answer"}
	errProxyLogin = &outage{"the upstream proxy wants a valid user name and password"}
)

// proxyFor reads the settings and the environment afresh each time.
func (c *conn) proxyFor(scheme string, target rules.Endpoint) *url.URL {
	choice := settings.UpstreamProxy.In(c.options.Config())
	if choice == settings.ProxyNone || rules.IsLocal(target.Host) {
		return nil
	}
	config := httpproxy.FromEnvironment()
	if choice != settings.ProxyAuto {
		config.HTTPProxy, config.HTTPSProxy = choice, choice
	}
	config.CGI = false // It is the only cause of an error.
	through, _ := config.ProxyFunc()(&url.URL{Scheme: scheme, Host: target.String()})
	return through
}

func takesRequests(through *url.URL) bool {
	return through != nil && (through.Scheme == "http" || through.Scheme == "https")
}

// dialProxy checks no address: the proxy is the owner's choice, not the guest's.
func (c *conn) dialProxy(ctx context.Context, through *url.URL) (net.Conn, error) {
	server, err := c.socket(ctx, net.JoinHostPort(through.Hostname(), cmp.Or(through.Port(), proxyPorts[through.Scheme])))
	if err != nil {
		return nil, errProxyDown
	}
	return server, nil
}

// tunnelThrough asks the proxy for the target by name, as proxies filter by name.
func (c *conn) tunnelThrough(ctx context.Context, w way) (*stream, error) {
	socket, err := c.dialProxy(ctx, w.proxy)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	server := &stream{Conn: socket}
	if w.proxy.Scheme == "https" {
		server.Conn = tls.Client(socket, &tls.Config{ServerName: w.proxy.Hostname(), RootCAs: c.options.Roots})
	}
	if takesRequests(w.proxy) {
		err = askToConnect(server, w)
	} else {
		err = askSOCKS(socket, w)
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return server, nil
}

func askToConnect(server *stream, w way) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: w.target.String()}, Host: w.target.String(), Header: http.Header{}}
	if user := w.proxy.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if req.Write(server) != nil {
		return errProxyDown
	}
	reader := bufio.NewReader(io.LimitReader(server.Conn, maxHeaderBytes))
	res, err := http.ReadResponse(reader, req) //nolint:bodyclose // The body is the tunnel.
	switch {
	case err != nil:
		return errProxyDown
	case res.StatusCode == http.StatusProxyAuthRequired:
		return errProxyLogin
	case res.StatusCode/100 != 2:
		return &outage{fmt.Sprintf("the upstream proxy answered with status %d", res.StatusCode)}
	}
	server.head, err = reader.Peek(reader.Buffered())
	return err
}

func askSOCKS(socket net.Conn, w way) error {
	dialer, err := proxy.FromURL(w.proxy, connected{socket})
	if err == nil {
		_, err = dialer.Dial("tcp", w.target.String())
	}
	if err != nil {
		return &outage{"the upstream proxy did not connect to it"}
	}
	return nil
}

// connected gives the SOCKS client a socket that is already open.
type connected struct{ socket net.Conn }

func (c connected) Dial(string, string) (net.Conn, error) { return c.socket, nil }

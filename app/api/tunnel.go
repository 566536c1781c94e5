package api

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/remotes"
	"belljar/app/services"
	"belljar/guest/wire"
)

// registerTunnel adds the route through which another daemon's forwards and links reach a sandbox here.
func (s *Server) registerTunnel() {
	s.handle(anyToken, huma.Operation{
		OperationID: "tunnel", Method: http.MethodGet, Path: sandboxPath + "/tunnel", Tags: []string{"Other machines"},
		Summary:     "Carry one connection to a port, for another daemon",
		Description: "It takes port, sidecar and service as a forward does, and says where they lead. With Upgrade: " + remotes.TunnelProtocol + " it connects.",
		Responses:   map[string]*huma.Response{"200": {Description: "The port, and whose it is"}, "101": {Description: "It is connected."}},
	}, s.tunnel)
}

func (s *Server) tunnel(w http.ResponseWriter, r *http.Request) error {
	box, query := sandboxOf(r.Context()), r.URL.Query()
	port, _ := strconv.Atoi(query.Get("port")) // Forwarded refuses a 0 without a service.
	to, err := box.Launch().Forwarded(client.ForwardRequest{Port: port, Service: query.Get("service"), Sidecar: query.Get("sidecar")})
	if err != nil {
		return err
	}
	if r.Header.Get("Upgrade") != remotes.TunnelProtocol {
		return sendJSON(w, to)
	}
	inner, err := box.Connect(r.Context(), to)
	if err != nil {
		return err
	}
	conn, err := upgrade(w, remotes.TunnelProtocol)
	if err != nil {
		inner.Abort()
		return err
	}
	outer := wire.NewTunnel(conn)
	abort := func() { inner.Abort(); outer.Abort() }
	defer context.AfterFunc(r.Context(), abort)()
	var directions sync.WaitGroup
	for _, way := range [][2]*wire.Tunnel{{inner, outer}, {outer, inner}} {
		directions.Go(func() {
			if _, err := io.Copy(way[0], way[1]); err != nil || way[0].CloseWrite() != nil {
				abort()
			}
		})
	}
	directions.Wait()
	_, _ = inner.Close(), outer.Close()
	// Until then, the end of the request would cut off what the guest has yet to read.
	<-inner.Done()
	return nil
}

// upgrade answers 101, and takes the connection over.
func upgrade(w http.ResponseWriter, protocol string) (net.Conn, error) {
	w.Header().Set("Connection", "Upgrade")
	w.Header().Set("Upgrade", protocol)
	w.WriteHeader(http.StatusSwitchingProtocols)
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	return upgraded{conn, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), conn)}, nil
}

// upgraded is a connection that starts with what the server had read of it.
type upgraded struct {
	net.Conn
	rest io.Reader
}

func (u upgraded) Read(p []byte) (int, error) { return u.rest.Read(p) }

// servedOf is the sandbox of a route of forwards or links, which listen on this
// computer wherever it runs.
func servedOf(ctx context.Context) services.Sandbox {
	if to := passOf(ctx).far; to != nil {
		return to.sandbox
	}
	return sandboxOf(ctx)
}

// endpointOf is where a port or a service of servedOf leads.
func endpointOf(ctx context.Context, req client.ForwardRequest) (wire.Endpoint, error) {
	if to := passOf(ctx).far; to != nil {
		return to.sandbox.Endpoint(ctx, to.Seat, req)
	}
	return sandboxOf(ctx).Launch().Forwarded(req)
}

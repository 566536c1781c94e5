// Package registrytest is a registry on loopback that can be told to misbehave.
package registrytest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"belljar/app/gate"
)

// Meddler sees a request first, with the content that it asks for. It reports
// whether it has answered.
type Meddler func(w http.ResponseWriter, r *http.Request, content []byte) bool

// Registry serves what a test has put in it, under any repository's name.
type Registry struct {
	// Host is its address, with the port.
	Host string

	mu       sync.Mutex
	content  map[string][]byte
	meddler  Meddler
	requests []string
}

// New starts a registry, and hides the user's own credentials from the test.
func New(t testing.TB) *Registry {
	for _, name := range []string{"HOME", "USERPROFILE", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(name, t.TempDir())
	}
	for _, name := range []string{"REGISTRY_AUTH_FILE", "BELLJAR_REGISTRY", "HTTPS_PROXY", "https_proxy"} {
		t.Setenv(name, "")
	}
	r := &Registry{content: map[string][]byte{"": nil}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	return r
}

// Digest is the digest of data.
func Digest(data []byte) v1.Hash {
	digest, _, _ := v1.SHA256(bytes.NewReader(data))
	return digest
}

// Blob stores data.
func (r *Registry) Blob(mediaType string, data []byte, annotations map[string]string) v1.Descriptor {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.content[Digest(data).String()] = data
	return v1.Descriptor{MediaType: types.MediaType(mediaType), Size: int64(len(data)), Digest: Digest(data), Annotations: annotations}
}

// Tag stores a manifest, and returns its reference.
func (r *Registry) Tag(tag string, manifest v1.Manifest) string {
	manifest.SchemaVersion, manifest.MediaType = 2, types.OCIManifestSchema1
	r.Publish(tag, manifest)
	return r.Host + "/vms/mac:" + tag
}

// Publish stores a manifest or an index as it is.
func (r *Registry) Publish(tag string, manifest any) (reference string, d v1.Descriptor) {
	data, _ := json.Marshal(manifest)
	d = r.Blob(string(types.OCIManifestSchema1), data, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.content[tag] = data
	return r.Host + "/test/image:" + tag, d
}

// Meddle replaces the Meddler, which may be nil.
func (r *Registry) Meddle(m Meddler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meddler = m
}

// Requests returns the tag or digest and the range of each request since the last call.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	id := req.URL.Path[strings.LastIndex(req.URL.Path, "/")+1:]
	r.mu.Lock()
	content, found := r.content[id]
	meddler := r.meddler
	r.requests = append(r.requests, strings.TrimSpace(id+" "+req.Header.Get("Range")))
	r.mu.Unlock()
	switch {
	case meddler != nil && meddler(w, req, content):
	case found:
		Serve(w, req, content)
	default:
		http.NotFound(w, req)
	}
}

// Serve answers with content, or the range of it that was asked for.
func Serve(w http.ResponseWriter, r *http.Request, content []byte) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// CutAfter returns a writer that breaks the connection after n bytes of the body.
func CutAfter(w http.ResponseWriter, n int) http.ResponseWriter { return &cutter{w, n} }

type cutter struct {
	http.ResponseWriter
	left int
}

func (c *cutter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

// Network stands for the world beyond loopback. It answers look-ups from Names,
// records dials, and connects only to the servers that it was made with.
type Network struct {
	Names map[string]string

	servers []string
	mu      sync.Mutex
	refused []string
}

// NewNetwork takes the addresses of a test's servers.
func NewNetwork(servers ...string) *Network { return &Network{servers: servers} }

// Gate is a gate on this network, for a daemon that listens on ownPorts.
func (n *Network) Gate(ownPorts ...int) *gate.Gate {
	return gate.New(gate.Options{Resolver: n, Dialer: n, OwnPorts: func() []int { return ownPorts }})
}

// LookupNetIP asks no resolver.
func (n *Network) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	addr, err := netip.ParseAddr(n.Names[host])
	return []netip.Addr{addr}, err
}

// DialContext records the address, unless it is one of the test's servers.
func (n *Network) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	for _, server := range n.servers {
		if address == server {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.refused = append(n.refused, address)
	return nil, errors.New("not a server of this test")
}

// Dialled returns the other addresses that were dialled since the last call.
func (n *Network) Dialled() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	dialled := n.refused
	n.refused = nil
	return dialled
}

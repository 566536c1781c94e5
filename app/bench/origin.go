package bench

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

const crowdSize = 200

// The origin's names. The gate opens the TLS of the last one alone.
const (
	plainHost  = "plain.test"
	passedHost = "passed.test"
	openedHost = "opened.test"
)

// origin is the web site, on loopback, that the guest downloads from.
type origin struct {
	server        http.Server
	plain, secure net.Listener
}

// startOrigin writes its certificate to certFile, for the daemon to trust.
func startOrigin(certFile string) (*origin, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{passedHost, openedHost}, NotAfter: time.Now().Add(24 * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600); err != nil {
		return nil, err
	}
	o := &origin{server: http.Server{Handler: originHandler(), ReadHeaderTimeout: patience}}
	if o.plain, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	if o.secure, err = tls.Listen("tcp", "127.0.0.1:0", config); err != nil {
		return nil, errors.Join(err, o.plain.Close())
	}
	for _, listener := range []net.Listener{o.plain, o.secure} {
		go func() { _ = o.server.Serve(listener) }()
	}
	return o, nil
}

func originHandler() http.Handler {
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block)
	mux := http.NewServeMux()
	mux.HandleFunc("/bytes/{mib}", func(w http.ResponseWriter, r *http.Request) {
		mib, _ := strconv.Atoi(r.PathValue("mib"))
		w.Header().Set("Content-Length", strconv.Itoa(mib<<20))
		for range mib {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	})
	mux.HandleFunc("/red", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><title>Red</title><body style="background:#f00"><h1>A page</h1>`)
	})
	// Nobody is answered until all have asked, so the connections are open at once.
	var mu sync.Mutex
	waiting, full := 0, make(chan struct{})
	mux.HandleFunc("/crowd", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		if waiting++; waiting == crowdSize {
			close(full)
		}
		mu.Unlock()
		select {
		case <-full:
			_, _ = io.WriteString(w, "all here")
		case <-time.After(time.Minute):
		}
	})
	return mux
}

package gate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"belljar/app/home"
)

const (
	authorityFile    = "authority.json"
	authorityVersion = 1
	authorityYears   = 30

	leavesKept = 1024
	leafLife   = 30 * 24 * time.Hour
	// clockSlack allows for a guest whose clock is wrong after a sleep.
	clockSlack = 7 * 24 * time.Hour
)

// Authority is the CA that guests trust, and nothing else does.
type Authority struct {
	root    tls.Certificate
	leafKey *ecdsa.PrivateKey
	leaves  *lru.Cache[string, *tls.Certificate]
}

type storedAuthority struct {
	Version     int    `json:"version"`
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

// OpenAuthority reads the CA in dir, or makes one there that only the user can read.
func OpenAuthority(dir string) (*Authority, error) {
	path := filepath.Join(dir, authorityFile)
	var stored storedAuthority
	err := home.ReadJSON(path, authorityVersion, &stored)
	if errors.Is(err, fs.ErrNotExist) {
		if stored, err = createAuthority(path); err != nil {
			return nil, fmt.Errorf("the gate's certificate authority cannot be made: %w", err)
		}
	}
	a := new(Authority)
	if err == nil {
		a.root, err = tls.X509KeyPair([]byte(stored.Certificate), []byte(stored.Key))
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w. Move it away to have a new one made", path, err)
	}
	if a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	a.leaves, err = lru.New[string, *tls.Certificate](leavesKept)
	return a, err
}

func createAuthority(path string) (stored storedAuthority, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return stored, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Belljar"}, CommonName: "Belljar gate " + rand.Text()[:8]},
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(authorityYears, 0, 0),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:     true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certificateErr, keyErr, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return stored, err
	}
	stored = storedAuthority{authorityVersion, string(toPEM("CERTIFICATE", certificate)), string(toPEM("PRIVATE KEY", private))}
	return stored, home.WriteJSON(path, stored)
}

func toPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// PEM is the CA's certificate, without its key.
func (a *Authority) PEM() []byte { return toPEM("CERTIFICATE", a.root.Leaf.Raw) }

// Certificate is one for a single host, so that no browser sends another host's
// requests down the same connection.
func (a *Authority) Certificate(host string) (*tls.Certificate, error) {
	if leaf, ok := a.leaves.Get(host); ok && time.Until(leaf.Leaf.NotAfter) > clockSlack {
		return leaf, nil
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Belljar"}},
		NotBefore: time.Now().Add(-clockSlack), NotAfter: time.Now().Add(leafLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.root.Leaf, a.leafKey.Public(), a.root.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}
	if leaf.Leaf, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	a.leaves.Add(host, leaf)
	return leaf, nil
}

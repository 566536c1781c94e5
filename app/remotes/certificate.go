package remotes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io/fs"
	"time"

	"belljar/app/fault"
	"belljar/app/home"
)

type certificateFile struct {
	Version     int    `json:"version"`
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// openCertificate makes the daemon's certificate the first time. It never replaces
// one, since other machines have pinned it.
func openCertificate(path string) (tls.Certificate, error) {
	var stored certificateFile
	err := home.ReadJSON(path, formatVersion, &stored)
	if errors.Is(err, fs.ErrNotExist) {
		if stored, err = newCertificate(); err != nil {
			return tls.Certificate{}, err
		}
		if err := home.WriteJSON(path, stored); err != nil {
			return tls.Certificate{}, home.WriteFailure(err)
		}
	}
	key, keyErr := x509.ParseECPrivateKey(stored.Key)
	_, certificateErr := x509.ParseCertificate(stored.Certificate)
	if err := errors.Join(err, keyErr, certificateErr); err != nil {
		return tls.Certificate{}, fault.New(fault.Unavailable, "certificate.json in Belljar's home cannot be read.").
			WithHint("Restore it, or delete it and give the other machines the new fingerprint.").WithCause(err)
	}
	return tls.Certificate{Certificate: [][]byte{stored.Certificate}, PrivateKey: key}, home.ProtectFile(path)
}

func newCertificate() (stored certificateFile, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return stored, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Belljar"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(100, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	stored.Version = formatVersion
	if stored.Certificate, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key); err == nil {
		stored.Key, err = x509.MarshalECPrivateKey(key)
	}
	return stored, err
}

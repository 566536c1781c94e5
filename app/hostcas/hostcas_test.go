package hostcas

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"reflect"
	"testing"
	"time"
)

func TestOnlyWhatThePoolVouchesForIsListed(t *testing.T) {
	issue := func(name string, life time.Duration) []byte {
		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(life), IsCA: true, BasicConstraintsValid: true}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	company, expired, stranger := issue("company", time.Hour), issue("expired", -time.Hour), issue("stranger", time.Hour)
	file := []byte("# a comment\r\n")
	for _, der := range [][]byte{company, expired, company} {
		file = append(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(file)
	if got := trusted(pool, append(decode(file), stranger, []byte("junk"))); !reflect.DeepEqual(got, [][]byte{company}) {
		t.Errorf("%d certificates are listed, not the company's alone", len(got))
	}
}

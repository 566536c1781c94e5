//go:build unix

package macos

import (
	"bytes"
	"encoding/pem"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/guest/wire"
)

func TestProvisioningAPulledImage(t *testing.T) {
	s := newScene(t)
	sudoers := filepath.Join(s.daemon.Root, "etc/sudoers.d/admin-nopasswd")
	if err := errors.Join(os.MkdirAll(filepath.Dir(sudoers), 0o755), os.WriteFile(sudoers, nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	users, passwords := "root 0\nnobody -2\n_mbsetupuser 248\nadmin   501\n", map[string]string{}
	s.program = func(stdin string, argv []string) (string, error) {
		if argv[1] == "-addUser" {
			users, passwords[argv[2]] = users+argv[2]+" "+argv[4]+"\n", stdin
		}
		return users, nil
	}
	request := wire.MacProvision{AdminPassword: "chosen by the host"}
	if err := s.ProvisionMac(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	ran := s.take()
	for words, want := range map[string]int{
		"-addUser user -UID 600 -GID 20 -home /Users/user -password -;": 1, "-admin": 1, "-u admin -disableuser": 1, "-disableuser": 1,
		"autoLoginUser -string user": 1, "disable system/com.openssh.sshd": 1, request.AdminPassword: 0, passwords[wire.MacUser]: 0,
	} {
		if got := strings.Count(ran, words); got != want {
			t.Errorf("%q is %d times in %s", words, got, ran)
		}
	}
	login := filepath.Join(s.daemon.Root, "etc/kcpassword")
	content, _ := os.ReadFile(login)
	if info, err := os.Stat(login); err != nil || info.Mode() != 0o600 || !bytes.Equal(content, kcpassword(passwords[wire.MacUser])) {
		t.Errorf("kcpassword: %v, %v", info, err)
	}
	if _, err := os.Stat(sudoers); err == nil || passwords[wire.MacAdmin] != request.AdminPassword {
		t.Errorf("sudo is left, or the administrator has the password %q", passwords[wire.MacAdmin])
	}
	wantError(t, s.ProvisionMac(t.Context(), request), "already has")
	wantError(t, newScene(t).ProvisionMac(t.Context(), request), "did not make the account")
}

func TestKcpassword(t *testing.T) {
	if got := kcpassword("admin"); len(got) != 12 || string(got[:6]) != "\x1c\xed\x3f\x4a\xbc\xbc" || len(kcpassword("twelve bytes")) != 24 {
		t.Errorf("%x", got)
	}
}

func TestProgramsAreToldOfTheGate(t *testing.T) {
	s := newScene(t)
	var settings string
	var env map[string]string
	s.program = func(stdin string, argv []string) (string, error) {
		if settings += stdin; argv[0] == "/usr/bin/security" {
			return "", errors.New("refused")
		}
		return "", nil
	}
	gate := &Gate{Daemon: s.daemon, SetEnv: func(now map[string]string) error {
		env = now
		return nil
	}}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("gate")})
	err := errors.Join(
		os.MkdirAll(filepath.Join(s.daemon.Root, wire.MacRunDir), 0o755),
		gate.SetSandboxEnv(map[string]string{"MINE": "1"}),
		gate.Announce(t.Context(), netip.MustParseAddrPort("127.0.0.1:4000"), wire.Network{CA: ca}))
	bundle, _ := os.ReadFile(env["SSL_CERT_FILE"])
	if err != nil || env["MINE"] != "1" || env["https_proxy"] != "http://127.0.0.1:4000" || !bytes.Contains(bundle, ca) ||
		!strings.Contains(settings, "HTTPSPort # 4000\n") || !strings.Contains(s.take(), "add-trusted-cert") {
		t.Errorf("%v, %s, %v", env, settings, err)
	}
	if status, err := s.MacStatus(t.Context()); err != nil || status.GateRefusal != "refused" {
		t.Errorf("the host is not told of the keychain's refusal: %+v, %v", status, err)
	}
}

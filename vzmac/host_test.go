//go:build unix

package vzmac

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/hypervisor"
	"belljar/vzmac/protocol"
)

func TestEachNeedIsChecked(t *testing.T) {
	for _, c := range []struct {
		change       func(*host)
		failed, says string
		available    bool
	}{
		{func(*host) {}, "", "", true},
		{func(h *host) { h.facts.Version = "14" }, "", "", true},
		{func(h *host) { h.facts.Version = "26.0.1" }, "", "", true},
		{func(h *host) { h.facts.Version = "13.7.1" }, "macOS version", "needs 14 or later", false},
		{func(h *host) { h.facts.Translated = true }, "chip", "for Intel Macs", false},
		{func(h *host) { h.facts.Hypervisor = false }, "chip", "cannot run virtual machines", false},
		{func(h *host) { h.facts.Helper = "" }, "entitlement", "is missing", false},
		{func(h *host) { h.facts.Unentitled = errors.New("not signed") }, "entitlement", "not signed", false},
		{func(h *host) { h.free.Store(3e9) }, "free space", "3 GB", true},
	} {
		h := newHost("/a")
		c.change(h)
		b := New(h)
		status, checks := b.Probe(t.Context()), b.Examine(t.Context(), "/a")
		require.Len(t, checks, 4)
		assert.Equal(t, c.available, len(status.Accelerators) == 1, c.failed)
		for _, check := range checks {
			if assert.Equal(t, check.Name != c.failed, check.OK, check) && !check.OK {
				assert.Contains(t, check.Detail, c.says)
				assert.NotEmpty(t, check.Hint)
				assert.Equal(t, !c.available, status.Detail == check.Detail)
			}
		}
	}
}

func TestAnIntelMacRunsLinuxAlone(t *testing.T) {
	h := newHost("/a")
	assert.Equal(t, []hypervisor.OS{hypervisor.Linux, hypervisor.MacOS}, New(h).Probe(t.Context()).Guests)
	h.facts.Arch = "amd64"
	status := New(h).Probe(t.Context())
	assert.Equal(t, []hypervisor.OS{hypervisor.Linux}, status.Guests)
	assert.Len(t, status.Accelerators, 1)
}

func TestTheHelperIsFoundAndItsSignatureRead(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path), os.WriteFile(path, []byte(content), 0o700)))
		return path
	}
	link := filepath.Join(dir, "link")
	require.NoError(t, os.Symlink(write("opt/bin/belljar", ""), link))
	assert.Empty(t, findHelper(link))

	// This codesign prints the helper's content as its entitlements.
	codesign := write("codesign", "#!/bin/sh\ngrep . \"$5\"")
	shipped, err := os.ReadFile("cmd/belljar-vz/entitlements.plist")
	require.NoError(t, err)
	var s signature
	for _, c := range []struct {
		content  string
		entitled bool
	}{{"", false}, {"<key>" + entitlement + "</key><false/>", false}, {string(shipped), true}} {
		helper := write("opt/lib/belljar/belljar-vz", c.content)
		require.Equal(t, helper, findHelper(link))
		assert.Equal(t, c.entitled, s.check(t.Context(), codesign, helper) == nil, c.content)
	}
	assert.Error(t, s.check(t.Context(), codesign, write("opt/bin/belljar-vz", "another")))
}

func TestAppleErrorsArePutIntoWords(t *testing.T) {
	for _, c := range []struct {
		code       int
		text, says string
	}{
		{1, "Internal Virtualization error.", "restart the Mac"},
		{1, "Failed to create new HostKey. Interaction is not allowed with the Security Server.", "Log in"},
		{2, `The process doesn’t have the “com.apple.security.virtualization” entitlement.`, "Install Belljar again"},
		{2, "Virtualization is not available on this hardware.", "on the Mac itself"},
		{2, "Failed to lock auxiliary storage.", "Wait a moment"},
		{2, "The memory size is too large.", "less memory_mb"},
		{3, "", "start it again"}, {4, "", "start it again"}, {5, "", "Get the image again"}, {6, "", "Stop one"},
		{7, "", "connection"}, {8, "", "Free some space"}, {10, "", "Update macOS"},
		{11, "permission denied", "Unlock"}, {11, "No space left on device", "Free some space"}, {11, "", "try again"},
		{12, "Permission denied", "Unlock"}, {12, "invalid argument", "afresh"},
		{10001, "", "connection"}, {10002, "", "connection"}, {10003, "", "Update macOS"}, {10004, "", "Download"},
		{10005, "", "Download"}, {10006, "", "Update macOS"}, {10007, "", "online"},
	} {
		failure, ok := errors.AsType[*hypervisor.Failure](explain(&protocol.Error{Domain: protocol.DomainVZ, Code: c.code, Text: c.text}))
		require.True(t, ok)
		assert.Contains(t, failure.Hint, c.says, "code %d", c.code)
	}
	assert.Equal(t, tryAgain, meaningOf(&protocol.Error{Domain: "NSPOSIXErrorDomain", Code: codeLimit}).hint)
}

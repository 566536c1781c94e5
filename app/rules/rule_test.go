package rules

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/app/fault"
)

var typedRules = map[string]string{
	"example.com":                      "example.com",
	"HTTPS://Example.com/":             "example.com",
	"example.com.":                     "example.com",
	"\uFEFF \texample.com\u00a0\r\n":   "example.com",
	"https://example.com/#top":         "example.com",
	"https://example.com/*":            "example.com",
	"Bücher.example":                   "xn--bcher-kva.example",
	"例え。テスト":                           "xn--r8jz45g.xn--zckzah",
	"ＥＸＡＭＰＬＥ.com":                      "example.com",
	"r3---sn_1.example":                "r3---sn_1.example",
	"*.Example.ORG.":                   "*.example.org",
	"*.me.github.io":                   "*.me.github.io",
	"example.net:022":                  "example.net:22",
	"ssh://example.net":                "example.net:22",
	"http://example.com:8080/":         "example.com:8080",
	"get   API.example.com/repos/*":    "GET api.example.com/repos/*",
	"POST https://example.com/a%2Fb/ü": "POST example.com/a%2Fb/%C3%BC",
	"0x08080808":                       "8.8.8.8",
	"[2606:4700:0::1]:53":              "[2606:4700::1]:53",
	"2606:4700::1":                     "[2606:4700::1]",
}

var refusedRules = map[string]string{
	"": "empty", " \r\n": "empty", "*": "default", "https://": "no host",
	"*.com": "public suffix", "*.co.uk": "public suffix", "*.github.io": "public suffix", "*.COM.": "public suffix",
	"*.test": "public suffix", "com": "public suffix", "*.中国": "public suffix",
	"a.*.com": "start of a name", "*example.com": "start of a name", "*.8.8.8.8": "no names below",
	"a.test b.test": "one host", "FETCH a.test": "one host", "a.test,b.test": "only letters",
	"me@a.test": "user name", "a.test\x00.b.test": "only letters", "a..test": "between dots", "a\xff.test": "international",
	"a.test:0": "port", "a.test:65536": "port", "a.test:": "port", "a.test:http": "port", "ftp://a.test": "scheme",
	"a.test/?q=1": "query", "a.test/a/../b": "..", "a.test/a*": "stands alone",
	"8.8.8.0/24": "range", "1.2.3.256": "not an IP address", "fe80::1%eth0": "neither",
	strings.Repeat("a", 64) + ".test": "63", strings.Repeat("a.", 130) + "test": "too long",
}

func TestRulesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range typedRules {
		if rule, err := Parse(typed); err != nil || rule.String() != want {
			t.Errorf("%q is %q, not %q: %v", typed, rule, want, err)
		}
	}
}

func TestNonsenseIsRefusedByName(t *testing.T) {
	for typed, why := range refusedRules {
		_, err := Parse(typed)
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), why) || !strings.Contains(err.Error(), fmt.Sprintf("%.120q", typed)) {
			t.Errorf("%q gave %v, not %q", typed, err, why)
		}
	}
}

func TestEverySpellingOfAnAddressIsOneHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Uint32().Draw(t, "address")
		a, b, c, d := byte(n>>24), byte(n>>16), byte(n>>8), byte(n)
		want := netip.AddrFrom4([4]byte{a, b, c, d}).String()
		for _, spelling := range []string{
			want + ".", "::ffff:" + want, fmt.Sprintf("[::FFFF:%x:%x]", n>>16, n&0xffff), fmt.Sprint(n), fmt.Sprintf("0X%X", n), fmt.Sprintf("0%o", n),
			fmt.Sprintf("%d.%d", a, n&0xffffff), fmt.Sprintf("0x%x.0%o.%d", a, b, n&0xffff),
		} {
			if host, err := ParseHost(spelling); host != want || !IsAddress(host) {
				t.Fatalf("%s is %q, not %s: %v", spelling, host, want, err)
			}
		}
	})
}

func TestOnlyThePublicInternetIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808",
		false: `0.0.0.0 127.0.0.2 10.1.1.1 172.31.0.1 192.168.1.1 100.64.0.1 169.254.169.254 168.63.129.16 198.19.0.1 224.0.0.1
			255.255.255.255 :: ::1 ::7f00:1 fe80::1%eth0 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:c0a8:101:: 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if IsPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: public is not %v", address, want)
			}
		}
	}
}

func TestSite(t *testing.T) {
	for host, want := range map[string]string{
		"www.example.co.uk": "example.co.uk", "a.me.github.io": "me.github.io", "github.io": "github.io", "8.8.8.8": "8.8.8.8", "localhost": "localhost",
	} {
		if got := Site(host); got != want {
			t.Errorf("%s is of %s, not %s", host, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, table := range []map[string]string{typedRules, refusedRules} {
		for typed := range table {
			f.Add(typed)
		}
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if host, err := ParseHost(typed); err == nil {
			if again, err := ParseHost(host); again != host || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:") != "" {
				t.Errorf("the host %q is %q, and then %q: %v", typed, host, again, err)
			}
		}
		if rule, err := Parse(typed); err == nil {
			if again, err := Parse(rule.String()); again != rule {
				t.Errorf("the rule %q is %q, and then %q: %v", typed, rule, again, err)
			}
		}
	})
}

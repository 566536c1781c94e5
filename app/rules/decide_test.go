package rules

import (
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/app/client"
)

func compile(t rapid.TB, network client.Network) *Set {
	t.Helper()
	set, err := Compile(network)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestNothingMeansDeny(t *testing.T) {
	for _, set := range []*Set{nil, compile(t, client.Network{}), compile(t, client.Network{Allow: []string{}})} {
		if set.Covers("a.test", 443) || set.DecideRequest("a.test", 80, "GET", "/").Verdict != Deny {
			t.Errorf("%+v allows", set)
		}
	}
}

func TestBadNetworksAreRefused(t *testing.T) {
	for why, network := range map[string]client.Network{
		"it is empty":           {Allow: []string{""}},
		"public suffix":         {Deny: []string{"*.com"}},
		"deny, ask or allow":    {Default: "yes"},
		`"localhost:3000"`:      {Allow: []string{"localhost:3000"}},
		`"192.168.1.1"`:         {Allow: []string{"192.168.1.1"}},
		"70000":                 {HostPorts: []int{70000}},
		"no * or path":          {Hosts: map[string]string{"*.a.test": "127.0.0.1"}},
		"as in 127.0.0.1:3000":  {Hosts: map[string]string{"a.test:80": "3000"}},
		"8080 is only a number": {Hosts: map[string]string{"8080": "127.0.0.1:3000"}},
		"3000 is only a number": {Hosts: map[string]string{"a.test": " 3000:80 "}},
		"5173 is only a number": {Allow: []string{"5173"}},
		"22 is only a number":   {Deny: []string{"22"}},
		"also leads to":         {Hosts: map[string]string{"a.test": "127.0.0.1", "A.test": "127.0.0.2"}},
	} {
		if _, err := Compile(network); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%+v gave %v, not %q", network, err, why)
		}
	}
	if _, err := CompileHosts([]string{"GET a.test/x"}); err == nil {
		t.Error("a secret's host has a path")
	}
}

func TestConnections(t *testing.T) {
	const byDefault Verdict = -1
	for otherwise, fallback := range map[string]Verdict{"": Deny, "Ask": Ask, "allow": Allow} {
		set := compile(t, client.Network{
			Default: otherwise, Allow: []string{"a.test", "*.example.org", "git.test:22", "8.8.8.8:53"}, Deny: []string{"ads.example.org"},
			Hosts: map[string]string{"shop.test": "127.0.0.1:3000"}, HostPorts: []int{5173},
		})
		for to, want := range map[Endpoint]Verdict{
			{"a.test", 80}: Allow, {"a.test", 443}: Allow, {"a.test", 8443}: byDefault, {"a.test", 0}: Deny,
			{"xa.test", 443}: byDefault, {"a.test.b.test", 443}: byDefault, {"www.a.test", 443}: byDefault,
			{"a.b.example.org", 443}: Allow, {"example.org", 443}: byDefault, {"xexample.org", 443}: byDefault,
			{"ads.example.org", 443}: Deny, {"ads.example.org", 8080}: Deny,
			{"git.test", 22}: Allow, {"git.test", 443}: byDefault, {"shop.test", 80}: byDefault,
			{"8.8.8.8", 53}: Allow, {"8.8.8.8", 443}: Deny, {"127.0.0.1", 5173}: Deny, {"::1", 80}: Deny,
			{"localhost", 5173}: Allow, {"localhost", 80}: Deny, {"app.localhost", 5173}: Deny,
		} {
			if want == byDefault {
				want = fallback
			}
			if got := set.Decide(to.Host, to.Port); got.Verdict != want || got.Reason == "" {
				t.Errorf("under %q, %v: %+v, not %v", otherwise, to, got, want)
			}
		}
	}
}

func TestRequests(t *testing.T) {
	set := compile(t, client.Network{
		Default: "ask", Allow: []string{"GET a.test/docs/*", "PUT a.test/users/*/name", "b.test"}, Deny: []string{"b.test/admin/*", "DELETE b.test"},
	})
	for want, requests := range map[Verdict][]string{
		Allow: {"GET a.test /docs/a/b", "HEAD a.test /docs/", "GET a.test /docs/a%2Fb", "PUT a.test /users/me/name", "POST b.test /administrator"},
		Deny: {
			"POST a.test /docs/a", "get a.test /docs/a", "GET a.test /", "GET a.test /docsx", "GET a.test /Docs/a", "GET a.test *",
			"GET a.test /docs/../x", "GET a.test /docs/%2e%2E/x", "GET a.test /docs/..;/x", `GET a.test /docs/..\x`, "GET a.test /docs/%252e%252e%252fx",
			"PUT a.test /users/a%2Fb/name", "PUT a.test /users/me/name/x", "DELETE b.test /", "delete b.test /x",
			"GET b.test /admin", "GET b.test //ADMIN/x", "GET b.test /%61dmin/x", "GET b.test /admin;a/x", "GET b.test /./admin", "GET b.test /x/../admin",
		},
	} {
		for _, request := range requests {
			f := strings.Fields(request)
			if got := set.DecideRequest(f[1], 443, f[0], f[2]); got.Verdict != want {
				t.Errorf("%s: %+v", request, got)
			}
		}
	}
}

func TestAnEntryWithAPortWinsInHosts(t *testing.T) {
	set := compile(t, client.Network{Hosts: map[string]string{"Shop.test": "LOCALHOST", "shop.test:80": " http://127.0.0.1:3000/"}})
	for port, want := range map[int]Endpoint{80: {"127.0.0.1", 3000}, 443: {"localhost", 443}, 22: {}} {
		if got, _ := set.Route("shop.test", port); got != want {
			t.Errorf("port %d leads to %v", port, got)
		}
	}
}

// The tables decide as reading the lists from top to bottom would.
func TestDecideAgreesWithAScan(t *testing.T) {
	hosts := rapid.StringMatching(`([ab]{1,2}\.){1,3}test`)
	lists := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Rule {
		return Rule{Wildcard: rapid.Bool().Draw(t, "wildcard"), Host: hosts.Draw(t, "host"), Port: rapid.SampledFrom([]int{0, 22, 443}).Draw(t, "port")}
	}), 0, 20)
	texts := func(list []Rule) (texts []string) {
		for _, rule := range list {
			texts = append(texts, rule.String())
		}
		return texts
	}
	rapid.Check(t, func(t *rapid.T) {
		allow, deny := lists.Draw(t, "allow"), lists.Draw(t, "deny")
		set := compile(t, client.Network{Allow: texts(allow), Deny: texts(deny)})
		if again := compile(t, set.Network()).Network(); !reflect.DeepEqual(again, set.Network()) {
			t.Fatalf("%v compiles to %v", set.Network(), again)
		}
		for _, host := range rapid.SliceOfN(hosts, 10, 10).Draw(t, "hosts") {
			for _, port := range []int{22, 80, 443} {
				fits := func(r Rule) bool {
					named := r.Wildcard && strings.HasSuffix(host, "."+r.Host) || !r.Wildcard && host == r.Host
					return named && (r.Port == port || r.Port == 0 && port != 22)
				}
				if want := slices.ContainsFunc(allow, fits) && !slices.ContainsFunc(deny, fits); set.Covers(host, port) != want {
					t.Fatalf("%s:%d: %+v", host, port, set.Decide(host, port))
				}
			}
		}
	})
}

// FuzzPath plays a server that decodes a path and then tidies it.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{"/docs/a", "/docs/..%2fx", "/x/%2e%2e/docs/a", `/docs/a\..\..\x`, "//docs/./a"} {
		f.Add(seed)
	}
	only := compile(f, client.Network{Allow: []string{"a.test/docs/*"}})
	except := compile(f, client.Network{Allow: []string{"a.test"}, Deny: []string{"a.test/docs/*"}})
	f.Fuzz(func(t *testing.T, sent string) {
		decoded, err := url.PathUnescape(sent)
		if err != nil {
			return
		}
		wrong := only
		if strings.HasPrefix(path.Clean(strings.ReplaceAll(decoded, `\`, "/"))+"/", "/docs/") {
			wrong = except
		}
		if wrong.DecideRequest("a.test", 443, "GET", sent).Verdict != Deny {
			t.Errorf("%q passes %v", sent, wrong.Network())
		}
	})
}

package bench

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"belljar/app/client"
	"belljar/app/rules"
)

const downloadRounds = 3

func measureGuards(ctx context.Context, l *lab) ([]Result, error) {
	if err := l.copyScripts(ctx); err != nil {
		return nil, err
	}
	var results []Result
	for i, part := range []struct {
		name    string
		measure func(context.Context, *lab) ([]Result, error)
	}{{"downloads", measureDownloads}, {"connections", measureCrowd}, {"rules", measureRules}, {"folders", measureFolders}} {
		l.say("Timing "+part.name, 81+2*i)
		found, err := part.measure(ctx, l)
		if err != nil {
			return nil, fmt.Errorf("timing %s: %w", part.name, err)
		}
		results = append(results, found...)
	}
	return results, nil
}

func measureDownloads(ctx context.Context, l *lab) ([]Result, error) {
	plain, secure := l.origin.plain.Addr().String(), l.origin.secure.Addr().String()
	if _, err := l.SetNetwork(ctx, l.id, client.Network{
		Allow: []string{plainHost, passedHost, "GET " + openedHost + "/bytes/*"},
		Hosts: map[string]string{plainHost + ":80": plain, passedHost + ":443": secure, openedHost + ":443": secure},
	}); err != nil {
		return nil, err
	}
	downloads := []struct {
		name, url string
		with      func(ctx context.Context, url string, mib int) (float64, error)
		mib       int
		target    float64
		speeds    []float64
	}{
		{name: "gate_download_vs_stream", url: "http://" + plainHost, with: l.drain, mib: 200, target: 0.7},
		{name: "gate_opened_tls_vs_stream", url: "https://" + openedHost, with: l.drain, mib: 100, target: 0.5},
		// This shows what the guest's own decryption costs.
		{name: "gate_passed_tls_vs_stream", url: "https://" + passedHost, with: l.drain, mib: 100},
		{name: "gate_curl_vs_stream", url: "http://" + plainHost, with: l.curl, mib: 200},
		{name: "gate_curl_opened_tls_vs_stream", url: "https://" + openedHost, with: l.curl, mib: 50},
	}
	var raw []float64
	for range downloadRounds {
		speed, err := l.SpeedTest(ctx, l.id)
		if err != nil {
			return nil, err
		}
		raw = append(raw, speed.ToGuest)
		for i, d := range downloads {
			speed, err := d.with(ctx, d.url, d.mib)
			if err != nil {
				return nil, err
			}
			downloads[i].speeds = append(downloads[i].speeds, speed)
		}
	}
	var results []Result
	for _, d := range downloads {
		results = append(results, share(d.name, median(d.speeds), median(raw), d.target))
	}
	opened, passed := median(downloads[1].speeds), median(downloads[2].speeds)
	return append(results, share("gate_opened_vs_passed_tls", opened, passed, 0)), nil
}

// drain returns the MiB/s of a reader that, like the stream's, only drops the bytes.
func (l *lab) drain(ctx context.Context, url string, mib int) (speed float64, err error) {
	out, err := l.run(ctx, fmt.Sprint("python3 download.py ", url, " ", mib))
	if err == nil {
		_, err = fmt.Sscan(out, &speed)
	}
	return speed, err
}

// curl returns the MiB/s of a download, from its first byte to its last.
func (l *lab) curl(ctx context.Context, url string, mib int) (float64, error) {
	out, err := l.run(ctx, fmt.Sprintf(`curl -fsS -o /dev/null -w '%%{size_download} %%{time_starttransfer} %%{time_total}' %s/bytes/%d`, url, mib))
	if err != nil {
		return 0, err
	}
	var size int
	var first, last float64
	if _, err := fmt.Sscan(out, &size, &first, &last); err != nil || size != mib<<20 {
		return 0, fmt.Errorf("curl printed %.100q", out)
	}
	return float64(mib) / (last - first), nil
}

func measureCrowd(ctx context.Context, l *lab) ([]Result, error) {
	out, err := l.run(ctx, fmt.Sprint("python3 crowd.py ", crowdSize))
	if err != nil {
		return nil, err
	}
	var answered float64
	_, err = fmt.Sscan(out, &answered)
	return []Result{compare("gate_connections_at_once", "connections", answered, crowdSize, answered/crowdSize, 1)}, err
}

// measureRules asks both lists about as many sites, so that only their length differs.
// Asking about every site of the long one adds the misses of the processor's caches.
func measureRules(context.Context, *lab) ([]Result, error) {
	var times [3][]float64
	for range 5 {
		for i, size := range []struct{ rules, asked int }{{10, 10}, {10_000, 10}, {10_000, 10_000}} {
			ns, err := decisionTime(size.rules, size.asked)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], ns)
		}
	}
	few, many, scattered := median(times[0]), median(times[1]), median(times[2])
	return []Result{
		compare("decision_10000_rules_vs_10", "ns", many, few, few/many, 0.5),
		compare("decision_10000_sites_vs_10", "ns", scattered, few, few/scattered, 0),
	}, nil
}

// decisionTime is the mean for hits and misses on rules of every kind, from all over the list.
func decisionTime(count, asked int) (float64, error) {
	site := func(n int) string { return fmt.Sprintf("site%05d.example", n) }
	var network client.Network
	for n := range count {
		list := &network.Allow
		if n%5 == 4 {
			list = &network.Deny
		}
		*list = append(*list, fmt.Sprintf([]string{"%s", "*.%s", "%s:22", "GET %s/docs/*", "%s"}[n%5], site(n)))
	}
	hosts := make([]string, 10_000)
	for i := range hosts {
		const stride = 1001
		hosts[i] = []string{"", "www.", "other-"}[i%3] + site(i%asked*stride%count)
	}
	set, err := rules.Compile(network)
	if err != nil {
		return 0, err
	}
	runtime.GC() // or the garbage of compiling would be collected meanwhile
	// A pass is short, so the median is one that nothing interrupted.
	passes := make([]float64, 21)
	for i := range passes {
		began := time.Now()
		for _, host := range hosts {
			set.DecideRequest(host, 443, "GET", "/docs/page")
		}
		passes[i] = float64(time.Since(began).Nanoseconds()) / float64(len(hosts))
	}
	return median(passes), nil
}

package bench

import (
	"context"
	"fmt"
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
			downloads[i].speeds = append(d.speeds, speed)
		}
	}
	var results []Result
	for _, d := range downloads {
		results = append(results, share(d.name, median(d.speeds), median(raw), d.target))
	}
	return results, nil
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

func measureRules(context.Context, *lab) ([]Result, error) {
	var few, many []float64
	for range 5 {
		for count, times := range map[int]*[]float64{10: &few, 10_000: &many} {
			ns, err := decisionTime(count)
			if err != nil {
				return nil, err
			}
			*times = append(*times, ns)
		}
	}
	return []Result{compare("decision_10000_rules_vs_10", "ns", median(many), median(few), median(few)/median(many), 0.5)}, nil
}

// decisionTime is the mean for a mix of hits and misses, spread over rules of every kind.
func decisionTime(count int) (float64, error) {
	var network client.Network
	hosts := make([]string, 10_000)
	for i := range hosts {
		n := i % count
		site := fmt.Sprintf("site%05d.example", n)
		rule := []string{site, "*." + site, site + ":22", "GET " + site + "/docs/*", site}[n%5]
		hosts[i] = []string{site, "www." + site, "other-" + site}[i%3]
		switch {
		case i >= count:
		case n%5 == 4:
			network.Deny = append(network.Deny, rule)
		default:
			network.Allow = append(network.Allow, rule)
		}
	}
	set, err := rules.Compile(network)
	if err != nil {
		return 0, err
	}
	const passes = 10
	began := time.Now()
	for range passes {
		for _, host := range hosts {
			set.DecideRequest(host, 443, "GET", "/docs/page")
		}
	}
	return float64(time.Since(began).Nanoseconds()) / float64(passes*len(hosts)), nil
}

package alert

import "testing"

func FuzzAddress(f *testing.F) {
	f.Add("alertmanager://a:9093,b:9093/prefix")
	f.Add("alertmanager+https://[::1]")
	f.Fuzz(func(t *testing.T, text string) {
		urls, err := ParseAddress(text)
		for _, u := range urls {
			if err == nil && (u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https") {
				t.Errorf("%q gives %q", text, u)
			}
		}
	})
}

package http

import "net/http"

const maxRedirects = 5

// RoundTrip sends a request, and follows the redirects that repeat it.
func (d *Driver) RoundTrip(request *http.Request) (*http.Response, error) {
	for hops := 0; ; hops++ {
		answer, err := d.transport.RoundTrip(sentOnce(request))
		if err != nil || hops == maxRedirects || !repeats(request, answer) {
			return answer, err
		}
		_ = answer.Body.Close()
		request = request.Clone(request.Context())
		request.URL, _ = answer.Location() // repeats has read it
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}

// repeats reports whether an answer asks for the same request again, at the same host. Turning a POST
// into a GET would lose its data, and another host is one that the config doesn't name.
func repeats(request *http.Request, answer *http.Response) bool {
	switch answer.StatusCode {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		if request.Method != http.MethodGet && request.Method != http.MethodHead {
			return false
		}
	default:
		return false
	}
	next, err := answer.Location()
	return err == nil && next.Host == request.URL.Host && next.Scheme == request.URL.Scheme
}

// noRedirect keeps an http.Client from following those that RoundTrip didn't.
func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

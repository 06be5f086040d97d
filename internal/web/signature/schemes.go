package signature

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/undercover/undercover/internal/data/value"
)

// claim is what a request's headers say of its body.
type claim struct {
	// signatures has more than one while the sender rotates its secret.
	signatures []string
	// prefix is signed before the body.
	prefix        string
	timestamp, id string
}

type scheme struct {
	read  func(http.Header, *Options) claim
	timed bool
	// idInBody is for a provider whose headers don't name the delivery.
	idInBody func(body []byte) string
}

var schemes = map[string]scheme{
	"github":   {read: github},
	"stripe":   {read: stripe, timed: true, idInBody: field("id")},
	"slack":    {read: slack, timed: true, idInBody: field("event_id")},
	"standard": {read: standard, timed: true},
	"hmac":     {read: plain},
}

func github(h http.Header, _ *Options) claim {
	return claim{signatures: tagged(h.Get("X-Hub-Signature-256"), ",", "sha256="), id: h.Get("X-GitHub-Delivery")}
}

func stripe(h http.Header, _ *Options) claim {
	header := h.Get("Stripe-Signature")
	timestamp := cmp.Or(tagged(header, ",", "t=")...)
	return claim{signatures: tagged(header, ",", "v1="), prefix: timestamp + ".", timestamp: timestamp}
}

func slack(h http.Header, _ *Options) claim {
	timestamp := h.Get("X-Slack-Request-Timestamp")
	return claim{signatures: tagged(h.Get("X-Slack-Signature"), ",", "v0="), prefix: "v0:" + timestamp + ":", timestamp: timestamp}
}

// standard also reads the names that Svix had for the headers before the standard.
func standard(h http.Header, _ *Options) claim {
	get := func(name string) string { return cmp.Or(h.Get("Webhook-"+name), h.Get("Svix-"+name)) }
	id, timestamp := get("Id"), get("Timestamp")
	return claim{signatures: tagged(get("Signature"), " ", "v1,"), prefix: id + "." + timestamp + ".", timestamp: timestamp, id: id}
}

func plain(h http.Header, o *Options) claim {
	text := strings.TrimPrefix(h.Get(cmp.Or(o.Header, defaultHeader)), cmp.Or(o.Algorithm, "sha256")+"=")
	c := claim{signatures: []string{text}, id: h.Get(o.IDHeader), timestamp: h.Get(o.TimestampHeader)}
	if o.TimestampHeader != "" {
		c.prefix = c.timestamp + "."
	}
	return c
}

// tagged returns the items of a list that start with a tag, without it.
func tagged(list, separator, tag string) (items []string) {
	for item := range strings.SplitSeq(list, separator) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(item), tag); ok {
			items = append(items, rest)
		}
	}
	return items
}

func field(name string) func([]byte) string {
	return func(body []byte) string {
		v, _ := value.ParseJSON(body) // a form has no id
		fields, _ := v.(*value.Object)
		return value.Text(fields.Get(name))
	}
}

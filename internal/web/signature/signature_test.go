package signature

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const oddBody = "{ \"id\" :  \"evt_1\",\n  \"name\":\"Andr\\u00e9\" }\n"

// None of these signatures was made by this package.
var published = []struct {
	source   string
	options  Options
	secret   string
	body     string
	headers  []string
	signedAt int64
	id       string
}{
	{
		"GitHub's manual", Options{Scheme: "github"}, "It's a Secret to Everybody", "Hello, World!",
		[]string{"X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17", "X-GitHub-Delivery", "d-1"}, 0, "d-1",
	},
	{
		"@octokit/webhooks-methods 6.0.0", Options{Scheme: "github"}, "It's a Secret to Everybody", oddBody,
		[]string{"X-Hub-Signature-256", "sha256=b7c0f85c77876280976e80ab0477c430449bf1fd492081a357d5a82729fa78bc"}, 0, "",
	},
	{
		"stripe 23.4.0 for Node.js", Options{Scheme: "stripe"}, "whsec_test_secret", oddBody,
		[]string{"Stripe-Signature", "t=1798761600,v1=00,v1=a0203fda776d960dddd5ef34230848deaec7128d78ecc970c09a79e7bc44bc2c,v0=00"}, 1798761600, "evt_1",
	},
	{
		"Slack's manual", Options{Scheme: "slack"}, "8f742231b10e8888abcd99yyyzzz85a5",
		"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA" +
			"&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554" +
			"%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
		[]string{"X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503", "X-Slack-Request-Timestamp", "1531420618"}, 1531420618, "",
	},
	{
		"Standard Webhooks' test value", Options{Scheme: "standard"}, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`,
		[]string{"Webhook-Signature", "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", "Webhook-Id", "msg_p5jXN8AQM9LWM0D4loKWxJek", "Webhook-Timestamp", "1614265330"},
		1614265330, "msg_p5jXN8AQM9LWM0D4loKWxJek",
	},
	{
		"RFC 4231, case 2", Options{Scheme: "hmac"}, "Jefe", "what do ya want for nothing?",
		[]string{"X-Signature", "sha256=5BDCC146BF60754E6A042426089575C75A003F089D2739839DEC58B964EC3843"}, 0, "",
	},
	{
		"RFC 2202, case 2, in base64", Options{Scheme: "hmac", Algorithm: "sha1", Header: "X-Proof", IDHeader: "X-Id"}, "Jefe", "what do ya want for nothing?",
		[]string{"X-Proof", "7/zfauXrL6LSdBbV8YTfnCWafHk=", "X-Id", "7"}, 0, "7",
	},
}

func TestPublishedSignatures(t *testing.T) {
	for _, c := range published {
		t.Run(c.source, func(t *testing.T) {
			header, at := http.Header{}, time.Unix(c.signedAt, 0)
			for pair := range slices.Chunk(c.headers, 2) {
				header.Set(pair[0], pair[1])
			}
			verify := func(header http.Header, body string, now time.Time, secrets ...string) (string, error) {
				c.options.Secrets = secrets
				v, err := New(c.options)
				require.NoError(t, err)
				return v.Verify(header, []byte(body), now)
			}
			id, err := verify(header, c.body, at.Add(4*time.Minute), "b2xk", c.secret)
			require.NoError(t, err)
			require.Equal(t, c.id, id)

			_, err = verify(header, c.body, at, "b2xk")
			require.ErrorIs(t, err, ErrMismatch)
			_, err = verify(header, c.body+" ", at, c.secret)
			require.ErrorIs(t, err, ErrMismatch)
			_, err = verify(http.Header{}, c.body, at, c.secret)
			require.ErrorIs(t, err, ErrUnsigned)
			for _, off := range []time.Duration{6 * time.Minute, -6 * time.Minute} {
				_, err = verify(header, c.body, at.Add(off), c.secret)
				if c.signedAt != 0 {
					require.ErrorIs(t, err, ErrStale)
				}
			}
		})
	}
}

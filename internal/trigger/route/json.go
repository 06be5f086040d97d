package route

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/web/inbound"
)

// RoutedMessage is the JSON body of POST /route.
type RoutedMessage struct {
	Type    string    `json:"type"`
	Verb    string    `json:"verb"`
	Noun    string    `json:"noun"`
	Version string    `json:"version,omitzero"`
	Payload value.Doc `json:"payload,omitzero"`
}

// addressFields are the names of an address's parts, in a message and in `event`.
var addressFields = []string{"type", "verb", "noun", "version"}

// route takes POST /route, and answers with the job's result.
func route(d *inbound.Delivery) error {
	contentType := d.GetHeader("Content-Type")
	if wire.IsXML(contentType) || bytes.HasPrefix(bytes.TrimLeft(d.Body, " \t\r\n\uFEFF"), []byte("<")) {
		return cim(d)
	}
	wait, err := inbound.WaitParameter(d.Context)
	if err != nil {
		return err
	}
	a, err := inbound.Arrival(d.Request, wire.WithMediaType(contentType, wire.JSONType), d.Body)
	if err != nil {
		return err
	}
	address, err := openRouted(a)
	if err != nil {
		return err
	}
	receipts, err := routed(d, address, a)
	if err != nil {
		return err
	}
	answerRouted(d, receipts, wait)
	return nil
}

// answerRouted answers for a JSON message's one job, or for none. Its sender waits without having
// asked to, and may look only at the status, so a broken job is an error.
func answerRouted(d *inbound.Delivery, receipts []intake.Receipt, wait time.Duration) {
	if len(receipts) == 0 {
		inbound.WriteJobs(d.Context, receipts, wait != 0)
		return
	}
	d.NameJobs(receipts)
	receipt := &receipts[0]
	d.Result(receipt, wait)
	switch {
	case receipt.Reply != nil:
		inbound.WriteReply(d.Context, receipt.Reply)
	case receipt.Status == job.Broken:
		detail := fmt.Sprintf("The job %s is broken, and is kept to be requeued: %s", receipt.ID, inbound.FailureText(receipt))
		inbound.WriteProblem(d.Context, http.StatusInternalServerError, detail)
	default:
		inbound.WriteJobs(d.Context, receipts, wait != 0)
	}
}

// openRouted returns a JSON message's address, and leaves its payload as the body. It refuses any
// other key, as a misspelt payload would start a job on nothing.
func openRouted(a *interp.Arrival) (address Address, err error) {
	message, _ := a.Body.Value.(*value.Object)
	var payload any
	for name, v := range message.All() {
		part := slices.Index(addressFields, strings.ToLower(name))
		switch {
		case part >= 0:
			address[part] = strings.TrimSpace(value.Text(v))
		case strings.EqualFold(name, "payload"):
			payload = v
		default:
			hint := suggest.Hint(name, append([]string{"payload"}, addressFields...))
			return address, refusal.New(refusal.Unreadable, "Unable to process: a message has no key %q.%s", name, hint)
		}
	}
	if slices.Contains(address[:3], "") {
		return address, refusal.New(refusal.Unreadable, "Unable to process: a message needs a type, a verb and a noun, beside its version and payload.")
	}
	a.SetBody(wire.Body{Value: payload})
	return address, nil
}

// routed stores the job of the agent that an address leads to. A caller who lacks that agent's
// role doesn't fall through to a wider route.
func routed(d *inbound.Delivery, address Address, a *interp.Arrival, fields ...string) ([]intake.Receipt, error) {
	agent := Match(d.Config, address)
	if agent == nil {
		return nil, refusal.New(refusal.NotFound, "Unable to process: no route matches %s.", address)
	}
	sub, err := d.Submission([]*config.Agent{agent})
	if refused := refusal.As(err); refused != nil {
		return nil, refusal.New(refused.Reason, "Unable to process. %s", refused.Message)
	}
	if err != nil {
		return nil, err
	}
	for i, name := range addressFields {
		fields = append(fields, name, address[i])
	}
	a.Event.Fields = job.Fields(fields...)
	sub.Arrivals = []*interp.Arrival{a}
	return d.Store(sub)
}

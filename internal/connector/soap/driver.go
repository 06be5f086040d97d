package soap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector"
	web "github.com/undercover/undercover/internal/connector/http"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

type driver struct {
	*web.Driver
	namespace string
	version   wire.SOAP
	form      wire.Form
}

func open(c *config.Connector, secrets *config.Secrets) (connector.Driver, error) {
	s := c.Settings.(*Settings)
	d := &driver{web.NewDriver(c, &s.Web, secrets), s.Namespace, wire.SOAP11, wire.Qualified}
	if s.Version == "1.2" {
		d.version = wire.SOAP12
	}
	if s.Elements == "unqualified" {
		d.form = wire.Unqualified
	}
	return d, nil
}

func (d *driver) Call(ctx context.Context, call job.Call) (any, error) {
	soap := cmp.Or(job.PartOf[part](call, kind), &part{})
	envelope, version, err := d.envelope(soap, call.Body.Value())
	if err != nil {
		return nil, err
	}
	request, err := d.Request(ctx, call, envelope, version.ContentType(soap.Action))
	if err != nil {
		return nil, err
	}
	if version == wire.SOAP11 && (soap.Action != "" || request.Header.Get("SOAPAction") == "") {
		// Some servers know the name only in this spelling, which Set would change.
		request.Header.Del("SOAPAction")
		request.Header["SOAPAction"] = []string{strconv.Quote(soap.Action)} //nolint:staticcheck // See above.
	}
	r, err := d.Exchange(request, envelope, call)
	if err != nil {
		return nil, err
	}
	return d.read(r, call)
}

// envelope writes a call's message. A body that is a whole envelope goes as it is, in its own version.
func (d *driver) envelope(soap *part, body any) (_ []byte, _ wire.SOAP, err error) {
	var content []byte
	switch text, isText := body.(string); {
	case soap.Operation != "":
		name := wire.ParseName(soap.Operation)
		name.Space = cmp.Or(name.Space, d.namespace)
		content, err = wire.WriteXML(name, cmp.Or(body, any("")), d.form)
	case isText:
		var root *wire.Element
		if content, root, err = xmlText(text); err == nil && root.Name.Local == "Envelope" {
			whole, err := wire.ReadEnvelope(root)
			return content, cmp.Or(whole, &wire.Envelope{}).Version, explainXML("body", err)
		}
	default:
		content, err = connector.WriteRoot(body, d.form)
	}
	header, errHeader := writeBlocks(soap.Header.Value())
	return d.version.Envelope(header, content), d.version, cmp.Or(explainXML("body", err), explainXML("soap_header", errHeader))
}

func explainXML(key string, err error) error {
	if err != nil {
		err = fmt.Errorf("`%s` can't be sent as SOAP: %w", key, err)
	}
	return err
}

var xmlDeclaration = regexp.MustCompile(`^\x{FEFF}?\s*(<\?xml\s[^>]*>\s*)?`)

// xmlText checks that text is one element, so that it can't reach outside its place in an envelope.
func xmlText(text string) ([]byte, *wire.Element, error) {
	element := []byte(xmlDeclaration.ReplaceAllLiteralString(text, ""))
	root, err := wire.ParseXML("", element)
	return element, root, err
}

// writeBlocks writes a SOAP header: one element as text, or an element for each field of an object.
func writeBlocks(header any) (blocks []byte, err error) {
	switch header := header.(type) {
	case nil:
	case string:
		blocks, _, err = xmlText(header)
	case *value.Object:
		for name, v := range header.All() {
			block, errBlock := wire.WriteXML(wire.ParseName(name), v, wire.Qualified)
			blocks, err = append(blocks, block...), cmp.Or(err, errBlock)
		}
	default:
		err = errors.New("it must be an object or XML, not " + value.Kind(header))
	}
	return blocks, err
}

// read gives a step the content of the response's element. A fault is a failure whatever its status.
func (d *driver) read(r *web.Response, call job.Call) (any, error) {
	var envelope *wire.Envelope
	root, err := wire.ParseXML(r.Header.Get("Content-Type"), r.Data)
	if err == nil {
		envelope, err = wire.ReadEnvelope(root)
	}
	switch {
	case err == nil && envelope.Fault() != nil:
		return nil, d.fault(r, envelope.Fault())
	case r.StatusCode/100 != 2:
		return nil, d.Refusal(r, call)
	case r.TooLarge || len(r.Data) == 0 || err == nil && envelope.Content == nil:
		return r.Result(nil)
	case err != nil:
		// Such as a login page: it mustn't pass for a delivery.
		return nil, r.Fail(fmt.Sprintf("answered %d, but not in SOAP: %v", r.StatusCode, err), r.Value(), false)
	}
	return r.Result(envelope.Content.Value())
}

func (d *driver) fault(r *web.Response, fault *wire.Fault) error {
	// In SOAP 1.1 every fault comes with 500, so only another status adds to what its code says.
	retried := d.Retries(r.StatusCode) && r.StatusCode != http.StatusInternalServerError ||
		fault.OnServer() && d.Retries(http.StatusInternalServerError)
	body := value.NewObject("code", fault.Code, "text", fault.Text, "detail", fault.Detail)
	return r.Fail(fmt.Sprintf("answered with the SOAP fault %s: %s", fault.Code, fault.Text), body, retried)
}

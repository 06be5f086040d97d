package soap

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/internal/hub/intake"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/trigger/message"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/internal/web/openapi"
)

var endpoints = []inbound.Endpoint{
	{Take: wsdl, Operation: openapi.Operation{
		Methods: "GET", Path: "/soap/{service}", ID: "wsdl", Summary: "Describe a web service", Answers: openapi.Gives("Its WSDL.", inbound.XMLBodies[:2]),
	}},
	{Take: call, Refuse: refuseSOAP, Operation: openapi.Operation{
		Methods: "POST", Path: "/soap/{service}", ID: "soap", Summary: "Call a web service's operation, in SOAP 1.1 or 1.2",
		Takes: inbound.XMLBodies, Answers: openapi.Gives("The job's output.", inbound.XMLBodies), Refusals: inbound.XMLBodies,
	}},
	{Take: wsdl, Rest: true, Operation: openapi.Operation{
		Methods: "GET", Path: "/teamworks/webservices/{path}", ID: "teamworksWSDL",
		Summary: "Describe a web service, at IBM BPM's path app/[snapshot/]service.tws", Answers: openapi.Gives("Its WSDL.", inbound.XMLBodies[:2]),
	}},
	{Take: call, Refuse: refuseSOAP, Rest: true, Operation: openapi.Operation{
		Methods: "POST", Path: "/teamworks/webservices/{path}", ID: "teamworksSOAP", Summary: "Call a web service's operation, at IBM BPM's path",
		Takes: inbound.XMLBodies, Answers: openapi.Gives("The job's output.", inbound.XMLBodies), Refusals: inbound.XMLBodies,
	}},
}

// webService returns the agents of the service that the path names, and the fields that IBM's path adds.
func webService(d *inbound.Delivery) ([]*config.Agent, map[string]string, error) {
	name := d.Param("service")
	fields := job.Fields()
	if name == "" {
		path, isService := strings.CutSuffix(d.Param("path"), ".tws")
		parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
		if !isService || len(parts) < 2 || len(parts) > 3 {
			return nil, nil, refusal.New(refusal.NotFound, "The path must be /teamworks/webservices/{app}/{service}.tws, with or without a snapshot after the app.")
		}
		if err := message.CheckApp(d.Config, parts[0]); err != nil {
			return nil, nil, err
		}
		name = parts[len(parts)-1]
		fields = job.Fields("app", parts[0], "snapshot", strings.Join(parts[1:len(parts)-1], ""))
	}
	if agents := d.Config.Triggered(kind, name); len(agents) > 0 {
		return agents, fields, nil
	}
	return nil, nil, refusal.New(refusal.NotFound, "There is no web service %q.%s", name, d.Hint(name, d.Config.TriggerNames(kind)))
}

// wsdl describes the operations that the sender may call.
func wsdl(d *inbound.Delivery) error {
	agents, _, err := webService(d)
	if err != nil {
		return err
	}
	if _, err := d.Submission(agents); err != nil {
		return err
	}
	var namespace string
	for _, a := range agents {
		namespace = cmp.Or(namespace, operationOf(a).Namespace)
	}
	location := url.URL{Scheme: "http", Host: d.Request.Host, Path: d.Request.URL.Path}
	if d.Request.TLS != nil || d.GetHeader("X-Forwarded-Proto") == "https" {
		location.Scheme = "https"
	}
	var operations []wire.Operation
	for _, a := range agents {
		if d.Config.Admits(a, d.Caller) {
			operations = append(operations, published(a))
		}
	}
	document, err := wire.WriteWSDL(operations, namespace, location.String())
	if err == nil {
		d.Data(http.StatusOK, wire.SOAP11.ContentType(""), document)
	}
	return err
}

// call takes a call to a published operation, and answers with its job's result.
func call(d *inbound.Delivery) error {
	agents, fields, err := webService(d)
	if err != nil {
		return err
	}
	root, err := wire.ParseXML(d.GetHeader("Content-Type"), d.Body)
	if err != nil {
		return refusal.New(refusal.Unreadable, "The request isn't valid XML: %v.", err)
	}
	envelope, a, err := OpenEnvelope(d, root)
	if err != nil {
		return err
	}
	sub, err := operation(d, agents, envelope.Content, a)
	if err != nil {
		return err
	}
	a.Event.Fields = fields
	wait, err := inbound.WaitParameter(d.Context)
	if err != nil {
		return err
	}
	receipts, err := d.Store(sub)
	if err != nil {
		return err
	}
	// With no job, the agent's `if` has said no, and the response is empty.
	receipt := &intake.Receipt{Status: job.Done}
	d.NameJobs(receipts)
	if len(receipts) > 0 {
		receipt = &receipts[0]
		d.Result(receipt, wait)
	}
	writeResponse(d.Context, sub.Agents[0], envelope, receipt)
	return nil
}

// OpenEnvelope reads a request's envelope: its version, which its faults then have too, its login
// and its id. The arrival has no body yet.
func OpenEnvelope(d *inbound.Delivery, root *wire.Element) (*wire.Envelope, *interp.Arrival, error) {
	envelope, err := wire.ReadEnvelope(root)
	if errors.Is(err, wire.ErrSOAPVersion) {
		d.Refuse = FaultWriter(wire.SOAP11, wire.VersionMismatchFault, nil)
	}
	if err != nil {
		return nil, nil, refusal.New(refusal.Unreadable, "The request can't be read: %v.", err)
	}
	d.Refuse = FaultWriter(envelope.Version, "", nil)
	if block := envelope.NotUnderstood(); block != nil {
		d.Refuse = FaultWriter(envelope.Version, wire.MustUnderstandFault, nil)
		return nil, nil, refusal.New(refusal.Unreadable, "The header {%s}%s must be understood, and isn't.", block.Name.Space, block.Name.Local)
	}
	if envelope.Content == nil {
		return nil, nil, refusal.New(refusal.Unreadable, "The request's Body is empty.")
	}
	if name, password, ok := envelope.Login(); ok && d.Caller == nil {
		d.Caller, d.Denied = inbound.Login(d.Config.Callers[name], password)
	}
	contentType := wire.AsXML(d.GetHeader("Content-Type"))
	a := intake.RawArrival(contentType, envelope.WithoutLogin(contentType, d.Body))
	err = inbound.Describe(a, d.Request)
	a.Key = cmp.Or(envelope.MessageID(), a.Key)
	return envelope, a, err
}

// operation picks the agent by the name of the body's element, in whatever namespace.
func operation(d *inbound.Delivery, agents []*config.Agent, request *wire.Element, a *interp.Arrival) (intake.Submission, error) {
	if sub, err := d.Submission(agents); err != nil {
		return sub, err
	}
	var names []string
	for _, agent := range agents {
		names = append(names, operationOf(agent).Name)
		if operationOf(agent).Name != request.Name.Local {
			continue
		}
		sub, err := d.Submission([]*config.Agent{agent})
		if err != nil {
			return sub, err
		}
		if err := a.SetParameters(wire.ParametersIn(request)); err != nil {
			return sub, refusal.New(refusal.Unfit, "A value isn't of the type that it names: %v.", err)
		}
		sub.Arrivals = []*interp.Arrival{a}
		return sub, nil
	}
	return intake.Submission{}, refusal.New(refusal.Unreadable, "The service has no operation %q.%s", request.Name.Local, d.Hint(request.Name.Local, names))
}

func writeResponse(c *gin.Context, a *config.Agent, request *wire.Envelope, receipt *intake.Receipt) {
	detail, _ := wire.WriteXML(xml.Name{Space: "urn:undercover", Local: "job"}, receipt.ID, wire.Qualified) // an id is plain text
	fault := FaultWriter(request.Version, "", detail)
	result := receipt.Output
	switch reply := receipt.Reply; {
	case inbound.WritesXML(reply):
		inbound.WriteReply(c, reply)
		return
	case reply != nil && reply.Status >= http.StatusBadRequest:
		fault(c, reply.Status, inbound.ReplyText(reply))
		return
	case reply != nil:
		result = reply.Body
	case !receipt.Status.Stopped():
		fault(c, http.StatusInternalServerError, fmt.Sprintf("The request is stored as the job %s, which is still %s. It goes on by itself.", receipt.ID, receipt.Status))
		return
	case receipt.Status != job.Done:
		fault(c, http.StatusInternalServerError, inbound.FailureText(receipt))
		return
	}
	response, err := wire.WriteResponse(published(a), request.Content, result.Value())
	if err != nil {
		fault(c, http.StatusInternalServerError, fmt.Sprintf("The job ran, but its result can't be written: %v.", err))
		return
	}
	c.Data(http.StatusOK, request.Version.ContentType(""), request.Version.Envelope(nil, response))
}

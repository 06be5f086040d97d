package wire

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// EventMsg is a message for IBM BPM's Event Manager.
type EventMsg struct {
	App, Snapshot string
	// Name is the message's, and UCA is one agent's. At least one is set.
	Name, UCA string
	// Queue overrides the agents' queue.
	Queue      string
	Parameters *Parameters
}

// ReadEventMsg reads an <eventmsg> document.
func ReadEventMsg(contentType string, data []byte) (*EventMsg, error) {
	root, err := ParseXML(contentType, data)
	if err != nil {
		return nil, fmt.Errorf("it isn't valid XML: %w", err)
	}
	event := root.Child("event")
	m := &EventMsg{
		App: strings.TrimSpace(event.Attr("processApp")), Snapshot: event.Attr("snapshot"),
		Name: event.Trimmed(), UCA: strings.TrimSpace(event.Attr("ucaname")), Queue: root.Child("queue").Trimmed(),
	}
	switch {
	case root.Name.Local != "eventmsg":
		return nil, fmt.Errorf("its root is <%s>, not <eventmsg>", root.Name.Local)
	case m.Name == "" && m.UCA == "":
		return nil, errors.New("it needs an <event> with the event's name, or with a ucaname")
	case m.App == "":
		return nil, errors.New("its <event> needs a processApp")
	}
	m.Parameters, err = eventParameters(root)
	return m, err
}

// eventParameters refuses what it would otherwise have to drop.
func eventParameters(root *Element) (*Parameters, error) {
	var pairs []*Element
	for _, child := range root.Children {
		switch name := child.Name.Local; {
		case name == "parameters":
			pairs = append(pairs, child.Children...)
		case name == "parameter":
			return nil, errors.New("a <parameter> belongs inside <parameters>")
		case name == "event" && child != root.Child("event"):
			return nil, errors.New("it has more than one <event>")
		}
	}
	holder, seen := &Element{}, map[string]bool{}
	for _, pair := range pairs {
		key, held := pair.Child("key").Trimmed(), pair.Child("value")
		switch {
		case key == "":
			return nil, errors.New("each <parameter> needs a <key>")
		case seen[key] || len(pair.Children) > 2:
			return nil, fmt.Errorf("the parameter %q has more than one value; a list is <item> elements in one <value>", key)
		case held != nil:
			holder.Children = append(holder.Children, &Element{Name: xml.Name{Local: key}, Attrs: held.Attrs, Children: held.Children, Text: held.Text})
		}
		seen[key] = true
	}
	return &Parameters{holder: holder, eventMsg: true}, nil
}

var (
	// wholeMessage runs to the document's end, past any & that its sender didn't escape.
	wholeMessage = regexp.MustCompile(`(?is)(?:^|&)message=(?:(.*(?:/|%2F)[\w:%]*eventmsg(?:\s|\+|%20)*(?:>|%3E)[^&]*)|([^&]*))`)
	escape       = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// CutMessage takes the `message` out of the query or form of IBM's sendMessage call, and returns it
// with the other parameters. Some senders escape nothing in it but its spaces, as %20; a + or a
// lone % in theirs is itself.
func CutMessage(encoded string) (message string, rest url.Values) {
	if at := wholeMessage.FindStringSubmatchIndex(encoded); at != nil {
		message = string(wholeMessage.ExpandString(nil, "$1$2", encoded, at))
		encoded = encoded[:at[0]] + "&" + encoded[at[1]:]
	}
	if !strings.Contains(message, "%20") && !strings.Contains(message, " ") {
		message = strings.ReplaceAll(message, "+", " ")
	}
	rest, _ = url.ParseQuery(encoded) // it returns the pairs that it could read
	return escape.ReplaceAllStringFunc(message, func(escaped string) string {
		text, _ := url.PathUnescape(escaped) // the pattern matched a valid one
		return text
	}), rest
}

package wire

import (
	"regexp"
	"slices"
	"strings"
)

const addressing = "http://www.w3.org/2005/08/addressing"

func (e *Envelope) block(local string) *Element { return (&Element{Children: e.Header}).Child(local) }

// MessageID returns the request's id by WS-Addressing, or "".
func (e *Envelope) MessageID() string {
	if id := e.block("MessageID"); id != nil && id.Name.Space == addressing {
		return id.Trimmed()
	}
	return ""
}

// Login returns the name and password of a WS-Security UsernameToken.
func (e *Envelope) Login() (name, password string, ok bool) {
	token := e.block("Security").Child("UsernameToken")
	return token.Child("Username").Trimmed(), token.Child("Password").Trimmed(), token != nil
}

// NotUnderstood returns the first header block that the hub is told to obey and can't, or nil.
func (e *Envelope) NotUnderstood() *Element {
	i := slices.IndexFunc(e.Header, func(block *Element) bool {
		role := block.Attr("actor") + block.Attr("role")
		ours := role == "" || strings.HasSuffix(role, "/next") || strings.HasSuffix(role, "/ultimateReceiver")
		return ours && isTrue(block.Attr("mustUnderstand")) && block.Name.Space != addressing && block.Name.Local != "Security"
	})
	if i < 0 {
		return nil
	}
	return e.Header[i]
}

var securityBlock = regexp.MustCompile(`(?s)<(?:[\w.-]+:)?Security(?:\s[^>]*[^/>]|\s)?>.*?</(?:[\w.-]+:)?Security\s*>`)

// WithoutLogin returns the envelope's bytes without its Security header, which holds credentials.
// It returns none if the header can't be cut out of them, as in UTF-16.
func (e *Envelope) WithoutLogin(contentType string, data []byte) []byte {
	if !slices.ContainsFunc(e.Header, func(block *Element) bool { return block.Name.Local == "Security" && len(block.Children) > 0 }) {
		return data
	}
	at := securityBlock.FindIndex(data)
	if at == nil {
		return nil
	}
	data = slices.Concat(data[:at[0]], data[at[1]:])
	if root, err := ParseXML(contentType, data); err != nil || root.Child("Header").Child("Security") != nil {
		return nil
	}
	return data
}

package wire

import (
	"encoding/xml"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/value"
)

func seed(f *testing.F, example string, documents ...string) {
	data, err := os.ReadFile("../../../examples/" + example)
	require.NoError(f, err)
	f.Add(data)
	for _, document := range documents {
		f.Add([]byte(document))
	}
}

// requireStorable checks that a value comes back from a job as it went in.
func requireStorable(t *testing.T, v any) {
	require.True(t, value.Equal(v, value.Store(v).Value()), "%s", value.JSON(v))
}

// everyType declares an input of each type, under a name that is short enough for the fuzzer to find.
var everyType = func() (inputs config.Inputs) {
	for i, in := range []*config.Input{
		of("string"), of("integer"), of("decimal"), of("boolean"), of("date"), of("any"), of("object"), listOf(nil),
		listOf(of("date")), listOf(listOf(of("integer"))), listOf(objectOf("a", of("string"))), objectOf("a", listOf(of("string"))),
	} {
		in.Name, in.Optional = string(rune('a'+i)), true
		inputs = append(inputs, in)
	}
	return inputs
}()

// requireParameters checks that reading drops no parameter, and that what fits its inputs fits them again unchanged.
func requireParameters(t *testing.T, p *Parameters) {
	for _, inputs := range []config.Inputs{nil, everyType} {
		fields, err := p.Read(inputs)
		if err != nil {
			require.Regexp(t, `^input\.`, err.Error())
			continue
		}
		for _, parameter := range p.holder.Children {
			require.Contains(t, fields.Keys(), parameter.Name.Local)
		}
		fitted, err := inputs.Fit(fields, true)
		if err != nil {
			require.Regexp(t, `^input\.`, err.Error())
			continue
		}
		requireStorable(t, fitted)
		again, err := inputs.Fit(fitted, false)
		require.NoError(t, err)
		require.Equal(t, value.Text(fitted), value.Text(again))
	}
}

// writable reports whether WriteXML must give an element back. It leaves out what is null, has no
// prefixes to tell two attributes of one name apart, and takes fewer names than the reader.
func writable(e *Element) bool {
	seen := map[string]bool{}
	for _, attr := range e.Attrs {
		if seen[attr.Name.Local] || !config.XMLName.MatchString(attr.Name.Local) {
			return false
		}
		seen[attr.Name.Local] = true
	}
	return !e.isNil() && config.XMLName.MatchString(e.Name.Local) && !slices.ContainsFunc(e.Children, func(child *Element) bool { return !writable(child) })
}

// FuzzXML checks that a document's value can be stored, is the same in UTF-16, and is the same once written and read again.
func FuzzXML(f *testing.F) {
	seed(f, "arcfm/update-design.xml",
		`<GetOrder><OrderID>007</OrderID></GetOrder>`,
		`<a b="1&#10;" xmlns:x="urn:x" x:c='"'>one<d/><![CDATA[ <two> ]]><d>&lt;&#13;</d><!-- note --><?target data?><x:e/></a>`,
		`<a xmlns:i="`+schemaInstance+`"><b i:nil="true"/><b i:type="int">1</b></a>`,
		"<?xml version='1.0' encoding='ISO-8859-1'?><!DOCTYPE a [<!ENTITY x 'y'>]><a>\xa7</a>",
		"\uFEFF<é>😀</é>\r\n", "\xff\xfe<\x00a\x00/\x00>\x00", strings.Repeat("<a>", value.MaxDepth)+strings.Repeat("</a>", value.MaxDepth))
	f.Fuzz(func(t *testing.T, data []byte) {
		body, err := Read(XMLType, data)
		if err != nil || len(data) == 0 {
			require.True(t, len(data) == 0 || strings.HasPrefix(err.Error(), "the body isn't valid XML: "), "%v", err)
			return
		}
		requireStorable(t, body.Value)
		requireSame := func(other []byte) {
			again, err := Read(XMLType, other)
			require.NoError(t, err, "%q", other)
			require.Equal(t, value.Text(body.Value), value.Text(again.Value))
		}
		if text := string(data); utf8.Valid(data) && text[0] == '<' && !strings.Contains(text, "<?xml") && !strings.Contains(text, "\x00") {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
			require.NoError(t, err)
			requireSame(wide)
		}
		if root, _ := ParseXML(XMLType, data); writable(root) {
			written, err := WriteXML(xml.Name{Local: root.Name.Local}, root.Value(), Qualified)
			require.NoError(t, err)
			requireSame(written)
		}
	})
}

// FuzzEventMsg checks that a message passes through a query unchanged, and that one which is read can be routed.
func FuzzEventMsg(f *testing.F) {
	parameter := func(key, held string) string {
		return eventWith("<parameter><key>" + key + "</key>" + held + "</parameter>")
	}
	seed(f, "ibm-bpm/new-customer.xml",
		`<eventmsg><event processApp="HR" snapshot="1" ucaname="u"/><queue>SYNC_QUEUE_1</queue></eventmsg><!-- </eventmsg> -->`,
		parameter("b", `<value type="Integer">007</value>`), parameter("c", `<value type="Decimal">+.50e3</value>`),
		parameter("d", `<value type="Boolean">TRUE</value>`), parameter("e", `<value type="Date">2027/01/04 09:30:00.250 GMT+6:00</value>`),
		parameter("g", `<value><entry><key>a</key><value type="Integer[]">1</value></entry></value>`),
		parameter("i", `<value><item>2027/07/04 09:30:00.5 PST</item><item>2027-01-31</item></value>`),
		parameter("j", `<value type="ANY[]"><item><item>1</item></item></value>`), parameter("l", `<value><a>5% &amp; +</a><a/></value>`))
	f.Fuzz(func(t *testing.T, data []byte) {
		CutMessage(string(data))
		message, rest := CutMessage("message=" + url.QueryEscape(string(data)) + "&action=sendMessage")
		require.Equal(t, string(data), message)
		require.Equal(t, url.Values{"action": {"sendMessage"}}, rest)

		m, err := ReadEventMsg("", data)
		if err != nil {
			require.Regexp(t, `^(it|its|a|each|the) `, err.Error())
			return
		}
		require.NotEmpty(t, m.App)
		require.NotEmpty(t, m.Name+m.UCA)
		requireParameters(t, m.Parameters)
	})
}

// FuzzCIM checks that every message, fit or not, gets an answer that its sender can read and match.
func FuzzCIM(f *testing.F) {
	seed(f, "arcfm/update-design.xml",
		`<m><Header><Verb>get</Verb><Noun>a&amp;b</Noun><MessageID>1</MessageID><AsyncReplyFlag>1</AsyncReplyFlag></Header><Request><ID a="b">7</ID><ID/></Request></m>`,
		`<m><Header><Noun>n</Noun><Revision>1.0</Revision><CorrelationID> c </CorrelationID></Header><Payload>text</Payload></m>`, `<m/>`)
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := ParseXML("", data)
		if err != nil {
			return
		}
		m, err := ReadCIM(root)
		require.Equal(t, m.Verb != "" && m.Noun != "", err == nil)
		requireStorable(t, m.Payload)

		written, err := m.Answer(CIMReply{Code: CIMFailed, Reason: string(data)}, time.Time{})
		require.NoError(t, err)
		root, err = ParseXML("", written)
		require.NoError(t, err, "%q", written)
		require.Equal(t, string(CIMFailed), root.Child("Reply").Child("Error").Child("code").Text)
		answer, _ := ReadCIM(root)
		require.Equal(t, m.Noun, answer.Noun)
		if m.Noun != "" && m.CorrelationID+m.MessageID != "" {
			require.Contains(t, []string{m.CorrelationID, m.MessageID}, answer.CorrelationID)
			require.NotEmpty(t, answer.CorrelationID)
		}
	})
}

// FuzzSOAP checks that cutting out an envelope's login leaves no login and the same body, that its
// parameters can be read, and that any text can be sent back in a fault.
func FuzzSOAP(f *testing.F) {
	const login = `<w:Security xmlns:w="urn:w" soap:mustUnderstand="1"><w:UsernameToken><w:Username>u</w:Username><w:Password>p</w:Password></w:UsernameToken></w:Security>`
	for _, version := range []SOAP{SOAP11, SOAP12} {
		f.Add(version.Envelope([]byte(login), []byte(`<op><a> x </a><b>007</b><e>2027-01-31T09:30</e><k><a>1</a></k><k><a/></k><Security>s</Security></op>`)))
		f.Add(version.Envelope([]byte(`<MessageID xmlns="`+addressing+`">1</MessageID><x soap:mustUnderstand="true" soap:role="/next"/>`),
			[]byte(`<op><f type="int">1</f><g><entry><key>k</key><value/></entry></g><j><item><item>1</item></item></j><l><a/></l></op>`)))
		f.Add(version.Envelope([]byte(`<!-- <Security> -->`+login), []byte(`<op><a>1</a></op>`)))
		f.Add(version.WriteFault(ServerFault, "a < b", []byte("<job>7</job>")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		envelope := envelopeIn(data)
		if envelope == nil {
			return
		}
		envelope.MessageID()
		envelope.NotUnderstood()
		if fault := envelope.Fault(); fault != nil {
			requireStorable(t, fault.Detail)
			require.Equal(t, fault.Text, envelopeIn(envelope.Version.WriteFault(ClientFault, fault.Text, nil)).Fault().Text)
		}
		require.False(t, envelopeIn(envelope.Version.WriteFault(ClientFault, string(data), nil)).Fault().OnServer())
		if envelope.Content != nil {
			requireParameters(t, ParametersIn(envelope.Content))
		}
		if cut := envelope.WithoutLogin("", data); cut != nil {
			kept := envelopeIn(cut)
			require.NotNil(t, kept, "%q", cut)
			_, _, hasLogin := kept.Login()
			require.False(t, hasLogin)
			require.Equal(t, envelope.Content, kept.Content)
		}
	})
}

func envelopeIn(data []byte) (envelope *Envelope) {
	if root, err := ParseXML("", data); err == nil {
		envelope, _ = ReadEnvelope(root)
	}
	return envelope
}

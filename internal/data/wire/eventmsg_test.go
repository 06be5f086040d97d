package wire

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/data/value"
)

func eventWith(parameters string) string {
	return `<eventmsg><event processApp="HR">hire</event><parameters>` + parameters + `</parameters></eventmsg>`
}

func of(kind string) *config.Input { return &config.Input{Type: kind} }

func listOf(item *config.Input) *config.Input { return &config.Input{Type: "list", Items: item} }

func objectOf(name string, field *config.Input) *config.Input {
	field.Name = name
	return &config.Input{Type: "object", Fields: config.Inputs{field}}
}

// readParameter gives the JSON of one parameter as a service would see it, or the error.
func readParameter(element string, declared *config.Input) string {
	m, err := ReadEventMsg("", []byte(eventWith("<parameter><key> p </key>"+element+"</parameter>")))
	if err != nil {
		return err.Error()
	}
	var inputs config.Inputs
	if declared != nil {
		inputs = objectOf("p", declared).Fields
	}
	fields, err := m.Parameters.Read(inputs)
	if err != nil {
		return err.Error()
	}
	fitted, err := inputs.Fit(fields, true)
	if err != nil {
		return err.Error()
	}
	return string(value.JSON(fitted.(*value.Object).Get("p")))
}

func TestEventMsgTypes(t *testing.T) {
	for _, c := range []struct {
		element  string
		declared *config.Input
		want     string
	}{
		{`<value> 007 </value>`, nil, `"007"`},
		{`<value type="Integer">007</value>`, of("string"), `"007"`},
		{`<value> 007 </value>`, of("integer"), `7`},
		{`<value>19.990</value>`, of("decimal"), `19.990`},
		{`<value>TRUE</value>`, of("boolean"), `true`},
		{"<value>\n <![CDATA[ <b>a & b</b> ]]>\n</value>", of("string"), `"<b>a & b</b>"`},
		{`<value>&lt;b&gt;<!-- note -->&#233;</value>`, nil, `"<b>é"`},

		{`<value>2027/07/04 09:30:00.5 PST</value>`, of("date"), `"2027-07-04T09:30:00.005-08:00"`},
		{`<value type="Date">2027/01/04 09:30:00.250 GMT+6:00</value>`, nil, `"2027-01-04T09:30:00.25+06:00"`},
		{`<value>2027/01/04 09:30:00 -0330</value>`, of("date"), `"2027-01-04T09:30:00-03:30"`},
		{`<value>2027/01/04 09:30:00.0 IST</value>`, of("date"), `input.p has the time zone IST, which is unknown or ambiguous; send an offset such as GMT+5:30`},
		{`<value>2027/02/30 09:30:00.0 GMT</value>`, of("date"), `input.p must be a date such as 2027-01-31 or 2027-01-31T09:30:00Z, not "2027/02/30 09:30:00.0 GMT"`},

		{`<value><Name>a</Name><name>b</name></value>`, nil, `{"Name":"a","name":"b"}`},
		{`<value><item>a</item></value>`, nil, `["a"]`},
		{`<value><item>1</item></value>`, listOf(of("integer")), `[1]`},
		{`<value/>`, listOf(of("string")), `[]`},
		{`<value><item><item>1</item></item></value>`, listOf(listOf(of("integer"))), `[[1]]`},
		{`<value><item><n>1</n></item></value>`, listOf(objectOf("n", of("integer"))), `[{"n":1}]`},
		{`<value><tags>a</tags></value>`, objectOf("tags", listOf(of("string"))), `{"tags":["a"]}`},
		{`<value><tags>a</tags><tags>b</tags></value>`, objectOf("tags", listOf(of("string"))), `{"tags":["a","b"]}`},
		{`<value><tags><item>a</item><item>b</item></tags></value>`, objectOf("tags", listOf(of("string"))), `{"tags":["a","b"]}`},
		{`<value/>`, objectOf("tags", listOf(of("string"))), `{"tags":[]}`},
		{`<value><item>a</item></value>`, objectOf("item", listOf(of("string"))), `{"item":["a"]}`},
		{`<value><lines><item>a</item></lines></value>`, objectOf("lines", listOf(objectOf("item", of("string")))), `{"lines":[{"item":"a"}]}`},
		{`<value><lines><sku>a</sku></lines></value>`, objectOf("lines", listOf(nil)), `{"lines":[{"sku":"a"}]}`},
		{`<value><entry><key>a b</key><value type="Integer">1</value></entry></value>`, of("object"), `{"a b":1}`},
		{`<value><entry><key>a</key><value>1</value></entry><entry><key>b</key></entry></value>`, nil, `{"a":"1","b":null}`},

		{`<value type="Decimal">1.50</value>`, of("any"), `1.50`},
		{`<value type="Boolean">False</value>`, nil, `false`},
		{`<value type="String[]"><item>1</item></value>`, nil, `["1"]`},
		{`<value type="Integer[]"/>`, nil, `[]`},
		{`<value type="ANY[]"><item type="Integer">1</item><item>2</item></value>`, nil, `[1,"2"]`},
		{`<value type="Order"><item>a</item></value>`, nil, `{"item":"a"}`},
		{`<value type="Integer">1.5</value>`, nil, `input.p must be a whole number, not "1.5"`},
		{`<value>1</value><value>2</value>`, nil, `the parameter "p" has more than one value; a list is <item> elements in one <value>`},
	} {
		assert.Equal(t, c.want, readParameter(c.element, c.declared), c.element)
	}
}

func TestEventMsgReadsTheSameHoweverItIsSaved(t *testing.T) {
	clean := eventWith(`<parameter><key>p</key><value>§ 5°</value></parameter>`)
	saved := func(name string, e encoding.Encoding) string {
		text, err := e.NewEncoder().String(`<?xml version="1.0" encoding="` + name + `"?>` + "\r\n<!-- exported -->" + clean + "\r\n")
		require.NoError(t, err)
		return text
	}
	prefixed := strings.NewReplacer("</", "</tw:", "<", "<tw:", "processApp", `xmlns:tw="urn:any" processApp`).Replace(clean)
	for _, document := range []string{
		"\uFEFF" + clean, prefixed, saved("ISO-8859-1", charmap.ISO8859_1), saved("Shift_JIS", japanese.ShiftJIS),
		saved("UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), saved("UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	} {
		m, err := ReadEventMsg(XMLType, []byte(document))
		require.NoError(t, err, document)
		fields, err := m.Parameters.Read(nil)
		require.NoError(t, err)
		require.Equal(t, `hire {"p":"§ 5°"}`, m.Name+" "+value.Text(fields))
	}
}

func TestEntitiesAreNotResolved(t *testing.T) {
	_, err := ReadEventMsg("", []byte(`<!DOCTYPE eventmsg [<!ENTITY x SYSTEM "eventmsg_test.go">]>`+eventWith(`<parameter><key>p</key><value>&x;</value></parameter>`)))
	require.ErrorContains(t, err, "invalid character entity &x;")
}

func TestCutMessage(t *testing.T) {
	message := eventWith(`<parameter><key>p</key><value>5% &amp; GMT+6:00</value></parameter>`)
	for _, encoded := range []string{url.QueryEscape(message), url.PathEscape(message), strings.ReplaceAll(message, " ", "%20")} {
		for _, query := range []string{"action=sendMessage&message=" + encoded, "message=" + encoded + "&action=sendMessage"} {
			got, rest := CutMessage(query)
			require.Equal(t, message, got)
			require.Equal(t, url.Values{"action": {"sendMessage"}}, rest)
		}
	}
}

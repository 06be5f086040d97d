package wire

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/data/value"
)

func TestWriteXML(t *testing.T) {
	for _, c := range []struct {
		name, json string
		form       Form
		want       string
	}{
		{"a", `{"@id":"\"","b":[1,2.50],"c":null,"d":{"#text":"<&"}}`, Qualified, `<a id="&#34;"><b>1</b><b>2.50</b><d>&lt;&amp;</d></a>`},
		{"{urn:x}a", `{"b":[[1]]}`, Qualified, `<a xmlns="urn:x"><b><item>1</item></b></a>`},
		{"{urn:x}a", `{"b":true,"{urn:y}c":""}`, Unqualified, `<m:a xmlns:m="urn:x"><b>true</b><c xmlns="urn:y"></c></m:a>`},
	} {
		written, err := WriteXML(ParseName(c.name), value.Doc(c.json).Value(), c.form)
		require.NoError(t, err)
		require.Equal(t, c.want, string(written))
	}
	for json, want := range map[string]string{`{"b><c":1}`: "can't be a name", `{"@x y":1}`: "can't be a name", `{"b":"\u0000"}`: `b holds the character "\x00"`} {
		_, err := WriteXML(xml.Name{Local: "a"}, value.Doc(json).Value(), Qualified)
		require.ErrorContains(t, err, want)
	}
}

func TestFaultsReadBack(t *testing.T) {
	for version, code := range map[SOAP]string{SOAP11: "Server", SOAP12: "Receiver"} {
		root, err := ParseXML(version.ContentType("urn:act"), version.WriteFault(ServerFault, "a < b", []byte("<job>7</job>")))
		require.NoError(t, err)
		envelope, err := ReadEnvelope(root)
		require.NoError(t, err)
		require.Equal(t, &Fault{Code: code, Text: "a < b", Detail: value.NewObject("job", "7")}, envelope.Fault())
		require.True(t, envelope.Fault().OnServer())
	}
}

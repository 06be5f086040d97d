package recordfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

// readAll returns a file's records as JSON, one to a line.
func readAll(text string, options ReadOptions) (string, error) {
	file, err := Open(iotest.HalfReader(strings.NewReader(text)), options)
	var lines []string
	for err == nil {
		var r records.Record
		r, err = file.Next()
		if err == nil {
			lines = append(lines, string(value.JSON(r.Object())))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Join(lines, "\n"), err
}

func TestCSVAsPeopleSaveItReadsLikeACleanFile(t *testing.T) {
	const clean = "id,name,city\n1,\"Sato, Ichirō\",\n2,O'Hara,Cork\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":                        clean,
		"byte-order mark":              "\uFEFF" + clean,
		"UTF-16":                       utf16,
		"Windows line ends":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac line ends":            strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":             strings.TrimSpace(clean),
		"semicolons":                   "id;name;city\n1;Sato, Ichirō;\n2;O'Hara;Cork\n",
		"tabs":                         "id\tname\tcity\n1\tSato, Ichirō\t\n2\tO'Hara\tCork\n",
		"Excel's sep line":             "sep=|\nid|name|city\n1|Sato, Ichirō|\n2|O'Hara|Cork\n",
		"empty rows":                   "\n" + strings.Replace(clean, "\n2", "\n,,\n  \n2", 1) + ",,\n\n",
		"a title":                      "People, March 2027\n\n" + clean,
		"a padded title":               "People,,\n,,\n" + clean,
		"comments":                     "# Exported: today\n# Source: HR\n" + clean,
		"all in quotes":                `"id","name","city"` + "\n" + `"1","Sato, Ichirō",""` + "\n" + `"2","O'Hara","Cork"`,
		"spaces":                       "id, name, city \n1, \"Sato, Ichirō\", \n2, O'Hara, Cork\n",
		"rows that end in a delimiter": "id,name,city\n1,\"Sato, Ichirō\",,\n2,O'Hara,Cork,\n",
		"an empty last cell":           strings.ReplaceAll(clean, "\n", ",\n"),
	} {
		for _, wanted := range [][]string{nil, {"ID", "Name"}} {
			got, err := readAll(text, ReadOptions{Format: records.CSV, Wanted: wanted})
			require.NoError(t, err, name)
			require.Equal(t, `{"id":"1","name":"Sato, Ichirō","city":null}`+"\n"+`{"id":"2","name":"O'Hara","city":"Cork"}`, got, name)
		}
	}
}

func TestABadRowSpoilsOnlyItself(t *testing.T) {
	got, err := readAll("a,b\n1,5\" nail\n2,x,y\n3\n\"4\"x,z\n5,\"\"\n", ReadOptions{Format: records.CSV})
	require.NoError(t, err)
	require.Equal(t, strings.Join([]string{
		`{"a":"1","b":"5\" nail"}`, `{"a":"2","b":"x","#unread":"2,x,y"}`, `{"a":"3","#unread":"3"}`,
		`{"a":"\"4\"x","b":"z","#unread":"\"4\"x,z"}`, `{"a":"5","b":""}`,
	}, "\n"), got)

	got, err = readAll("{\"a\":19.990}\n\n{oops\r\n7\n{\"a\":1,\"a\":2}", ReadOptions{Format: records.JSONLines})
	require.NoError(t, err)
	require.Equal(t, `{"a":19.990}`+"\n"+`{"#unread":"{oops"}`+"\n"+`{"#unread":"7"}`+"\n"+`{"a":2,"#unread":"{\"a\":1,\"a\":2}"}`, got)
}

func TestReadOptions(t *testing.T) {
	for _, c := range []struct {
		text    string
		options ReadOptions
		want    string
	}{
		{"a\nJos\xe9\n", ReadOptions{Format: records.CSV, Encoding: "windows-1252"}, `{"a":"José"}`},
		{"1;2\n", ReadOptions{Format: records.CSV, Columns: []string{"a", "b"}}, `{"a":"1","b":"2"}`},
		{",a\n0,x\n", ReadOptions{Format: records.CSV, Wanted: []string{"a"}}, `{"column 1":"0","a":"x"}`},
		{"a,b\n", ReadOptions{Format: records.CSV}, ""},
		{`{"header":["a"],"data":[{"a":"1"}]}`, ReadOptions{Format: records.JSONList}, `{"a":"1"}`},
		{`{"n":{"x":[]},"r":{"list":[{"a":[1]}]},"z":1}`, ReadOptions{Format: records.JSONList, Records: "r.list"}, `{"a":[1]}`},
		{`<r><list><p id="007"><a>1</a></p></list></r>`, ReadOptions{Format: records.XML, Records: "p"}, `{"@id":"007","a":"1"}`},
		{"<?xml version='1.0' encoding='ISO-8859-1'?><r><p><a>\xe9</a></p></r>", ReadOptions{Format: records.XML}, `{"a":"é"}`},
	} {
		got, err := readAll(c.text, c.options)
		require.NoError(t, err, c.text)
		require.Equal(t, c.want, got)
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	for _, c := range []struct {
		format     records.Format
		text, want string
	}{
		{records.CSV, "a,b\n1,2\n3,Jos\xe9\n", "line 3: it isn't text in UTF-8; save it as that, or set `encoding`"},
		{records.CSV, "a,b\n\"x\ny\",1\n2,\"open\n3,4\n", "line 4: a quote is never closed"},
		{records.CSV, "a\n\"" + strings.Repeat("x", 2*MaxRecordBytes+1), "line 2: a record takes more than 16 MiB"},
		{records.CSV, "PK\x03\x04\x14\x00", "it is a workbook"},
		{records.JSONList, `[{"a":1},`, "ends too early"},
		{records.JSONList, `{"data":[{"a":1}]`, "ends too early"},
		{records.CSV, "\r\n", "it is empty"},
		{records.JSONList, "", "ends too early"},
		{records.JSONList, `[{"a":1} {"a":2}]`, "isn't valid JSON"},
		{records.JSONList, `[{"a":1}][{"a":2}]`, "more follows"},
		{records.JSONList, `{"people":[]}`, `it has a list called "people"`},
		{records.JSONList, "{\"a\":1}\n{\"a\":2}", "format: jsonl"},
		{records.JSONLines, "[\n{\"a\":1}\n]", "set `format: json`"},
		{records.JSONLines, "\xe9", "line 1: it isn't text in UTF-8"},
		{records.XML, "<r><p><a>1</a></p>", "unexpected EOF"},
		{records.XML, `<!DOCTYPE r [<!ENTITY e "x">]><r><p><a>&e;</a></p></r>`, "invalid character entity &e;"},
		{records.XML, "a,b", "it holds no XML"},
	} {
		_, err := readAll(c.text, ReadOptions{Format: c.format})
		require.ErrorContains(t, err, c.want)
	}
}

func write(t require.TestingT, options WriteOptions, objects ...any) string {
	var out []byte
	var builder records.Builder
	encoder := Encoder{WriteOptions: options}
	for _, object := range objects {
		r := builder.Record(object)
		var err error
		out, err = encoder.Append(out, &r)
		require.NoError(t, err)
	}
	return string(encoder.End(out))
}

func TestWriting(t *testing.T) {
	first := value.NewObject("Given Name", "=1+1", "n", value.Number("-19.990"))
	second := value.NewObject("Given Name", "a;<b>", "n", nil)
	for want, options := range map[string]WriteOptions{
		"Given Name,n\n'=1+1,-19.990\n\"a;<b>\",\n":                                                                {Format: records.CSV},
		"\uFEFFGiven Name;n\n=1+1;-19,990\n\"a;<b>\";\n":                                                           {Format: records.CSV, Delimiter: ";", Decimal: ",", BOM: true, Formulas: true},
		`{"list":[{"Given Name":"=1+1","n":-19.990},{"Given Name":"a;<b>","n":null}]}`:                             {Format: records.JSONList, Records: "list"},
		`{"data":[{"Given Name":"=1+1","n":"-19.990"},{"Given Name":"a;<b>","n":""}],"header":["Given Name","n"]}`: {Format: records.TRIRIGA},
		`<?xml version="1.0" encoding="UTF-8"?><records><p><Given_Name>=1+1</Given_Name><n>-19.990</n></p>` +
			`<p><Given_Name>a;&lt;b&gt;</Given_Name></p></records>`: {Format: records.XML, Records: "p"},
	} {
		got := write(t, options, first, second)
		if options.Format != records.CSV {
			got = strings.ReplaceAll(got, "\n", "")
		}
		require.Equal(t, want, got)
	}
	require.JSONEq(t, `[]`, write(t, WriteOptions{Format: records.JSONList}))
}

func TestPhoneNumbersGetNoApostrophe(t *testing.T) {
	row := value.NewObject("phone", "+49 (30) 123-456", "sum", "+1+1234567", "call", "+4930123456&A1")
	require.Equal(t, "phone,sum,call\n+49 (30) 123-456,'+1+1234567,'+4930123456&A1\n", write(t, WriteOptions{Format: records.CSV}, row))
}

func TestAnyTextComesBackFromCSV(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("a1 ,;|\t\"'=+-@\r\n\\é")))
	rapid.Check(t, func(t *rapid.T) {
		var objects []any
		var want []string
		for i := range rapid.IntRange(1, 4).Draw(t, "rows") {
			object := value.NewObject("id", value.Text(i), "a", text.Draw(t, "a"), "b", nil, "c", text.Draw(t, "c"))
			objects = append(objects, object)
			want = append(want, string(value.JSON(object)))
		}
		file := write(t, WriteOptions{Format: records.CSV, Delimiter: rapid.SampledFrom([]string{",", ";", "\t"}).Draw(t, "delimiter")}, objects...)
		got, err := readAll(file, ReadOptions{Format: records.CSV, Wanted: []string{"id", "a"}})
		require.NoError(t, err)
		require.Equal(t, strings.Join(want, "\n"), got)
	})
}

func TestRowsAcrossChunks(t *testing.T) {
	const row = "1,\"a\"\"\r\nb\"\r\n"
	for padding := range len(row) {
		count := 2 * chunkBytes / len(row)
		got, err := readAll("id,text"+strings.Repeat(" ", padding)+"\r\n"+strings.Repeat(row, count), ReadOptions{Format: records.CSV})
		require.NoError(t, err)
		require.True(t, got+"\n" == strings.Repeat(`{"id":"1","text":"a\"\r\nb"}`+"\n", count), "with %d spaces in the header", padding)
	}
}

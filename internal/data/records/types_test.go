package records

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func format(t *testing.T, pattern string) *DateFormat {
	t.Helper()
	f := &DateFormat{}
	require.NoError(t, f.UnmarshalText([]byte(pattern)))
	return f
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	comma := Notation{Decimal: ","}
	doubtful := Notation{Doubtful: true}
	dayFirst := Notation{Dates: format(t, "dd/MM/yyyy")}
	for _, c := range []struct {
		Notation
		Type
		text, want, refusal string
	}{
		{Type: Decimal, text: " 19.990 ", want: "19.990"},
		{Type: Decimal, text: "12,5", want: "12.5"},
		{Type: Decimal, text: "1,234.50", want: "1234.50"},
		{Type: Decimal, text: "1.234.567", want: "1234567"},
		{Type: Decimal, text: "−1\u00a0234,5", want: "-1234.5"},
		{Type: Decimal, text: "(1'234.5)", want: "-1234.5"},
		{Type: Decimal, text: ".5", want: "0.5"},
		{Type: Decimal, text: "1.5e3", want: "1.5e3"},
		{Type: Decimal, text: "", want: ""},
		{Type: Decimal, text: "1,234", refusal: `"1,234" is ambiguous`},
		{Type: Decimal, text: "1,2,3", refusal: "isn't a number"},
		{Type: Decimal, text: "12 kg", refusal: "isn't a number"},
		{Type: Decimal, text: "-", refusal: "isn't a number"},
		{doubtful, Decimal, "1.234", "", "set `decimal: \".\"`"},
		{doubtful, Decimal, "0.234", "0.234", ""},
		{comma, Decimal, "1.234", "1234", ""},
		{comma, Decimal, "1,234", "1.234", ""},
		{comma, Decimal, "12.5", "", "isn't a number with `decimal: \",\"`"},
		{Type: Integer, text: "9007199254740993", want: "9007199254740993"},
		{Type: Integer, text: "007", want: "7"},
		{Type: Integer, text: "12.0", want: "12"},
		{Type: Integer, text: "12.5", refusal: "isn't a whole number"},
		{Type: Integer, text: "9.0072E+15", refusal: "has lost digits"},
		{Type: Boolean, text: "YES", want: "true"},
		{Type: Boolean, text: "maybe", refusal: "isn't true or false"},
		{Type: AnyDate, text: "31/1/2027", want: "2027-01-31"},
		{Type: AnyDate, text: "1/31/2027 9:30 pm", want: "2027-01-31T21:30:00"},
		{Type: AnyDate, text: "5 Jan 2027", want: "2027-01-05"},
		{Type: AnyDate, text: "2027/02/01 09:30:00.25+0100", want: "2027-02-01T09:30:00.25+01:00"},
		{Type: AnyDate, text: "01.02.2027", refusal: "may be 1 February or 2 January; set `date_format: dd.MM.yyyy`"},
		{Type: AnyDate, text: "01/02/27", refusal: "set `date_format`"},
		{Type: AnyDate, text: "2027-02-30", refusal: "isn't a date"},
		{Type: AnyDate, text: "46418", refusal: "count of days"},
		{dayFirst, AnyDate, "1/2/2027", "2027-02-01", ""},
		{dayFirst, AnyDate, "01/02/2027 09:30", "2027-02-01T09:30:00", ""},
		{dayFirst, AnyDate, "2027-02-01", "2027-02-01", ""},
		{dayFirst, AnyDate, "01/31/2027", "", "isn't a date in the format dd/MM/yyyy"},
		{Type: LocalTime, text: "2027-01-31T09:30:00+05:30", want: "2027-01-31T04:00:00"},
		{Type: Day, text: "2027-01-31T23:30:00-05:00", want: "2027-01-31"},
	} {
		got, err := c.Read(Cell{Text, c.text}, c.Type)
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal, c.text)
		} else {
			require.NoError(t, err)
			require.Equal(t, c.want, got.Text, c.text)
		}
	}
}

func TestDateFormats(t *testing.T) {
	at := Cell{Date, "2027-02-01T21:05:09.250+01:00"}
	for pattern, want := range map[string]string{
		"d MMM yy h:mm a": "1 Feb 27 9:05 PM", "yyyyMMdd": "20270201", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX": at.Text,
	} {
		require.Equal(t, want, format(t, pattern).Write(at).Text)
	}
	for pattern, want := range map[string]string{"dd/mm/yyyy": "mm is minutes", "02/01/2006": "can't stand in", "dd/MM/yyyy hh:mm": "is HH"} {
		require.ErrorContains(t, new(DateFormat).UnmarshalText([]byte(pattern)), want)
	}
}

func TestFindingAField(t *testing.T) {
	fields := &Fields{Names: []string{"Given Name", "Cost %", "ID", "id"}}
	for name, want := range map[string]int{"given_name": 0, "Cost": -1, "id": 3} {
		got, err := fields.Find(name)
		require.NoError(t, err)
		require.Equal(t, want, got, name)
	}
	_, err := fields.Find("Id")
	require.ErrorContains(t, err, `both "ID" and "id"`)
}

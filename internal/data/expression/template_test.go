package expression_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

const input = `{"z":1,"id":9007199254740993,"price":19.990,"big":123456789012345678901234,"qty":3,"name":"Ada",` +
	`"items":[{"p":0.10,"k":"b"},{"p":0.2,"k":"a"}],"none":null,"huge":1e999999999}`

func eval(t *testing.T, source string) (any, error) {
	t.Helper()
	template, err := expression.Compile(source)
	if err != nil {
		return nil, err
	}
	parsed, err := value.ParseJSON([]byte(input))
	require.NoError(t, err)
	return template.Eval(func(string) any { return parsed })
}

func TestEval(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`${ input }`:                                                    input,
		`${ input.id }`:                                                 `9007199254740993`,
		`${ input.id + 1 }`:                                             `9007199254740994`,
		`${ input.big + 1 }`:                                            `123456789012345678901235`,
		`${ input.price }`:                                              `19.990`,
		"${ input.price }\n":                                            `19.990`,
		`costs ${ input.price }${ input.none }`:                         `"costs 19.990"`,
		`${ input.price * input.qty }`:                                  `59.97`,
		`${ 0.1 + 0.2 }`:                                                `0.3`,
		`${ -input.price }`:                                             `-19.99`,
		`${ 7 / 2 }`:                                                    `3.5`,
		`${ 7 % 2 + 2 ** 3 }`:                                           `9`,
		`${ input.price == 19.99 && input.price > 10 }`:                 `true`,
		`${ 10 < input.price < 20 }`:                                    `true`,
		`${ input.id == 9007199254740992 }`:                             `false`,
		`${ {z: input.price, a: [input.id]} }`:                          `{"z":19.990,"a":[9007199254740993]}`,
		`${ map(input.items, .p) }`:                                     `[0.10,0.2]`,
		`${ sum(input.items, .p) }`:                                     `0.3`,
		`${ max(map(input.items, .p)) }`:                                `0.2`,
		`${ sortBy(input.items, .p, "desc")[1] }`:                       `{"p":0.10,"k":"b"}`,
		`${ filter(input.items, .k == "a") }`:                           `[{"p":0.2,"k":"a"}]`,
		`${ groupBy(input.items, .k).a[0].p }`:                          `0.2`,
		`${ groupBy([2, 1.10, 1.1, 2.0, "1.100"], #) }`:                 `{"2":[2,2.0],"1.10":[1.10,1.1],"1.100":["1.100"]}`,
		`${ groupBy([1, "1", null, [1]], #) }`:                          `{"1":[1,"1"],"null":[null],"[1]":[[1]]}`,
		`${ input.items | groupBy(.k) | keys() }`:                       `["b","a"]`,
		`${ groupBy([1, 2, 3], # % 2)[1] }`:                             `[1,3]`,
		`${ sortBy([input.big + 1, input.big], #) }`:                    `[123456789012345678901234,123456789012345678901235]`,
		`${ [sort([1, 3, 2], "desc"), sort([]), sortBy([], #)] }`:       `[[3,2,1],[],[]]`,
		`${ [input.none?.[0], input.items?.[0].k, input.items[-1].k] }`: `[null,"b","a"]`,
		`${ keys(input)[:2] }`:                                          `["z","id"]`,
		`${ len(input.items[0]) }`:                                      `2`,
		`${ "name" in input && 3 in [1, input.qty] }`:                   `true`,
		`${ "x" not in input && 2 in 1..3 }`:                            `true`,
		`${ input.none?.a.b ?? "default" }`:                             `"default"`,
		`${ input.missing == null }`:                                    `true`,
		`${ input["name"] + "}" }`:                                      `"Ada}"`,
		`${ merge(input.items[0], {k: 1, n: 2}) }`:                      `{"p":0.10,"k":1,"n":2}`,
		`${ toJSON(fromJSON('{"b":1.0,"a":2}')) }`:                      `"{\"b\":1.0,\"a\":2}"`,
		`${ round(input.price / 3, 2) }`:                                `6.66`,
		`${ int(input.price) + int("4") }`:                              `23`,
		`${ join([1, input.price], ",") }`:                              `"1,19.990"`,
		`${ uniq([1, 1.0, "1"]) }`:                                      `[1,"1"]`,
		`${ [type(input), type(input.price)] }`:                         `["map","float"]`,
		`${ date("2027-01-02").Year() }`:                                `2027`,
		`${ date("2027-01-02") + duration("1h") }`:                      `"2027-01-02T01:00:00Z"`,
		`${ let n = input.qty; n * n }`:                                 `9`,
		`${ fromBase64("/w==") | toBase64() }`:                          `"/w=="`,
		`${ (input.none ?? input.items[0]).p }`:                         `0.10`,
		`${ input.items[0] ?? {} }`:                                     `{"p":0.10,"k":"b"}`,
		`${ [input.qty > 1 ? input.items[1] : nil, first(input.items), find(input.items, .k == "a").p] }`: `[{"p":0.2,"k":"a"},{"p":0.10,"k":"b"},0.2]`,
		`${ map(reverse(concat(input.items, flatten([[{k: "c"}]]))), .k) }`:                               `["c","a","b"]`,
		`${ reduce(input.items, merge(#acc, #), {}) }`:                                                    `{"p":0.2,"k":"a"}`,
		`${ get(input.items[0] ?? {}, "k") + string(len(input.items[0] ?? {})) }`:                         `"b2"`,
		`${ upper(trim(input.name)) matches "^ADA$" && input.name startsWith "A" }`:                       `true`,
		`${ split("a,b", ",") == ["a", "b"] && mean([input.price, 0.01]) == 10 }`:                         `true`,
		`${ ["é", 19.990, 12345678901234567.89 + 0, 1.5 ** 2] }`:                                          `["é",19.990,12345678901234567.89,2.25]`,
		`${ [round(10, 2), round(1.005, 2), round(2.5)] }`:                                                `[10.00,1.01,3]`,
		`${ mean([0.1, 0.2, 0.3]) }`:                                                                      `0.2`,
		`${ date("2027-01-02") + duration("2d") > date("2027-01-03") }`:                                   `true`,
		`$${ literal } ${ 1 }`: `"${ literal } 1"`,
		``:                     `""`,
	} {
		got, err := eval(t, source)
		require.NoError(t, err, source)
		require.Equal(t, want, string(value.JSON(got)), source)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`${ input.none.city }`:        "can't read city of null; write ?.city",
		`${ input.none > 5 }`:         "can't compare null with a number",
		`${ map(input.none, #) }`:     "a list is needed, not null",
		`${ !input.none }`:            "true or false is needed",
		`${ groupBy(input.none, #) }`: "a list is needed, not null",
		`${ input.none[0] }`:          "can't read item 0 of null; write ?.[0]",
		`${ input.qty / 0 }`:          "division by zero",
		`${ input.name + 1 }`:         "string + int",
		`${ input.huge + 1 }`:         "more than 1000 digits",
		`${ input.`:                   "has no closing }",
		`${ }`:                        "is empty",
		`${ 1 + }`:                    "unexpected token",
	} {
		_, err := eval(t, source)
		require.ErrorContains(t, err, want, source)
	}
}

func TestRefs(t *testing.T) {
	t.Parallel()
	template, err := expression.Compile([]any{`${ let x = steps.save.body; x.id } ${ input }`, 1})
	require.NoError(t, err)
	require.Equal(t, []expression.Ref{{Name: "steps", Field: "save", Subfield: "body"}, {Name: "input"}}, template.Refs())
}

func TestReadsClock(t *testing.T) {
	for source, want := range map[string]bool{
		`${ [now()] }`: true, `${ [now ()] }`: true, "${ filter(input.items, #.due < now\n()) }": true,
		`${ ["now()"] }`: false, `${ input.now }`: false,
	} {
		template, err := expression.Compile([]any{source})
		require.NoError(t, err)
		require.Equal(t, want, template.ReadsClock(), source)
	}
}

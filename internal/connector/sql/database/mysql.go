package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
)

type mysqlPool struct{ standardPool }

func openMySQL(address string) (pool, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("it isn't a URL")
	}
	parameters := parsed.Query()
	// A stream's reader may be as slow as its target, and the server would hang up after a minute.
	for name, text := range map[string]string{"tls": "preferred", "net_write_timeout": "3600"} {
		parameters.Set(name, cmp.Or(parameters.Get(name), text))
	}
	host := net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "3306"))
	config, err := mysql.ParseDSN("tcp(" + host + ")/?" + parameters.Encode())
	if err != nil {
		return nil, err
	}
	config.User = parsed.User.Username()
	config.DBName = strings.TrimPrefix(parsed.Path, "/")
	config.Passwd, _ = parsed.User.Password()
	config.ClientFoundRows = true
	config.InterpolateParams = false
	config.MultiStatements = false
	config.ParseTime = false
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return mysqlPool{newStandardPool(sql.OpenDB(connector), mysqlType)}, nil
}

func (p mysqlPool) connect(ctx context.Context) (session, error) {
	s, err := p.session(ctx)
	return mysqlSession{s}, err
}

var (
	// Too many connections, a full disk or table, a shutdown, a deadlock, a read-only server, a killed
	// query or connection, and the time-out of a lock, a statement or the network.
	mysqlTransient = []uint16{1040, 1203, 1021, 1114, 1053, 1205, 1213, 1290, 1836, 1317, 1927, 1969, 3024, 3572, 4031, 1159, 1161}
	// A value cut short, missing or of the wrong type, a failed check, and a trigger's refusal.
	mysqlBadData = []uint16{1265, 1364, 1366, 3819, 1644}
)

func (mysqlPool) explain(err error) (Class, string) {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case errors.Is(err, mysql.ErrPktTooLarge):
		return BadData, err.Error()
	case !ok && strings.HasPrefix(err.Error(), "sql: expected"): // database/sql has no type for a wrong number of arguments
		return Lasting, err.Error()
	case !ok:
		return Transient, err.Error()
	}
	state := string(e.SQLState[:2])
	message := fmt.Sprintf("%s (%d)", e.Message, e.Number)
	switch {
	case state == "08" || slices.Contains(mysqlTransient, e.Number):
		return Transient, message
	case state == "22" || state == "23" && e.Number != 1052 || slices.Contains(mysqlBadData, e.Number): // 1052 is an ambiguous name
		return BadData, message
	default:
		return Lasting, message
	}
}

func mysqlType(native string) records.Type {
	native = strings.TrimPrefix(native, "UNSIGNED ")
	switch {
	case native == "TINYINT" || native == "BIT":
		return records.Flag
	case strings.HasSuffix(native, "INT") || native == "YEAR":
		return records.Integer
	case native == "DECIMAL" || native == "FLOAT" || native == "DOUBLE":
		return records.Decimal
	case native == "DATE":
		return records.Day
	case native == "DATETIME":
		return records.LocalTime
	case native == "TIMESTAMP":
		return records.AnyDate
	case strings.HasSuffix(native, "BLOB") || strings.HasSuffix(native, "BINARY") || native == "GEOMETRY":
		return records.Bytes
	case strings.HasSuffix(native, "CHAR") || strings.HasSuffix(native, "TEXT"):
		return records.String
	}
	return records.Other
}

// mysqlCell takes the bytes that MySQL gives for most types. From SQLite, they are always binary data.
func (c *Column) mysqlCell(raw []byte) records.Cell {
	kind := records.Text
	switch c.Type {
	case records.Bytes, records.Untyped:
		return binaryCell(raw)
	case records.Integer, records.Decimal, records.Flag:
		if c.native == "BIT" {
			return records.Cell{Kind: records.Number, Text: new(big.Int).SetBytes(raw).String()}
		}
		if number, err := (records.Notation{}).Read(records.CellOf(string(raw)), records.Decimal); err == nil {
			return number // without the zeros of ZEROFILL
		}
	case records.Day, records.LocalTime, records.AnyDate:
		return records.Cell{Kind: records.Date, Text: string(appendISO(nil, raw))}
	default:
		if c.native == "JSON" {
			kind = records.JSON
		}
	}
	return records.Cell{Kind: kind, Text: string(raw)}
}

// The most digits that a DECIMAL has: in all, and after the point.
const mysqlDigits, mysqlDecimals = 65, 30

// bindMySQLNumber binds a number as one. The server would compute with text in floating point.
func (s *statement) bindMySQLNumber(c records.Cell) *statement {
	if _, err := strconv.ParseInt(c.Text, 10, 64); err == nil {
		return s.placeholder(c)
	}
	number, _ := value.Decimal(c.Value())
	decimals := max(0, -int(number.Exponent()))
	digits := max(number.NumDigits()+max(0, int(number.Exponent())), decimals)
	if digits > mysqlDigits || decimals > mysqlDecimals || !numeric(c.Value()) {
		return s.bind(c) // only a float can hold it
	}
	return s.add("cast(").bind(c).add(fmt.Sprintf(" as decimal(%d, %d))", digits, decimals))
}

// beyondFloat reports whether a cell is a number that may have more digits than a float keeps.
func beyondFloat(c records.Cell) bool { return c.Kind == records.Number && len(c.Text) > 15 }

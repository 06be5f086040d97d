package transfer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/connector/sql/database"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/recordfile"
	"github.com/undercover/undercover/internal/data/records"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/data/wire"
)

// httpTarget sends one batch, or one record, to a connector.
type httpTarget struct {
	*slice
	// table and layout are for the response map.
	table  *database.Table
	layout *database.Layout
}

// openHTTP makes sure first that a response can be written back, so that nothing is sent in vain.
func (s *slice) openHTTP(ctx context.Context) (_ target, err error) {
	t := &httpTarget{slice: s}
	columns, _ := s.To.Response.Source().(*value.Object)
	if columns == nil || s.at.Drained {
		return t, nil
	}
	t.table, err = s.connect(ctx, s.From.Connector, s.From.Table, []string{s.From.Key})
	if err != nil {
		return nil, err
	}
	t.layout, err = t.table.Layout(&records.Fields{Names: append(columns.Keys(), s.From.Key)})
	if err != nil {
		t.close()
		return nil, fmt.Errorf("response: %w", err)
	}
	return t, nil
}

func (t *httpTarget) fields() []string                              { return nil }
func (t *httpTarget) expect(*records.Fields) error                  { return nil }
func (t *httpTarget) commit(context.Context, *job.Checkpoint) error { return nil }
func (t *httpTarget) finish(context.Context) error                  { return nil }

func (t *httpTarget) close() {
	if t.table != nil {
		t.table.Close()
	}
}

func (t *httpTarget) write(ctx context.Context, items []item) error {
	if t.To.Batch == 1 && len(items) == 1 && items[0].err == nil {
		return t.sendRecord(ctx, &items[0])
	}
	all := make([]*item, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return t.sendBatch(ctx, all)
}

// contentFaults are the statuses that blame what a request holds, and not where it went.
var contentFaults = []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// sendBatch sends the halves of a batch that is refused for its content, so that the good records go through.
func (t *httpTarget) sendBatch(ctx context.Context, items []*item) error {
	var body []byte
	encoder := t.encoder()
	items = slices.DeleteFunc(items, func(it *item) bool {
		if it.err == nil {
			body, it.err = encoder.Append(body, &it.mapped)
		}
		return it.err != nil
	})
	if len(items) == 0 {
		return nil
	}
	call, err := t.Request(nil)
	if err != nil {
		return err
	}
	call.Body = value.Store(string(encoder.End(body)))
	call.BodyType = recordfile.ContentType(t.To.Format)
	_, err = t.call(ctx, call, items[0].number, string(call.Body))
	refusal, refused := t.refusal(err)
	switch {
	case !refused || !slices.Contains(contentFaults, refusal.Status):
		return err
	case len(items) == 1:
		items[0].err = refusal
		return nil
	}
	if err := t.sendBatch(ctx, items[:len(items)/2]); err != nil {
		return err
	}
	return t.sendBatch(ctx, items[len(items)/2:])
}

// call has the content in its key, as a number may stand for another record once the source has been opened again.
func (t *httpTarget) call(ctx context.Context, call job.Call, number int, content string) (any, error) {
	call.Key = t.Key + "." + strconv.Itoa(number) + "-" + job.Digest(content)[:8]
	return t.world.Call(ctx, call)
}

// refusal returns the receiver's answer to a call that failed for good. That includes the retry
// policy's last attempt, so that one record which always gets a 500 doesn't hold up the rest.
func (t *httpTarget) refusal(err error) (*job.Failure, bool) {
	failure, failed := errors.AsType[*job.Failure](err)
	if transient, ok := errors.AsType[*interp.Transient](err); ok {
		policy, tries := transient.Backoff, t.Tries
		last := policy.Attempts > 0 && tries.Used+1 >= policy.Attempts || !tries.Since.IsZero() && time.Since(tries.Since) >= policy.For.Std()
		failed = last && t.Origin == nil
	}
	return failure, failed && failure.Status != 0
}

func (t *httpTarget) sendRecord(ctx context.Context, it *item) error {
	b := t.source.mapper.binding // still that of the batch's one record
	call, err := t.Request(b.object)
	if err == nil {
		err = t.setBody(&call, &it.mapped)
	}
	if err != nil {
		it.err = err
		return nil
	}
	content := call.Path + string(call.Body)
	if t.table != nil {
		content = it.source.Cells[b.key].Text // the response may change the rest
	}
	response, err := t.call(ctx, call, it.number, content)
	if refusal, refused := t.refusal(err); refused {
		it.err = refusal
		return nil
	}
	if err != nil || t.table == nil {
		return err
	}
	err = t.writeBack(ctx, b.object, response, it.source.Cells[b.key])
	if failure, ok := errors.AsType[*database.Error](err); err == nil || ok && failure.Class != database.BadData {
		return err
	}
	it.err = fmt.Errorf("it was sent, but the response can't be written back: %w", err)
	return nil
}

func (t *httpTarget) setBody(call *job.Call, r *records.Record) (err error) {
	var body []byte
	encoder := t.encoder()
	call.BodyType = recordfile.ContentType(t.To.Format)
	switch t.To.Format {
	case config.QueryRecords:
		path, query, _ := strings.Cut(call.Path, "?")
		call.Path = path + "?" + strings.TrimPrefix(query+"&"+wire.WriteQuery(r.Object()), "&")
		return nil
	case config.FormRecords:
		body, call.BodyType = []byte(wire.WriteQuery(r.Object())), wire.FormType
	case records.JSONList, records.XML:
		body, err = encoder.One(nil, r)
	default:
		body, err = encoder.Append(nil, r)
		body = encoder.End(body)
	}
	call.Body = value.Store(string(body))
	return err
}

func (t *httpTarget) writeBack(ctx context.Context, record, response any, key records.Cell) error {
	values, err := t.To.Response.Object(t.Scope(record, response))
	if err != nil {
		return err
	}
	changes := new(records.Builder).Record(values)
	changes.Cells = append(changes.Cells, key)
	row, err := t.layout.Row(nil, &changes, t.source.mapper.notation)
	if err != nil {
		return err
	}
	if err := t.table.Begin(ctx); err != nil {
		return err
	}
	if err := t.table.Update(ctx, t.layout, row); err != nil {
		return err
	}
	return t.table.Commit(ctx)
}

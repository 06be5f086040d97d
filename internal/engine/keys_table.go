package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"

	"github.com/undercover/undercover/internal/core/keys"
)

// A row's id is the digest of the key's text and then a hash of its name, so the rows of one text are neighbours.
const (
	keysTable  = "undercover_keys"
	createKeys = "CREATE TABLE IF NOT EXISTS " + keysTable + " (id BLOB PRIMARY KEY, job TEXT NOT NULL, claimed INTEGER NOT NULL) WITHOUT ROWID"
	insertKey  = "REPLACE INTO " + keysTable + " VALUES (?, ?, ?)"
	deleteKey  = "DELETE FROM " + keysTable + " WHERE id = ?"
	// workflowWith ends in the workflow's id.
	workflowWith = "FROM current_executions WHERE shard_id = 1 AND namespace_id = ?1 AND workflow_id = "
	selectHolder = "SELECT job, claimed FROM " + keysTable + " WHERE id = ?2 UNION ALL SELECT workflow_id, 0 " + workflowWith + "?3"
	selectByText = "SELECT job, claimed FROM " + keysTable + " WHERE id BETWEEN ? AND ?"
	// A job is in the workflow that it began in, or in one that has its whole id.
	sweepKeys = "DELETE FROM " + keysTable + " WHERE id BETWEEN ?2 AND ?3 AND claimed < ?4" +
		" AND NOT EXISTS (SELECT 1 " + workflowWith + "substr(job, 1, instr(job, '~') - 1)) AND NOT EXISTS (SELECT 1 " + workflowWith + "job)"
)

const (
	// keySlices is how many parts the table is swept in.
	keySlices = 1 << 12
	// youngestSwept is longer than any request is in flight.
	youngestSwept = 5 * time.Minute
)

// keyTable has a row for each key whose job began in a shared workflow. Its writes aren't synced by
// themselves: the job's own write follows in the same log, and that one's sync covers both.
type keyTable struct {
	db        *sql.DB
	namespace []byte
	// latest is the last time of a claim, in nanoseconds. It changes only in a transaction.
	latest int64
}

func openKeyTable(ctx context.Context, db *sql.DB) (*keyTable, error) {
	t := &keyTable{db: db}
	if _, err := db.ExecContext(ctx, createKeys); err != nil {
		return nil, err
	}
	return t, db.QueryRowContext(ctx, "SELECT id FROM namespaces WHERE name = ?", Namespace).Scan(&t.namespace)
}

func rowID(claim keys.Claim) []byte {
	name := sha256.Sum256([]byte(claim.Name))
	return slices.Concat(claim.Digest, name[:16])
}

// lastWith is an id above all others that begin with a prefix.
func lastWith(prefix []byte) []byte { return slices.Concat(prefix, bytes.Repeat([]byte{0xff}, 32)) }

func (t *keyTable) inTransaction(do func(*sql.Tx) error) error {
	tx, err := t.db.Begin()
	if err == nil {
		if err = do(tx); err == nil {
			err = tx.Commit()
		} else {
			_ = tx.Rollback() // the first error is the one to tell
		}
	}
	if err != nil && !keys.Taken(err) {
		return serviceerror.NewUnavailablef("the table of keys: %v", err)
	}
	return err
}

// holder has no Job for a key that is free.
func (t *keyTable) holder(tx *sql.Tx, claim keys.Claim) (keys.Holder, error) {
	holder := keys.Holder{Name: claim.Name}
	err := tx.QueryRow(selectHolder, t.namespace, rowID(claim), claim.Name).Scan(&holder.Job, &holder.Claimed)
	if errors.Is(err, sql.ErrNoRows) {
		return holder, nil
	}
	return holder, err
}

// claim grants all the claims, or none. It returns those that their jobs didn't have from an earlier try.
func (t *keyTable) claim(claims []keys.Claim) (added []keys.Claim, err error) {
	err = t.inTransaction(func(tx *sql.Tx) error {
		t.latest = max(t.latest+1, time.Now().UnixNano())
		for _, claim := range claims {
			holder, err := t.holder(tx, claim)
			switch replaced := claim.Replaces != 0 && claim.Replaces == holder.Claimed; {
			case err != nil:
			case holder.Job != "" && holder.Job != claim.Job && !replaced:
				err = keys.ErrTaken
			case claim.Job != claim.Name:
				_, err = tx.Exec(insertKey, rowID(claim), claim.Job, t.latest)
			case replaced:
				_, err = tx.Exec(deleteKey, rowID(claim))
			}
			if err != nil {
				return err
			} else if holder.Job != claim.Job {
				added = append(added, claim)
			}
		}
		return nil
	})
	return added, err
}

func (t *keyTable) remove(claims []keys.Claim) error {
	return t.inTransaction(func(tx *sql.Tx) error {
		for _, claim := range claims {
			if _, err := tx.Exec(deleteKey, rowID(claim)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *keyTable) holders(claims []keys.Claim) (holders []keys.Holder, err error) {
	err = t.inTransaction(func(tx *sql.Tx) (err error) {
		for _, claim := range claims {
			var holder keys.Holder
			if claim.Name == "" {
				holders, err = appendByText(holders, tx, claim.Digest)
			} else if holder, err = t.holder(tx, claim); holder.Job != "" {
				holders = append(holders, holder)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return holders, err
}

func appendByText(holders []keys.Holder, tx *sql.Tx, digest []byte) ([]keys.Holder, error) {
	rows, err := tx.Query(selectByText, digest, lastWith(digest))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var holder keys.Holder
		if err := rows.Scan(&holder.Job, &holder.Claimed); err != nil {
			return nil, err
		}
		holders = append(holders, holder)
	}
	return holders, rows.Err()
}

// sweep deletes from one slice of the table the rows that are older than a time, and whose jobs have gone.
func (t *keyTable) sweep(slice int, before time.Time) error {
	first := uint16(slice << 4)
	from, to := binary.BigEndian.AppendUint16(nil, first), lastWith(binary.BigEndian.AppendUint16(nil, first|0xf))
	_, err := t.db.Exec(sweepKeys, t.namespace, from, to, before.UnixNano())
	return err
}

// keepSwept goes through the table twice in each retention, or as fast as it may, until ctx ends. That only frees space.
func (t *keyTable) keepSwept(ctx context.Context, retention time.Duration, logger *slog.Logger) {
	ticks := time.NewTicker(max(retention/(2*keySlices), 100*time.Millisecond))
	defer ticks.Stop()
	for slice := rand.IntN(keySlices); ; slice = (slice + 1) % keySlices {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks.C:
			if err := t.sweep(slice, now.Add(-max(retention, youngestSwept))); err != nil {
				logger.Warn("can't sweep the table of keys", "error", err)
			}
		}
	}
}

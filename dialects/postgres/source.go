package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/dialects"
)

// source is a server that Assay may only read, which may be a standby.
type source struct {
	dialects.Source
	dialects.ReadChecker
}

// OpenSource connects to a server on which Assay creates nothing.
func OpenSource(ctx context.Context, options dialects.Options) (dialects.Source, error) {
	db, err := connect(ctx, options)
	if err != nil {
		return nil, err
	}
	w := &warehouse{db: db, timeout: options.StatementTimeout()}
	err = db.GetContext(ctx, &w.before16, "select cast(current_setting('server_version_num') as integer) < 160000")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connect to Postgres: %w", err), db.Close())
	}
	return source{w, w}, nil
}

// An old last transaction proves nothing alone, since the primary may have had none since. A standby is
// behind if it has received more than it has replayed, or has lost the stream that it once had.
const lastReplayIfBehind = `select case when pg_is_in_recovery() and (
  pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()
  or pg_last_wal_receive_lsn() is not null and not exists (select from pg_stat_wal_receiver)
) then pg_last_xact_replay_timestamp() end`

func (s source) BehindSince(ctx context.Context) (time.Time, error) {
	var last sql.NullTime
	err := s.DB().GetContext(ctx, &last, lastReplayIfBehind)
	return last.Time, err
}

package compile

import (
	"context"
	"errors"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

var errTooManyValues = errors.New("too many different values to find each")

// keyOf is SQL for a hash of some columns, as text that sorts alike in Go and in the warehouse.
func keyOf(d dialects.Dialect, columns []string) string {
	values := distinct([]string{"0"}, columns) // 0 is for an expression that reads no column
	return d.Bytewise(cast(d, d.Hash(values), dialects.Text))
}

// listKeys sends a query for keys, and sorts them.
func listKeys(ctx context.Context, conn Connection, query string) ([]string, error) {
	var keys []string
	err := conn.Each(ctx, query, func(rows *sqlx.Rows) error {
		var key string
		err := rows.Scan(&key)
		keys = append(keys, key)
		return err
	})
	slices.Sort(keys)
	return keys, err
}

// halve passes to found each of some sorted keys on which try meets a bad value. Any other error ends the search.
func halve(keys []string, try func(keys []string) error, found func(badValue) error) error {
	if len(keys) == 0 {
		return nil
	}
	err := try(keys)
	if !errors.Is(err, dialects.ErrBadValue) {
		return err
	}
	if len(keys) == 1 {
		return found(badValue{keys[0], reasonOf(err)})
	}
	middle := len(keys) / 2
	if err := halve(keys[:middle], try, found); err != nil {
		return err
	}
	return halve(keys[middle:], try, found)
}

package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"modernc.org/sqlite"
)

// openSQLite gives a database that parses each statement once. Parsing costs more than most of the catalogue's look-ups.
func openSQLite(address string) (*sql.DB, error) {
	plain, err := sqlite.NewConnector(address)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(preparingConnector{plain}), nil
}

type preparingConnector struct{ driver.Connector }

func (c preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	plain, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparingConn{plain.(sqliteConn), map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A preparingConn keeps the statements that have arguments. The others include pragmas, which act
// as they are parsed. The rows of a query must be closed before the same query is made again.
type preparingConn struct {
	sqliteConn
	prepared map[string]statement
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	prepared, err := c.prepare(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return prepared.ExecContext(ctx, args)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	prepared, err := c.prepare(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return prepared.QueryContext(ctx, args)
}

func (c *preparingConn) prepare(ctx context.Context, query string, args []driver.NamedValue) (statement, error) {
	if len(args) == 0 {
		return nil, driver.ErrSkip // package sql then prepares it for one use
	}
	if c.prepared[query] == nil {
		prepared, err := c.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		c.prepared[query] = prepared.(statement)
	}
	return c.prepared[query], nil
}

func (c *preparingConn) Close() error {
	for _, prepared := range c.prepared {
		_ = prepared.Close() // it only repeats the error of its last use
	}
	return c.sqliteConn.Close()
}

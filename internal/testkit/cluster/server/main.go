// Server is a Temporal server on PostgreSQL, for tests. It takes the variables that Temporal's
// own image takes, and fills the two empty databases first. It runs until it is killed.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	_ "go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql" // registers postgres12
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	v12 "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/temporal"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	cfg, err := config.Load(config.WithEmbedded())
	if err != nil {
		return err
	}
	stores := cfg.Persistence
	if err := errors.Join(
		fill(stores.DataStores[stores.DefaultStore].SQL, "temporal", v12.Version),
		fill(stores.DataStores[stores.VisibilityStore].SQL, "visibility", v12.VisibilityVersion),
	); err != nil {
		return err
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg), temporal.ForServices(temporal.DefaultServices), temporal.InterruptOn(temporal.InterruptCh()),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()), temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
	)
	if err != nil {
		return err
	}
	return server.Start()
}

func fill(database *config.SQL, folder, version string) error {
	file, err := schema.Assets().Open("postgresql/v12/" + folder + "/schema.sql")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	statements, err := persistence.LoadAndSplitQueryFromReaders([]io.Reader{file})
	if err != nil {
		return err
	}
	db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, database, resolver.NewNoopResolver(), log.NewCLILogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	for _, statement := range statements {
		if err := db.Exec(statement); err != nil {
			return fmt.Errorf("filling %s: %w", database.DatabaseName, err)
		}
	}
	if err := db.CreateSchemaVersionTables(); err != nil {
		return err
	}
	return db.UpdateSchemaVersion(database.DatabaseName, version, version)
}

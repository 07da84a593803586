package embedded

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/common/searchattribute/sadefs"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

// prepareDatabase creates or updates the tables and the namespace. Doing so
// before the server starts means that none of its caches holds an older view.
func prepareDatabase(ctx context.Context, opts Options) (*config.SQL, error) {
	path, err := filepath.Abs(opts.DatabasePath)
	if err != nil {
		return nil, err
	}
	database := &config.SQL{
		PluginName: sqliteplugin.PluginName,
		// The plugin pastes this into a file: URI, where ?, # and % have meanings.
		DatabaseName:      (&url.URL{Path: path}).EscapedPath(),
		ConnectAttributes: map[string]string{"mode": "rwc", "journal_mode": "wal", "synchronous": "2", "busy_timeout": "30000"},
		MaxConns:          1,
	}
	if err := createTables(database); err != nil {
		return nil, err
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, opts.Namespace, false, nil)
	if err != nil {
		return nil, err
	}
	if err := sqlite.CreateNamespaces(database, namespace); err != nil {
		return nil, err
	}
	return database, updateNamespace(ctx, database, opts)
}

// createTables uses one transaction, so that a kill leaves all tables or none.
// The statements share it because the pool has a single connection.
func createTables(database *config.SQL) error {
	db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, database, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if tables, err := db.ListTables(database.DatabaseName); err != nil || len(tables) > 0 {
		return err
	}
	if err := db.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	if err := sqlite.SetupSchemaOnDB(db); err != nil {
		return errors.Join(err, db.Exec("ROLLBACK"))
	}
	return db.Exec("COMMIT")
}

func updateNamespace(ctx context.Context, database *config.SQL, opts Options) error {
	db, err := sql.NewSQLDB(sqlplugin.DbKindUnknown, database, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	rows, err := db.SelectFromNamespace(ctx, sqlplugin.NamespaceFilter{Name: &opts.Namespace})
	if err != nil {
		return err
	}
	row, serializer := rows[0], serialization.NewSerializer()
	detail, err := serializer.NamespaceDetailFromBlob(persistence.NewDataBlob(row.Data, row.DataEncoding))
	if err != nil {
		return err
	}
	detail.Config.Retention = durationpb.New(opts.Retention)
	if detail.Config.CustomSearchAttributeAliases, err = assignColumns(detail.Config.CustomSearchAttributeAliases, opts.SearchAttributes); err != nil {
		return err
	}
	blob, err := serializer.NamespaceDetailToBlob(detail)
	if err != nil {
		return err
	}
	row.Data, row.DataEncoding = blob.GetData(), blob.GetEncodingType().String()
	_, err = db.UpdateNamespace(ctx, &row)
	return err
}

// assignColumns gives each new search attribute a free column of its type.
// Those that have one keep it, since stored workflows are indexed there.
func assignColumns(stored map[string]string, wanted map[string]enumspb.IndexedValueType) (map[string]string, error) {
	types := sadefs.GetDBIndexSearchAttributes(nil).CustomSearchAttributes
	columns := slices.Sorted(maps.Keys(types))
	aliases := map[string]string{}
	maps.Copy(aliases, stored)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		i := slices.IndexFunc(columns, func(column string) bool { return aliases[column] == name })
		if i < 0 {
			i = slices.IndexFunc(columns, func(column string) bool { return aliases[column] == "" && types[column] == wanted[name] })
		}
		if i < 0 {
			return nil, fmt.Errorf("no %s column is free for search attribute %s; set another temporal.namespace", wanted[name], name)
		}
		if types[columns[i]] != wanted[name] {
			return nil, fmt.Errorf("search attribute %s exists as %s, not %s; set another temporal.namespace", name, types[columns[i]], wanted[name])
		}
		aliases[columns[i]] = name
	}
	return aliases, nil
}

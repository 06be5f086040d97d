package engine

import (
	"context"
	"errors"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

// ensureNamespace writes the namespace before the server starts, which saves waiting for the
// server's caches to notice it, and sets its retention.
func ensureNamespace(ctx context.Context, cfg *config.SQL, opts Options) error {
	namespace, err := schema.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return err
	}
	// The server would pick the columns by chance, and planQueries must know them.
	aliases := map[string]string{}
	for i, name := range opts.Keywords {
		aliases[keywordColumn(i)] = name
	}
	namespace.Detail.Config.CustomSearchAttributeAliases = aliases
	if err := schema.CreateNamespaces(cfg, namespace); err != nil {
		return err
	}
	store, err := openStore(cfg)
	if err != nil {
		return err
	}
	return errors.Join(setRetention(ctx, store, opts), store.Close())
}

func setRetention(ctx context.Context, store sqlplugin.DB, opts Options) error {
	rows, err := store.SelectFromNamespace(ctx, sqlplugin.NamespaceFilter{Name: new(Namespace)})
	if err != nil {
		return err
	}
	row, serializer := &rows[0], serialization.NewSerializer()
	detail, err := serializer.NamespaceDetailFromBlob(persistence.NewDataBlob(row.Data, row.DataEncoding))
	if err != nil || detail.GetConfig().GetRetention().AsDuration() == opts.Retention {
		return err
	}
	detail.Config.Retention = durationpb.New(opts.Retention)
	blob, err := serializer.NamespaceDetailToBlob(detail)
	if err != nil {
		return err
	}
	row.Data = blob.GetData()
	_, err = store.UpdateNamespace(ctx, row)
	return err
}

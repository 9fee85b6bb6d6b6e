// Package v1 is a program written against the first release, with the code that release generated.
// Neither file is ever changed: they must compile and work as they are.
package v1

import (
	"context"
	"encoding/json"
	"errors"
)

var ErrNone = errors.New("none")

type Row struct {
	ID   int64
	Name string
}

type jsonCodec struct{}

func (jsonCodec) Marshal(v any) ([]byte, error)      { return json.Marshal(v) }
func (jsonCodec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

//cache:import "time"
//cache:config name=rows ttl=15000d null=15000d jitter=0% notfound=ErrNone
type Repo interface {
	//cache:cacheable key=id condition=id > 0 force=fresh sync=lock wait=1s busy=fail
	Get(ctx context.Context, id int64, fresh bool) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	List(ctx context.Context, ids []int64) ([]*Row, error)

	//cache:cacheable name=mapped each=ids sync=none
	Map(ctx context.Context, ids []int64) (map[int64]*Row, error)

	//cache:cacheable name=named scope=tenant key=method, name tag=tenant(tenant) tag=row(result.ID) unless=result.ID < 0 local=off
	ByName(ctx context.Context, tenant, name string) (*Row, error)

	//cache:cacheable name=pairs stale=1d staleif=err != nil notfoundif=errors.Is(err, ErrNone)
	Pair(ctx context.Context, id int64) (*Row, int, error)

	//cache:cacheable name=ranked refresh=14000d idle=15000d background codec=json
	Ranked(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=binaryRanked refresh=14000d idle=15000d background immutable
	BinaryRanked(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=stock sync=rwlock codec=jsonCodec{}
	Stock(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=inProcess remote=off notfound=off ttl=time.Duration(result) * time.Hour
	Count() int

	//cache:put key=row.ID unless=row.Name == ""
	//cache:evict name=stock key=row.ID
	//cache:evict name=named scope="acme" all before
	//cache:evict scope="acme" tag=row(row.ID) condition=row.ID > 0
	Save(ctx context.Context, row *Row) (*Row, error)
}

//cache:config name=generic ttl=15000d
type Generic[K comparable, V any] interface {
	//cache:cacheable
	Stock(ctx context.Context, id K) (V, error)
}

// Putter puts into a cache that another interface reads.
type Putter interface {
	//cache:put name=rows key=row.ID
	Save(ctx context.Context, row *Row) (*Row, error)
}

package replicas

import "context"

type Row struct{ ID, Org, Version int64 }

//cache:config ttl=1h
type Repo interface {
	//cache:cacheable name=versions tag=owner(id)
	Get(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable shares=Get each=ids
	GetMany(ctx context.Context, ids []int64) (map[int64]*Row, error)
	//cache:cacheable name=kept remote=off
	Kept(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=filed tag=org(result.Org)
	Filed(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=spare stale=1h
	Spare(ctx context.Context, id int64) (*Row, error)

	//cache:evict name=versions key=id
	//cache:evict name=kept key=id
	//cache:evict name=spare key=id
	//cache:evict tag=org(id)
	Touch(ctx context.Context, id int64) error
}

package filters

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
)

// User is a row.
type User struct {
	ID, Org int64
	Name    string
}

// Find selects rows.
type Find struct {
	ID      *int64
	Name    string
	Org     int64
	IDs     []int64
	Limit   *int
	Fresh   bool
	deleted bool
}

// Page is part of a list.
type Page struct{ Items []*User }

// ErrNone says that there is no such row.
var ErrNone = errors.New("no such row")

var errDown = errors.New("down")

// A StatusError is an error that its receiver may change.
type StatusError struct {
	Code int
	Note string
}

func (e *StatusError) Error() string { return "status" }

func isMissing(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == 404
}

// Users takes filter structs.
//
//cache:config name=found ttl=10m notfound=ErrNone
type Users interface {
	//cache:cacheable only=find.ID tag=row(find.ID)
	//cache:cacheable name=foundByName only=find.Name tag=row(result.ID)
	//cache:cacheable shares=Get only=find.ID, find.Fresh key=find.ID force=find.Fresh
	Get(ctx context.Context, find *Find) (*User, error)
	//cache:cacheable shares=Get
	ByID(ctx context.Context, id int64) (*User, error)
	//cache:cacheable shares=Get each=find.IDs match=result.ID
	//cache:cacheable name=foundByOrg only=find.Org tag=team(find.Org) tag=row(it.ID)
	List(ctx context.Context, find *Find) ([]*User, error)
	//cache:cacheable shares=Get each=find.IDs match=result.ID
	ListByValue(ctx context.Context, find Find) ([]*User, error)

	//cache:put key=u.ID
	Save(ctx context.Context, u User) (*User, error)
	//cache:evict key=id
	Forget(ctx context.Context, id int64) error
	//cache:evict tag=row(id)
	Touch(ctx context.Context, id int64) error
	//cache:evict tag=team(org)
	Join(ctx context.Context, org int64) error
}

// Scoped has the scope in its filter.
//
//cache:config name=foundInOrg ttl=10m
type Scoped interface {
	//cache:cacheable only=find.Org, find.ID key=find.ID scope=find.Org tag=inOrg(find.Org, find.ID)
	Get(ctx context.Context, find *Find) (*User, error)
	//cache:put key=u.ID scope=u.Org
	Save(ctx context.Context, u User) (*User, error)
}

// Refreshed loads with a copy of the filter.
//
//cache:config ttl=10m refresh=20ms timeout=30s
type Refreshed interface {
	//cache:cacheable name=refreshedRow only=find.ID
	Get(ctx context.Context, find *Find) (*User, error)
	//cache:cacheable name=refreshedRows each=find.IDs match=result.ID
	//cache:cacheable name=refreshedList only=find.Org tag=refreshed(it.ID)
	List(ctx context.Context, find *Find) ([]*User, error)
	//cache:evict tag=refreshed(id)
	Touch(ctx context.Context, id int64) error
}

// Scheduled reloads with a stored filter.
//
//cache:config ttl=10m refresh=20ms idle=10m
type Scheduled interface {
	//cache:cacheable name=scheduledRow only=find.ID background
	Get(ctx context.Context, find *Find) (*User, error)
	//cache:cacheable name=scheduledRows only=find.Org each=find.IDs match=result.ID background
	List(ctx context.Context, find *Find) ([]*User, error)
	//cache:put name=scheduledRow key=u.ID
	//cache:put name=scheduledRows key=u.Org, u.ID
	Save(ctx context.Context, u User) (*User, error)
}

// Stale outlasts its source.
//
//cache:config ttl=20ms stale=10m
type Stale interface {
	//cache:cacheable name=staleRow only=find.ID
	Get(ctx context.Context, find *Find) (*User, error)
	//cache:cacheable name=staleRows each=find.IDs match=result.ID
	List(ctx context.Context, find *Find) ([]*User, error)
}

// Lists are tagged by their rows.
//
//cache:config ttl=10m
type Lists interface {
	//cache:cacheable name=paged over=result.Items tag=listed(it.ID)
	Page(ctx context.Context, org int64) (Page, error)
	//cache:cacheable name=indexed tag=listed(it.ID)
	Index(ctx context.Context, org int64) (map[string]User, error)
	//cache:cacheable name=byTeam over=result.Items tag=listed(it.Org)
	Team(ctx context.Context, org int64) (Page, error)
	//cache:put name=paged key=org
	Reorder(ctx context.Context, org int64) (Page, error)
	//cache:evict tag=listed(id)
	Touch(ctx context.Context, id int64) error
}

// Requests takes protobuf messages.
//
//cache:config ttl=10m
type Requests interface {
	//cache:cacheable name=byText only=req.GetStringValue()
	//cache:cacheable name=byNumber only=req.GetNumberValue()
	Describe(ctx context.Context, req *structpb.Value) (string, error)
	//cache:cacheable name=byPath each=req.Paths
	Measure(ctx context.Context, req *fieldmaskpb.FieldMask) (map[string]int, error)
}

// Loaders answer by position.
//
//cache:config name=loaded ttl=10m notfound=ErrNone
type Loaders interface {
	//cache:cacheable
	ByID(ctx context.Context, id int64) (*User, error)
	//cache:cacheable shares=ByID each=ids positional
	InOrder(ctx context.Context, ids []int64) ([]*User, error)
	//cache:cacheable shares=ByID each=ids positional condition=it != 3
	Each(ctx context.Context, ids []int64) ([]*User, []error)
	//cache:cacheable shares=ByID each=find.IDs match=result.ID
	List(ctx context.Context, find *Find) ([]*User, error)
	//cache:cacheable shares=ByID each=find.IDs positional
	EachOf(ctx context.Context, find *Find) ([]*User, []error)
	//cache:put key=u.ID
	Save(ctx context.Context, u User) (*User, error)
}

// StaleLoader outlasts the failure of one element.
type StaleLoader interface {
	//cache:cacheable name=loadedStale each=ids positional ttl=20ms stale=10m staleif=errors.Is(err, errDown)
	Each(ctx context.Context, ids []int64) ([]*User, []error)
}

// RefreshedLoader loads apart from its callers.
type RefreshedLoader interface {
	//cache:cacheable name=loadedAhead each=ids positional ttl=10m refresh=20ms timeout=30s
	Each(ctx context.Context, ids []int64) ([]*User, []error)
}

// ScheduledLoader reloads with no caller.
type ScheduledLoader interface {
	//cache:cacheable name=loadedOnSchedule each=ids positional ttl=10m refresh=20ms idle=10m background
	Each(ctx context.Context, ids []int64) ([]*User, []error)
}

// Forgetful lacks its evicts.
type Forgetful interface {
	//cache:cacheable name=forgottenRow only=find.ID
	//cache:cacheable name=forgottenPair only=find.Org, find.Name notfound=ErrNone
	Get(ctx context.Context, find *Find) (*User, error)
	//cache:cacheable name=forgottenList over=result.Items tag=forgotten(it.ID)
	Page(ctx context.Context, org int64) (Page, error)
	//cache:cacheable name=forgottenInOrder each=ids positional
	Each(ctx context.Context, ids []int64) ([]*User, []error)
	Save(ctx context.Context, u User) (*User, error)
}

// Statuses builds its notfound error.
//
//cache:config ttl=10m notfoundif=isMissing(err) notfound=&StatusError{Code: 404}
type Statuses interface {
	//cache:cacheable name=status
	Status(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=statusUnstored null=off
	Unstored(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=statusApart timeout=30s immutable
	Apart(ctx context.Context, id int64) (*User, error)
}

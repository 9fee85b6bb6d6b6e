package behaviour

import (
	"context"
	"errors"
	"time"
)

// StatusError is an error that is told by its code, as those of gRPC are.
type StatusError struct {
	Code int
	ID   int64
}

func (e *StatusError) Error() string { return "status" }

func codeOf(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// Variants is one read under many settings. Each method's cache has its name in lower case.
type Variants interface {
	//cache:cacheable name=plain
	Plain(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=user
	User(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=unsynced sync=none
	Unsynced(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=locked sync=lock wait=1m
	Locked(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=rwlocked sync=rwlock wait=1m
	RWLocked(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=impatient wait=30ms
	Impatient(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=failing wait=30ms busy=fail
	Failing(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=lockedimpatient sync=lock wait=30ms
	LockedImpatient(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=lockedfailing sync=lock wait=30ms busy=fail
	LockedFailing(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=conditional condition=id > 1
	Conditional(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=choosy sync=lock unless=result.Name == "draft"
	Choosy(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=nonull null=off notfound=ErrNone
	NoNull(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=coded null=5s jitter=off notfoundif=codeOf(err) == 404 notfound=&StatusError{404, id}
	Coded(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=brief ttl=200ms jitter=off
	Brief(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=lasting ttl=1h jitter=0%
	Lasting(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=jittered ttl=1h jitter=50%
	Jittered(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=computed ttl=time.Duration(result.Org) * time.Hour jitter=off
	Computed(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=refreshed ttl=1h refresh=1s stale=1h
	Refreshed(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=remoteonly local=off
	RemoteOnly(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=brieflylocal local=50ms
	BrieflyLocal(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=localonly remote=off
	LocalOnly(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=shared immutable
	Shared(ctx context.Context, id int64) (*User, error)

	//cache:put name=localonly key=u.ID
	//cache:put name=shared key=u.ID
	//cache:put name=choosy key=u.ID
	//cache:put name=computed key=u.ID
	Save(ctx context.Context, u *User) (*User, error)
}

// Spring has the cases of Spring Cache's own tests that the other interfaces lack.
type Spring interface {
	//cache:cacheable name=left key=id
	Member(ctx context.Context, org, id int64) (*User, error)
	//cache:cacheable name=right
	Get(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=mixed
	//cache:evict name=left key=id + 1
	//cache:put name=right key=result.ID
	Plain(ctx context.Context, id int64) (*User, error)

	//cache:put name=left key=result.ID
	//cache:put name=right key=result.ID
	Save(ctx context.Context, u *User) (*User, error)
	//cache:put name=right key=result.ID unless=result == nil
	Create(ctx context.Context, u *User) (*User, error)
	//cache:evict name=left key=u.ID condition=u.Org > 0
	//cache:evict name=right key=u.ID condition=u.Org > 1
	Insert(ctx context.Context, u *User) error
	//cache:put name=right key=u.ID condition=u.Org > 1
	Publish(ctx context.Context, u *User) (*User, error)
}

// Filter is a key with everything that has an address.
type Filter struct {
	Org   *int64
	Where map[string]any
	Since time.Time
}

// Keys has awkward arguments.
type Keys interface {
	//cache:cacheable name=pair tag=text(a)
	Pair(a, b string) string
	//cache:cacheable name=list
	List(words ...string) string
	//cache:cacheable name=search
	Search(f *Filter) string
	//cache:cacheable name=query
	Query(args ...any) string
	//cache:cacheable name=options
	Options(id int64, opts ...func()) string
	//cache:cacheable name=shelf key=method, id
	Title(id int64) string
	//cache:cacheable name=shelf key=method, id
	Author(id int64) string
}
